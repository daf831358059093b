"""Find which of a project's images some true labels are for."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from numbers import Integral
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from crowlib.core.errors import CrowError
from crowlib.core.paths import as_path
from crowlib.data.class_folders import class_name
from crowlib.data.files import MISSING, stamp_files
from crowlib.data.precomputed import list_npz
from crowlib.project.inputs.frames import label_texts
from crowlib.project.inputs.source import is_npz, read_source
from crowlib.project.steps.decisions import row_of
from crowlib.project.store.identity import identify
from crowlib.project.store.spellings import Spellings, loose_path
from crowlib.project.store.state import Tables


def read_truth(state: Tables, truth: Any) -> tuple[dict[int, str], int]:
    """Return the true class of some rows, and how many of a file's images are unknown."""
    if isinstance(truth, str | os.PathLike):
        return _from_file(state, as_path(truth))
    if isinstance(truth, pd.DataFrame):
        if any([*truth].count(name) != 1 for name in ("path", "label")):
            raise CrowError("a frame of true labels needs the columns path and label")
        truth = truth.set_index("path")["label"]
    is_numbered = isinstance(truth, pd.Series) and truth.index.dtype.kind in "iu"
    if is_numbered and not truth.index.equals(pd.RangeIndex(len(truth))):
        raise CrowError(
            "the labels go by numbers, but not 0, 1, 2 and so on, so those may not be "
            "paths. Give dict(zip(project.table().path, labels)) for labels in the "
            "target's order, or else a dictionary from the numbers."
        )
    if not isinstance(truth, Mapping | pd.Series):
        raise CrowError(
            "the truth must be class folders, a CSV file, a frame, or a dictionary from "
            f"paths to labels, not {type(truth).__name__}"
        )
    pairs, found = [*truth.items()], dict[int, str]()
    labels = label_texts(label for _, label in pairs)
    for (path, _), label in zip(pairs, labels, strict=True):
        row = row_of(state, str(path) if isinstance(path, Integral) else path)
        if label.strip():
            _note(found, state, row, class_name(label.strip()))
    return found, 0


def _from_file(state: Tables, place: Path) -> tuple[dict[int, str], int]:
    if is_npz(place):
        listed = list_npz(place)
        root, paths, labels = place.parent, listed.files.paths, listed.labels
    else:
        source = read_source(place, what="TRUTH", on_disk_only=False)
        root, paths, labels = source.files.root, source.files.paths, source.labels
    found, n_unknown = dict[int, str](), 0
    matches = _matches(state, root, paths, is_list=not place.is_dir())
    for rows, label in zip(matches, labels, strict=True):
        n_unknown += not rows
        for row in rows:
            _note(found, state, row, label)
    if not found:
        example = (
            f"It has {paths[0]!r}, for one, and the project " if paths else "That has "
        )
        raise CrowError(
            f"{place} has no image in common with the project. {example}"
            f"{state.images.path[0]!r}."
        )
    return found, n_unknown


def _matches(
    state: Tables, root: Path, paths: list[str], *, is_list: bool
) -> Iterator[list[int]]:
    """A file stands for the picture that it holds, and any other path for its own row."""
    images, files = state.images, stamp_files(root, paths)
    spellings, by_pixels = Spellings(images.rows, loose_path), defaultdict(list)
    for number, pixels in enumerate(images.pixels):
        by_pixels[pixels].append(number)
    for path, file in zip(paths, identify(files, None, state), strict=True):
        row = images.rows.get(spellings.find(path, "the truth") or "")
        is_absent = is_list and file.stamp == MISSING
        if row is not None and (is_absent or images.pixels[row] in ("", file.pixels)):
            yield [row]
        else:
            copies = by_pixels.get(file.pixels, []) if file.pixels else []
            name = PurePosixPath(path).name
            namesakes = [
                n for n in copies if PurePosixPath(images.path[n]).name == name
            ]
            yield namesakes or copies


def _note(found: dict[int, str], state: Tables, row: int, label: str) -> None:
    if found.setdefault(row, label) != label:
        raise CrowError(
            f"the truth has {state.images.path[row]} as both {found[row]!r} and "
            f"{label!r}; an image can have only one label"
        )
