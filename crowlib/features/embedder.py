"""Encode images through the user's cache, for the command and the Python API."""

from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Self

from platformdirs import user_cache_path

from crowlib.artifacts.store import look_up
from crowlib.core.arrays import Floats
from crowlib.core.atomic import require_writable
from crowlib.core.devices import Device, PrecisionChoice, resolve_hardware
from crowlib.core.errors import CrowError, listing
from crowlib.core.privacy import NOBODY, restrict
from crowlib.data.decoding.scales import Scales, extended
from crowlib.data.files import ImageFiles
from crowlib.features import deep
from crowlib.features.backbones.registry import BackboneSpec
from crowlib.features.extraction import Encoded, encode_files
from crowlib.features.recipe import Recipe, check_precision, file_keys
from crowlib.features.settings import Extract

# docs/results/speed.md has the measurement that a backbone needs to be here.
INT8_BY_DEFAULT = ("siglip-base",)


@dataclass(frozen=True)
class Embedded:
    """The files that could be read, a unit row for each, and why the rest could not."""

    files: ImageFiles
    features: Floats
    skipped: dict[str, str]
    scales: Scales | None = None


@dataclass(frozen=True)
class Embedder:
    """``scales`` are those of deep images so far. None scales each image alone."""

    spec: BackboneSpec
    cache: Path
    device: Device = "auto"
    precision: PrecisionChoice = "auto"
    scales: Scales | None = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_precision(self.spec, self.precision)

    def quickest(self, *lists: ImageFiles) -> Self:
        """Choose a new project's precision: int8 where that is measured to do as well.

        It would be no quicker on a GPU or with bfloat16, or if float features are cached.
        """
        measured = self.spec.name in INT8_BY_DEFAULT and not self.spec.weights
        if not measured or resolve_hardware(self.device, "auto") != ("cpu", "float32"):
            return self
        files = deep.joined(lists)
        extents = deep.surveyed(files, self.cache)
        keys = file_keys(deep.stamped(files, extents, extended({}, extents.values())))
        recipe = Recipe(backbone=self.spec, precision="float32")
        stores = recipe.float_folders(self.cache / "features")
        is_cached = any(look_up(store, keys).found.any() for store in stores)
        return self if is_cached else replace(self, precision="int8")

    def for_part_of(self, *lists: ImageFiles) -> Self:
        """Take the scales under which an earlier run cached these lists' deep images."""
        extents = deep.surveyed(deep.joined(lists), self.cache)
        return replace(self, scales=extended(self.scales or {}, extents.values()))

    def prepared(self, *lists: ImageFiles) -> Self:
        """Fix the scales from all the lists, and encode them into the cache in one go."""
        _, scales = self._encode(deep.joined(lists))
        return replace(self, scales=scales)

    def _encode(
        self, files: ImageFiles, warn: bool = False
    ) -> tuple[Encoded, Scales | None]:
        scales = self.scales
        if scales is not None:
            extents = deep.survey(files, self.cache)
            scales = extended(scales, extents.values())
            files = deep.stamped(files, extents, scales)
            if warn:
                deep.warn_of_misfits(files, extents, self.scales or {}, scales)
        store, settings = self.cache / "features", Extract(precision=self.precision)
        encoded = encode_files(
            files,
            self.spec,
            store,
            device=self.device,
            settings=settings,
            scales=scales,
            any_float=self.precision == "auto",
        )
        return encoded, scales

    def embed(self, files: ImageFiles, *, may_be_empty: bool = False) -> Embedded:
        """A kind of deep image that has no scale yet gets one from these files."""
        encoded, scales = self._encode(files, warn=True)
        if not len(encoded.rows) and not may_be_empty:
            reasons = (f"{path} ({why})" for path, why in encoded.skipped.items())
            raise CrowError(
                f"no image in {files.root} can be read: {listing(reasons, 3)}"
            )
        skipped = encoded.skipped | files.ignored
        return Embedded(files.take(encoded.rows), encoded.features, skipped, scales)


def default_cache() -> Path:
    return user_cache_path("crow")


def cache_folder(chosen: str | PathLike[str] | None) -> Path:
    folder = Path(chosen).expanduser() if chosen else default_cache()
    advice = "Choose another with the cache option."
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not chosen:  # A folder that the user names may be shared by a team.
            restrict(folder, NOBODY)
    except OSError as error:
        raise CrowError(
            f"cannot make the cache folder {folder}: {error.strerror}. {advice}"
        ) from error
    for part in [folder, *filter(Path.exists, [folder / "thumbnails"])]:
        require_writable(part, f"It is the cache folder. {advice}")
    return folder
