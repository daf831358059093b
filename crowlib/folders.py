"""Turn a folder of images into features, through the user's cache."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from platformdirs import user_cache_path

from crowlib.arrays import Floats
from crowlib.backbones.registry import BackboneSpec, backbone_spec
from crowlib.data.files import ImageFiles, find_images
from crowlib.defaults import BACKBONE
from crowlib.device import Device
from crowlib.discovery.source import label_by_folder
from crowlib.encoding.features import encode_files
from crowlib.errors import CrowError, listing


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

    def embed(self, files: ImageFiles) -> Embedded:
        store = self.cache / "features"
        encoded = encode_files(files, self.spec, store, device=self.device)
        if not len(encoded.rows):
            reasons = (f"{path} ({why})" for path, why in encoded.skipped.items())
            raise CrowError(
                f"no image in {files.root} can be read: {listing(reasons, 3)}"
            )
        return Embedded(files.take(encoded.rows), encoded.features, encoded.skipped)


@dataclass(frozen=True)
class FolderFeatures:
    """What `embed_folder` returns.

    Attributes
    ----------
    features : array of shape (n, d), float32 unit rows
    paths : one per row, relative to the folder, sorted
    labels : one per row; its class folder's name, or None outside any
    skipped : each image that could not be read, and the reason
    """

    features: Floats
    paths: list[str]
    labels: list[str | None]
    skipped: dict[str, str]


def embed_folder(
    folder: str | PathLike[str],
    *,
    backbone: str = BACKBONE,
    weights: str | PathLike[str] | None = None,
    device: Device = "auto",
    cache: str | PathLike[str] | None = None,
) -> FolderFeatures:
    """Encode every image under a folder, for `crowlib.CROW` or `crowlib.CROWPlus`.

    Parameters
    ----------
    backbone : a name from docs/backbones.md
    weights : a folder to load the backbone from, instead of the model hub
    device : "auto", "cpu" or "cuda"
    cache : the folder that keeps features; by default the one that ``crow`` uses
    """
    if device not in ("auto", "cpu", "cuda"):
        raise CrowError(f"device is {device!r}, but must be 'auto', 'cpu' or 'cuda'")
    spec = backbone_spec(backbone, Path(weights) if weights else None)
    files = require_images(find_images(Path(folder).expanduser()))
    embedded = Embedder(spec, cache_folder(cache), device).embed(files)
    labels, _ = label_by_folder(embedded.files)
    return FolderFeatures(
        embedded.features, embedded.files.paths, labels, embedded.skipped
    )


def cache_folder(chosen: str | PathLike[str] | None) -> Path:
    folder = Path(chosen).expanduser() if chosen else user_cache_path("crow")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CrowError(
            f"cannot make the cache folder {folder}: {error.strerror}. Choose another "
            "with the cache option."
        ) from error
    return folder


def require_images(files: ImageFiles) -> ImageFiles:
    if not files:
        raise CrowError(
            f"{files.root} holds no images. crow looks in all its subfolders for JPEG, "
            "PNG, WebP, TIFF, BMP, GIF, HEIC and AVIF files, except hidden ones."
        )
    return files
