"""Where each format puts the images, and the files that describe them."""

import io
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

from crowlib.core.errors import CrowError
from crowlib.data.csvfiles import csv_bytes
from crowlib.project.store.image_columns import renamed

MANIFEST = "manifest.csv"
DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][-+:.\dZ]+)?")


@dataclass(frozen=True)
class Item:
    """An image to export, with a file name that no other has and its class's folder."""

    file: Path
    name: str
    label: str
    folder: str
    confirmed: bool
    confidence: float
    side: str
    columns: dict[str, str]


@dataclass(frozen=True)
class Layout:
    """Paths are relative to OUT.

    Attributes
    ----------
    images : the file to copy to each path
    texts : the content of each other file
    folders : those that must exist even if they are empty
    """

    images: dict[str, Path] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)


def _class_folders(items: list[Item]) -> Layout:
    """Each side numbers the classes by its own folders, so each must have them all."""
    names, sides = {i.folder for i in items}, {i.side for i in items if i.side}
    folders = sorted(f"{side}/{name}" for side in sides for name in names)
    images = {_joined(i.side, i.folder, i.name): i.file for i in items}
    return Layout(images, folders=folders)


def _ultralytics(items: list[Item]) -> Layout:
    for side in ("train", "val"):
        if all(item.side != side for item in items):
            raise CrowError(
                f"Ultralytics needs images in {side}, and this split has none there. A "
                "class needs two different pictures to have one in val, and an image "
                "that an earlier export gave a side keeps it unless you add --redraw."
            )
    return _class_folders(items)


def _manifest(items: list[Item]) -> Layout:
    own = ("path", "label", "confirmed", "confidence", "split")[
        : 4 + bool(items[0].side)
    ]
    rows: list[tuple[object, ...]] = [(*own, *renamed([*items[0].columns], own))]
    for i in items:
        cells = str(i.file), i.label, i.confirmed, i.confidence, i.side
        rows.append((*cells[: len(own)], *i.columns.values()))
    text = csv_bytes(rows)
    return Layout(texts={MANIFEST: text.decode(errors="surrogateescape")})


def _hugging_face(items: list[Item]) -> Layout:
    """datasets guesses a column's type: from a CSV file 007 is a number, and from JSON
    2024-05-01 is a time. So JSON lines are written, unless a side has only dates.
    """
    layout, sides = Layout(), dict[str, list[dict[str, Any]]]()
    for item in items:
        side = {"": "train", "val": "validation"}.get(item.side, item.side)
        layout.images[_joined(side, item.name)] = item.file
        row = {"file_name": item.name, "label": item.label, "confirmed": item.confirmed}
        sides.setdefault(side, []).append(row)
    dates = any(
        all(DATE.fullmatch(r["label"]) for r in rows) for rows in sides.values()
    )
    for side, rows in sides.items():
        if dates:
            layout.texts[f"{side}/metadata.csv"] = _metadata_csv(rows)
        else:
            lines = (json.dumps(row) + "\n" for row in rows)
            layout.texts[f"{side}/metadata.jsonl"] = "".join(lines)
    return layout


def _metadata_csv(rows: list[dict[str, Any]]) -> str:
    """Read the file back as datasets will, to be sure that nothing is retyped."""
    import pandas as pd

    text = csv_bytes([tuple(rows[0]), *(tuple(row.values()) for row in rows)])
    chunks = pd.read_csv(io.BytesIO(text), chunksize=10_000)
    read = (row for chunk in chunks for row in chunk.to_dict("records"))
    for row, back in zip(rows, read, strict=True):
        if row != back:
            raise CrowError(
                f"beside classes that are dates, datasets would misread the class "
                f"{row['label']!r} of {row['file_name']}; rename either with --names"
            )
    return text.decode()


def _fiftyone(items: list[Item]) -> Layout:
    """A ``FiftyOneImageClassificationDataset`` for each side."""
    classes = sorted({item.label for item in items})
    codes = {name: code for code, name in enumerate(classes)}
    layout = Layout({_joined(i.side, "data", i.name): i.file for i in items})
    for side in {item.side for item in items}:
        labels = {
            PurePosixPath(i.name).stem: codes[i.label] for i in items if i.side == side
        }
        text = json.dumps({"classes": classes, "labels": labels}, indent=1)
        layout.texts[_joined(side, "labels.json")] = text
    return layout


def _label_studio(items: list[Item]) -> Layout:
    """A confirmed label is an annotation, and any other a prediction."""
    tasks = []
    for item in items:
        address = quote(f"images/{item.name}", errors="surrogateescape")
        data = {"image": f"/data/local-files/?d={address}"}
        names = {"from_name": "label", "to_name": "image", "type": "choices"}
        answer = {"result": [{**names, "value": {"choices": [item.label]}}]}
        task: dict[str, object] = {
            "data": data | ({"split": item.side} if item.side else {})
        }
        if item.confirmed:
            task["annotations"] = [answer]
        else:
            task["predictions"] = [
                {**answer, "score": item.confidence, "model_version": "crow"}
            ]
        tasks.append(task)
    labels = sorted({item.label for item in items})
    choices = "".join(f"    <Choice value={quoteattr(label)}/>\n" for label in labels)
    config = (
        '<View>\n  <Image name="image" value="$image"/>\n'
        f'  <Choices name="label" toName="image">\n{choices}  </Choices>\n</View>\n'
    )
    texts = {"tasks.json": json.dumps(tasks, indent=1), "label_config.xml": config}
    return Layout({f"images/{item.name}": item.file for item in items}, texts)


def _joined(*parts: str) -> str:
    return "/".join(filter(None, parts))


LAYOUTS: dict[str, Callable[[list[Item]], Layout]] = {
    "folders": _class_folders,
    "csv": _manifest,
    "huggingface": _hugging_face,
    "ultralytics": _ultralytics,
    "fiftyone": _fiftyone,
    "label-studio": _label_studio,
}
CLASS_FOLDERS = ("folders", "ultralytics")
BY_STEM = (
    "fiftyone",
    "ultralytics",
)  # Their labels or caches go by a name without suffix.
