"""Encode images through the user's cache, for the command and the Python API."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

from platformdirs import user_cache_path

from crowlib.artifacts.store import look_up
from crowlib.core.arrays import Floats
from crowlib.core.atomic import require_writable
from crowlib.core.devices import Device, PrecisionChoice, resolve_hardware
from crowlib.core.errors import CrowError, listing
from crowlib.data.files import ImageFiles
from crowlib.features.backbones.registry import BackboneSpec
from crowlib.features.extraction import encode_files
from crowlib.features.forecast import Forecast
from crowlib.features.recipe import Recipe, check_precision, file_keys
from crowlib.features.settings import Extract


@dataclass(frozen=True)
class Embedded:
    """The files that could be read, a unit row for each, and why the rest could not."""

    files: ImageFiles
    features: Floats
    skipped: dict[str, str]


@dataclass(frozen=True)
class Embedder:
    spec: BackboneSpec
    cache: Path
    device: Device = "auto"
    precision: PrecisionChoice = "auto"
    forecast: Forecast | None = None

    def __post_init__(self) -> None:
        check_precision(self.spec, self.precision)

    def expecting(self, *lists: ImageFiles) -> Self:
        """Return an embedder that will say how long all these files should take."""
        _, precision = resolve_hardware(self.device, self.precision)
        store = Recipe(backbone=self.spec, precision=precision).folder(
            self.cache / "features"
        )
        n_new = sum((~look_up(store, file_keys(files)).found).sum() for files in lists)
        return replace(self, forecast=Forecast(int(n_new)))

    def embed(self, files: ImageFiles, *, may_be_empty: bool = False) -> Embedded:
        store, settings = self.cache / "features", Extract(precision=self.precision)
        encoded = encode_files(
            files,
            self.spec,
            store,
            device=self.device,
            settings=settings,
            forecast=self.forecast,
        )
        if not len(encoded.rows) and not may_be_empty:
            reasons = (f"{path} ({why})" for path, why in encoded.skipped.items())
            raise CrowError(
                f"no image in {files.root} can be read: {listing(reasons, 3)}"
            )
        skipped = encoded.skipped | files.ignored
        return Embedded(files.take(encoded.rows), encoded.features, skipped)


def default_cache() -> Path:
    return user_cache_path("crow")


def cache_folder(chosen: str | PathLike[str] | None) -> Path:
    folder = Path(chosen).expanduser() if chosen else default_cache()
    advice = "Choose another with the cache option."
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CrowError(
            f"cannot make the cache folder {folder}: {error.strerror}. {advice}"
        ) from error
    for part in [folder, *filter(Path.exists, [folder / "thumbnails"])]:
        require_writable(part, f"It is the cache folder. {advice}")
    return folder
