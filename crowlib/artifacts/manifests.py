"""Manifests: a domain's files and their labels."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py

from crowlib.artifacts.files import creating, get, put, reading
from crowlib.data.files import ImageFiles


def write_manifest(
    path: Path, files: ImageFiles, labels: list[str], origin: Mapping[str, Any]
) -> None:
    with creating(path, "manifest", origin) as file:
        put_files(file, files)
        put(file, {"labels": labels})


def read_files(path: Path) -> ImageFiles:
    with reading(path, "manifest") as file:
        return get_files(file)


def read_labels(path: Path) -> list[str]:
    with reading(path, "manifest") as file:
        return get(file["labels"])


def put_files(group: h5py.Group, files: ImageFiles) -> None:
    put(group, {"root": str(files.root), "paths": files.paths, "stamps": files.stamps})


def get_files(group: h5py.Group) -> ImageFiles:
    root = Path(get(group["root"]))
    return ImageFiles(root, get(group["paths"]), get(group["stamps"]))
