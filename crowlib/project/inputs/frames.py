"""Read a source or a target from a pandas frame."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowlib.core import limits
from crowlib.core.arrays import Floats, check_size, checked_features
from crowlib.core.errors import CrowError, listing
from crowlib.data.class_folders import class_name
from crowlib.data.files import ImageFiles, stamp_files
from crowlib.project.inputs.source import Source, require_listed
from crowlib.project.inputs.target import Listed
from crowlib.project.store import image_columns

READ = ("path", "features")


def source_frame(given: Any) -> Source:
    """Read a frame with labels, a dictionary from paths to labels, or class names."""
    if isinstance(given, list | tuple) and all(isinstance(n, str) for n in given):
        limits.CLASSES.check(len(given), "the source")
        if not (given and all(map(str.strip, given))):
            raise CrowError("a source of class names needs some, and none may be empty")
        names = tuple(dict.fromkeys(class_name(name.strip()) for name in given))
        return Source(ImageFiles(Path(), [], []), [], {}, names=names)
    if isinstance(given, Mapping):
        given = pd.DataFrame({"path": [*given], "label": [*given.values()]})
    frame = _checked(given, "source", needs=["label"])
    paths = _paths(frame, "source")
    labels = [class_name(text.strip()) for text in label_texts(frame["label"])]
    if not (rows := [row for row, label in enumerate(labels) if label]):
        raise CrowError("no row of the source has a label")
    limits.CLASSES.check(len(set(labels)), "the source")
    files, features = _images(frame.iloc[rows], [paths[r] for r in rows], "source")
    unlabelled = {
        p: "no label" for p, label in zip(paths, labels, strict=True) if not label
    }
    return Source(files, [labels[row] for row in rows], unlabelled, features=features)


def target_frame(given: Any) -> Listed:
    """Read a frame, a list of paths, or an array with a row of features for each image."""
    if isinstance(given, list | tuple | np.ndarray | pd.Series) and _has_length(given):
        cells = [*given]
        are_paths = all(isinstance(cell, str | os.PathLike) for cell in cells)
        given = pd.DataFrame({"path" if are_paths else "features": cells})
    frame = _checked(given, "target")
    files, features = _images(frame, _paths(frame, "target"), "target")
    others = [n for n, name in enumerate(frame.columns) if name not in READ]
    names = image_columns.renamed([str(frame.columns[n]).strip() for n in others])
    columns = {
        name: _texts(frame.iloc[:, n])
        for name, n in zip(names, others, strict=True)
        if name
    }
    cells = image_columns.packed(columns, len(frame))
    limits.LINE_BYTES.check(
        max(map(len, cells)), "a row of the target", "drop a column"
    )
    return Listed(files, features, given=dict(zip(files.paths, cells, strict=True)))


def label_texts(labels: Iterable[object]) -> list[str]:
    """Write labels as text. pandas makes 3 into 3.0 in a column with a gap."""
    whole = (
        int(v) if isinstance(v, float | np.floating) and v.is_integer() else v
        for v in labels
    )
    return _texts(pd.Series([*whole], dtype=object, name="label"))


def _checked(frame: Any, side: str, needs: Iterable[str] = ()) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise CrowError(
            f"the {side} must be a path or a pandas frame, not {type(frame).__name__}"
        )
    headings = Counter(frame.columns)
    has = f"it has {listing(map(repr, headings)) or 'none'}"
    if not any(headings[name] for name in READ):
        raise CrowError(
            f"the {side} needs a column 'path', or 'features' with a vector in each "
            f"row, as from frame['features'] = list(array); {has}"
        )
    for name in (*READ, *needs):
        if headings[name] > 1 or (name in needs and not headings[name]):
            raise CrowError(f"the {side} needs exactly one column {name!r}; {has}")
    if not len(frame):
        raise CrowError(f"the {side} has no rows")
    limits.ROWS.check(len(frame), f"the {side}")
    limits.VALUES.check(frame.size, f"the {side}")
    return frame


def _paths(frame: pd.DataFrame, side: str) -> list[str]:
    if "path" not in frame:
        return [*map(str, range(len(frame)))]
    paths = [text.replace(os.sep, "/") for text in _texts(frame["path"])]
    for row, path in enumerate(paths):
        if not path.strip():
            raise CrowError(f"row {row} of the {side} has no path")
    (commonest, count), *_ = Counter(paths).most_common(1)
    if count > 1:
        raise CrowError(f"the {side} has the path {commonest!r} in {count} rows")
    return paths


def _images(
    frame: pd.DataFrame, paths: list[str], side: str
) -> tuple[ImageFiles, Floats | None]:
    if "features" in frame:
        files = ImageFiles(Path.cwd().resolve(), paths, [""] * len(paths))
        return files, _features(frame["features"], f"the features of the {side}")
    files = stamp_files(Path.cwd(), paths)
    return require_listed(files, f"the {side}", "the working directory"), None


def _features(column: pd.Series, what: str) -> Floats:
    rows = [*column]
    width = len(rows[0]) if _has_length(rows[0]) else 0
    check_size((len(rows), width), what)
    for number, row in enumerate(rows):
        if isinstance(row, str | bytes) or not _has_length(row):
            raise CrowError(f"{what}: row {number} holds {row!r:.40}, and not a vector")
        if len(row) != width:
            raise CrowError(
                f"{what} differ in length: row {number} has {len(row)} values, and "
                f"row 0 has {width}"
            )
    try:
        values = np.array(rows, np.float32)
    except (TypeError, ValueError) as error:
        raise CrowError(f"{what} must be vectors of numbers: {error}") from error
    return checked_features(values, what)


def _has_length(value: object) -> bool:
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0


def _texts(column: pd.Series) -> list[str]:
    """Write each cell as text, and a missing one as nothing."""

    def text(cell: object) -> str:
        is_single = pd.api.types.is_scalar(cell) or isinstance(cell, os.PathLike)
        if not is_single or "\0" in str(cell):
            raise CrowError(
                f"the column {column.name!r} holds {cell!r:.40}, which is not text or "
                "a number; drop that column"
            )
        return "" if pd.isna(cell) else str(cell)

    if column.dtype.kind == "f":  # pandas would widen 0.1, and a gap makes 7 into 7.0.
        values = column.to_numpy(
            getattr(column.dtype, "numpy_dtype", None), na_value=np.nan
        )
        is_whole = column.hasnans and all(v.is_integer() for v in column.dropna())
        return [text(v).removesuffix(".0" * is_whole) for v in values]
    return [*map(text, column)]
