"""Domains given as ``.npz`` files of features and labels."""

import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError

import numpy as np

from crowlib.core.arrays import Floats, checked_features
from crowlib.core.errors import CrowError, listing
from crowlib.data.class_folders import class_name
from crowlib.data.files import ImageFiles, stamp_files
from crowlib.data.labelled import Labelled

# Damage can also look like an unknown compression or a password, or garble a header.
UNREADABLE = (
    OSError,
    EOFError,
    RuntimeError,
    TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def list_npz(path: Path) -> Labelled:
    """Read the labels, with the ``paths`` or else row numbers as the image names."""
    labels = [class_name(label) for label in _texts(path, "labels")]
    paths = _texts(path, "paths", default=np.arange(len(labels)))
    if len(paths) != len(labels):
        raise CrowError(f"{path} has {len(labels)} labels but {len(paths)} paths")
    file = stamp_files(path.parent, [path.name])
    return Labelled(ImageFiles(file.root, paths, file.stamps * len(paths)), labels)


def read_npz_features(path: Path) -> Floats:
    features = checked_features(_array(path, "features"), f"features in {path}")
    if len(features) != (n_labels := len(_array(path, "labels"))):
        raise CrowError(
            f"{path} has {len(features)} feature rows but {n_labels} labels"
        )
    return features


def read_unlabelled_npz(path: Path) -> tuple[list[str], Floats]:
    """Read the ``paths``, or else row numbers, and the features as unit rows."""
    features = checked_features(_array(path, "features"), f"features in {path}")
    paths = _texts(path, "paths", default=np.arange(len(features)))
    if len(paths) != len(features):
        raise CrowError(
            f"{path} has {len(features)} feature rows but {len(paths)} paths"
        )
    return paths, features


def _texts(path: Path, name: str, default: np.ndarray | None = None) -> list[str]:
    values = _array(path, name, default)
    if values.ndim != 1 or not len(values):
        raise CrowError(f"{name} in {path} must have shape (n,), not {values.shape}")
    if values.dtype.kind == "S":
        return [value.decode(errors="replace") for value in values]
    if values.dtype.kind == "f":  # The same number is one class, however it is stored.
        if not np.isfinite(values).all():
            row = np.isfinite(values).argmin()
            raise CrowError(
                f"{name} in {path} has no value in row {row}: {values[row]}"
            )
        return [str(int(v)) if v == int(v) else str(v) for v in values]
    return values.astype(str).tolist()


def _array(path: Path, name: str, default: np.ndarray | None = None) -> np.ndarray:
    if not path.is_file():
        raise CrowError(f"the feature file {path} does not exist")
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            names = arrays.files
            found = arrays[name] if name in names else default
    except UNREADABLE as error:
        raise CrowError(f"{path} is not a readable .npz file: {error}") from error
    except ValueError as error:
        raise CrowError(
            f"cannot read {name} in {path} ({error}). Python objects are not loaded; "
            "save text as np.array(values, dtype=str)"
        ) from error
    if found is None:
        raise CrowError(f"{path} has no array {name!r}, only {listing(names)}")
    return found
