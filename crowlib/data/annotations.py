"""Read the labels of a Hugging Face image folder, a FiftyOne set or Label Studio tasks."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from crowlib.core import limits
from crowlib.core.errors import CrowError
from crowlib.data.class_folders import SPLIT
from crowlib.data.csv_columns import Row
from crowlib.data.files import find_images
from crowlib.data.textfiles import read_lines, read_text
from crowlib.data.walking import is_hidden

# Each file of labels, and the subfolders that may lie beside it. Any other subfolder may
# be a class folder, and those come first.
INDEXES: dict[str, set[str]] = {
    "metadata.jsonl": set(),
    "metadata.csv": set(),
    "manifest.csv": set(),
    "labels.json": {"data"},
    "tasks.json": {"images"},
}
# JSON's escapes can spell what no file's name or UTF-8 text holds.
IMPOSSIBLE = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")


def find_indexes(folder: Path) -> list[Path]:
    """Find the file that labels a folder's images, or one in each of its split folders."""
    if own := _index(folder):
        return [own]
    inner = sorted(_subfolders(folder))
    found = [_index(folder / name) if SPLIT.fullmatch(name) else None for name in inner]
    return [index for index in found if index] if all(found) else []


def read_annotations(path: Path) -> list[Row]:
    """Return each image's path, from the file's folder, and its label or nothing."""
    try:
        if path.suffix.lower() == ".jsonl":
            return list(_hugging_face(path))
        tree = _parsed(read_text(path, long_lines=True), str(path))
        return list(
            (_label_studio if isinstance(tree, list) else _fiftyone)(path, tree)
        )
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise CrowError(
            f"{path} is not a Hugging Face metadata.jsonl, FiftyOne labels.json or Label "
            f"Studio tasks file with one class for each image ({fault})"
        ) from error


def _index(folder: Path) -> Path | None:
    names = (
        n
        for n, beside in INDEXES.items()
        if (folder / n).is_file() and _subfolders(folder) <= beside
    )
    return next((folder / name for name in names), None)


def _subfolders(folder: Path) -> set[str]:
    return {p.name for p in folder.glob("*/") if p.is_dir() and not is_hidden(p.name)}


def _parsed(text: str, place: str) -> Any:
    try:
        return json.loads(text, parse_float=_number)
    except (ValueError, RecursionError) as error:
        raise CrowError(f"{place} is not valid JSON: {error}") from error


def _number(text: str) -> float:
    """pandas saves the class 1 as 1.0, if its column has a gap."""
    return int(value) if (value := float(text)).is_integer() else value


def _row(path: Any, label: Any, place: str) -> Row:
    if not isinstance(path, str) or not isinstance(label, str | int | None):
        raise CrowError(
            f"{place} needs a path and one class, but has {path!r}, {label!r}"
        )
    if IMPOSSIBLE.search(f"{path}{label}"):
        raise CrowError(
            f"{place}: {path!r} or {label!r} has a character that is no text"
        )
    return Row(path, "" if label is None else str(label), place)


def _hugging_face(path: Path) -> Iterator[Row]:
    for number, line in read_lines(path):
        entry = _parsed(line, place := f"{path}, line {number}")
        if not isinstance(entry, dict) or not {"file_name", "label"} <= entry.keys():
            raise CrowError(f"{place} needs the keys 'file_name' and 'label'")
        yield _row(entry["file_name"], entry["label"], place)


def _fiftyone(path: Path, tree: Any) -> Iterator[Row]:
    """Images go by their names under ``data``, without the suffix."""
    labels, classes = tree["labels"], tree.get("classes")
    files = {
        name.rpartition(".")[0]: name
        for name in find_images(path.parent / "data").paths
    }
    names = {str(code): name for code, name in enumerate(classes or [])}
    limits.CLASSES.check(len(names), path)
    known = set(names.values())
    for stem, label in labels.items():
        place = f"{path}, image {stem}"
        label = label["label"] if isinstance(label, dict) else label
        if classes and label is not None and label not in known:
            if str(label) not in names:
                raise CrowError(f"{place}: {label!r} is neither a class nor its number")
            label = names[str(label)]
        yield _row(f"data/{files.get(stem, stem)}", label, place)


def _label_studio(path: Path, tasks: list[Any]) -> Iterator[Row]:
    """The last annotation counts or, if nobody has seen the task, the last prediction.

    A task that was skipped has no label. Nor has one whose predictions are mere ids, as
    in Label Studio's own export.
    """
    for number, task in enumerate(tasks, 1):
        given = task.get("annotations") or task.get("predictions") or []
        done = [a for a in given if not (isinstance(a, int) or a.get("was_cancelled"))]
        results = (done[-1]["result"] if done else None) or []
        chosen = [n for r in results for n in r.get("value", {}).get("choices", [])]
        address = task["data"]["image"]
        if "/data/local-files" in address:
            address = parse_qs(urlsplit(address).query, errors="surrogateescape")["d"][
                0
            ]
        label = chosen if len(chosen) > 1 else next(iter(chosen), None)
        yield _row(address, label, f"{path}, task {number}")
