"""Domains given as ``.npz`` files of features and labels."""

import io
import math
import os
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from crowlib.core import limits
from crowlib.core.arrays import Floats, check_size, checked_features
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
    ValueError,
    OverflowError,
)
# Those that NumPy writes. zipfile unpacks the others without a bound on memory.
COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
HEADER_BYTES = 2**14


def list_npz(path: Path) -> Labelled:
    """Read the labels, with the ``paths`` or else row numbers as the image names."""
    labels = [class_name(label) for label in _texts(path, "labels")]
    limits.CLASSES.check(len(set(labels)), path)
    paths = _paths(path, len(labels))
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
    paths = _paths(path, len(features))
    if len(paths) != len(features):
        raise CrowError(
            f"{path} has {len(features)} feature rows but {len(paths)} paths"
        )
    return paths, features


def _paths(path: Path, n_rows: int) -> list[str]:
    """Give forward slashes to the paths, which on Windows have backslashes."""
    texts = _texts(path, "paths", default=np.arange(n_rows))
    return [text.replace(os.sep, "/") for text in texts]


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
        with zipfile.ZipFile(path) as archive:
            members = {
                member.removesuffix(".npy"): member for member in archive.namelist()
            }
            if name in members:
                if archive.getinfo(members[name]).compress_type not in COMPRESSIONS:
                    raise zipfile.BadZipFile("NumPy did not compress it; use np.savez")
                with archive.open(members[name]) as file:
                    _check_header(file.read(HEADER_BYTES), name, path)
                    file.seek(0)
                    return npy.read_array(file)
    except CrowError:
        raise
    except UNREADABLE as error:
        raise CrowError(f"{path} is not a readable .npz file: {error}") from error
    if default is None:
        raise CrowError(f"{path} has no array {name!r}, only {listing(members)}")
    return default


def _check_header(start: bytes, name: str, path: Path) -> None:
    """NumPy takes as much memory as a header asks for, whatever follows it."""
    header, what = io.BytesIO(start), f"{name} in {path}"
    first = npy.read_magic(header) == (1, 0)
    read = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
    shape, _, dtype = read(header)
    if dtype.hasobject:
        raise CrowError(
            f"cannot read {what}. Python objects are not loaded; save text as "
            "np.array(values, dtype=str)"
        )
    check_size(shape, what)
    limits.NAME_LENGTH.check(dtype.itemsize // (4 if dtype.kind == "U" else 1), what)
    n_bytes = math.prod(shape) * max(dtype.itemsize, 4)  # As float32, at least.
    limits.ARRAY_BYTES.check(n_bytes, what)
    if n_bytes > limits.SMALL_ARRAY_BYTES:
        advice = "the file is cut short, or must be saved without compression"
        limits.UNPACKING.check(
            math.ceil(n_bytes / path.stat().st_size), f"unpacked, {what}", advice
        )
