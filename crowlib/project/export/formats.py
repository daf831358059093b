"""Where each format puts the images, and the files that describe them."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

from crowlib.data.csvfiles import csv_bytes
from crowlib.project.export.file_names import folder_names

MANIFEST = "manifest.csv"


@dataclass(frozen=True)
class Item:
    """An image to export. ``name`` is a file name whose stem no other image has."""

    file: Path
    name: str
    label: str
    confirmed: bool
    confidence: float
    side: str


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
    names = folder_names(item.label for item in items)
    return Layout({_joined(i.side, names[i.label], i.name): i.file for i in items})


def _ultralytics(items: list[Item]) -> Layout:
    """Each side numbers the classes by its own folders, so each must have them all."""
    names = folder_names(item.label for item in items).values()
    sides = sorted({item.side for item in items})
    folders = [_joined(side, name) for side in sides for name in names]
    return Layout(_class_folders(items).images, folders=folders)


def _manifest(items: list[Item]) -> Layout:
    rows: list[tuple[object, ...]] = [
        ("path", "label", "confirmed", "confidence", "split")
    ]
    rows += [(str(i.file), i.label, i.confirmed, i.confidence, i.side) for i in items]
    text = csv_bytes(row[: 5 if items[0].side else 4] for row in rows)
    return Layout(texts={MANIFEST: text.decode(errors="surrogateescape")})


def _hugging_face(items: list[Item]) -> Layout:
    """JSON lines, because its CSV reader would turn the class 007 into a number."""
    layout, lines = Layout(), dict[str, list[str]]()
    for item in items:
        side = {"": "train", "val": "validation"}.get(item.side, item.side)
        layout.images[_joined(side, item.name)] = item.file
        row = {"file_name": item.name, "label": item.label, "confirmed": item.confirmed}
        lines.setdefault(side, []).append(json.dumps(row) + "\n")
    layout.texts.update(
        {f"{side}/metadata.jsonl": "".join(lines[side]) for side in lines}
    )
    return layout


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
