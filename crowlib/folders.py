"""`embed_folder`: turn a folder of images into features for the estimators."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import get_args

from crowlib.core.arrays import Floats
from crowlib.core.defaults import DISCOVER_BACKBONE
from crowlib.core.devices import Device, PrecisionChoice
from crowlib.core.errors import CrowError, unknown
from crowlib.data.class_folders import ClassLevel, checked_level, read_class_folders
from crowlib.data.decoding.scales import Scales, own_kinds
from crowlib.data.files import ImageFiles, describe_ignored, find_images, require_images
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.deep import fix_scales
from crowlib.features.embedder import Embedder, cache_folder


@dataclass(frozen=True)
class FolderFeatures:
    """What `embed_folder` returns.

    Attributes
    ----------
    features : array of shape (n, d), float32 unit rows
    paths : one per row, relative to the folder, sorted
    labels : one per row; its class folder's name, or None outside any
    skipped : each image that could not be read and each ignored folder of images, with
        a final slash, and the reason
    """

    features: Floats
    paths: list[str]
    labels: list[str | None]
    skipped: dict[str, str]


def embed_folder(
    folder: str | PathLike[str],
    *,
    backbone: str | None = None,
    weights: str | PathLike[str] | None = None,
    device: Device = "auto",
    cache: str | PathLike[str] | None = None,
    class_level: ClassLevel | None = None,
    precision: PrecisionChoice = "auto",
    scale_from: Sequence[str | PathLike[str]] = (),
) -> FolderFeatures:
    """Encode every image under a folder, for `crowlib.CROW` or `crowlib.CROWPlus`.

    Parameters
    ----------
    backbone : the name of the model that makes the features; by default "siglip-base"
    weights : a folder to load the backbone from, instead of the model hub. It needs
        ``backbone``.
    device : "auto", "cpu" or "cuda"
    cache : the folder that keeps features; by default the one that ``crow`` uses
    class_level : which of nested folders give the labels: 1 for the top ones, 2 for those
        inside them, and so on, or "last". By default 1, with a warning if there are more.
    precision : "auto", "float32", "bfloat16", "float16" or "int8"
    scale_from : the folders whose 16-bit, signed and float images share their scales.
        Give the same ones, such as ``[source, target]``, in every call for one estimator.
    """
    if device not in ("auto", "cpu", "cuda"):
        raise CrowError(f"device is {device!r}, but must be 'auto', 'cpu' or 'cuda'")
    if precision not in get_args(PrecisionChoice):
        raise unknown("precision", str(precision), get_args(PrecisionChoice))
    if weights and backbone is None:
        raise CrowError(
            "weights needs backbone, to say whose weights they are, such as "
            'backbone="dinov2-small"'
        )
    name = DISCOVER_BACKBONE if backbone is None else backbone
    spec = backbone_spec(name, Path(weights).expanduser() if weights else None)
    level = checked_level(class_level, "class_level ")
    found = read_class_folders(Path(folder).expanduser(), level=level)
    files = require_images(found.files)
    for warning in found.warnings("set class_level to"):
        warnings.warn(warning, stacklevel=2)
    if files.ignored:
        warnings.warn(describe_ignored(files.ignored), stacklevel=2)
    kept = cache_folder(cache)
    scales = _shared_scales(files, scale_from, kept)
    embedded = Embedder(spec, kept, device, precision, scales).embed(files)
    label_of = dict(zip(files.paths, found.labels, strict=True))
    labels = [label_of[path] for path in embedded.files.paths]
    return FolderFeatures(
        embedded.features, embedded.files.paths, labels, embedded.skipped
    )


def _shared_scales(
    files: ImageFiles, folders: Sequence[str | PathLike[str]], cache: Path
) -> Scales:
    if isinstance(folders, str | PathLike):
        raise CrowError(f"scale_from must be a list of folders, such as [{folders!r}]")
    if folders:
        return fix_scales([find_images(Path(f).expanduser()) for f in folders], cache)
    if own_kinds(scales := fix_scales([files], cache), {}):
        warnings.warn(
            f"the scale of the 16-bit, signed or float images in {files.root} comes from "
            "that folder alone, so their features cannot be compared with another's; "
            "give every call the same scale_from=[source, target]",
            stacklevel=3,
        )
    return scales
