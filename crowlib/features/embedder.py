"""Encode images through the user's cache, for the command and the Python API."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from platformdirs import user_cache_path

from crowlib.core.arrays import Floats
from crowlib.core.atomic import require_writable
from crowlib.core.devices import Device, PrecisionChoice
from crowlib.core.errors import CrowError, listing
from crowlib.data.files import ImageFiles
from crowlib.features.backbones.registry import BackboneSpec
from crowlib.features.extraction import encode_files
from crowlib.features.recipe import check_precision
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

    def __post_init__(self) -> None:
        check_precision(self.spec, self.precision)

    def embed(self, files: ImageFiles, *, may_be_empty: bool = False) -> Embedded:
        store, settings = self.cache / "features", Extract(precision=self.precision)
        encoded = encode_files(
            files, self.spec, store, device=self.device, settings=settings
        )
        if not len(encoded.rows) and not may_be_empty:
            reasons = (f"{path} ({why})" for path, why in encoded.skipped.items())
            raise CrowError(
                f"no image in {files.root} can be read: {listing(reasons, 3)}"
            )
        return Embedded(files.take(encoded.rows), encoded.features, encoded.skipped)


def cache_folder(chosen: str | PathLike[str] | None) -> Path:
    folder = Path(chosen).expanduser() if chosen else user_cache_path("crow")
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
