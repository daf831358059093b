"""Manifests: a domain's files and their labels."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from crowlib.artifacts.files import creating, get, made_by, put, reading
from crowlib.data.files import ImageFiles


def write_manifest(
    path: Path, files: ImageFiles, labels: list[str], origin: Mapping[str, Any]
) -> None:
    with creating(path, "manifest", origin) as file:
        put(file, {**vars(files), "root": str(files.root), "labels": labels})


def read_files(path: Path) -> ImageFiles:
    with reading(path, "manifest") as file:
        root = Path(get(file["root"]))
        return ImageFiles(root, get(file["paths"]), get(file["stamps"]))


def read_labels(path: Path) -> list[str]:
    with reading(path, "manifest") as file:
        return get(file["labels"])


def read_origin(path: Path) -> dict[str, Any]:
    with reading(path, "manifest") as file:
        return made_by(file)
