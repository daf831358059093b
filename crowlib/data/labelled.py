"""A domain's labelled images, from class folders or a ``path index`` list."""

import hashlib
import os
import posixpath
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crowlib.data.files import ImageFiles, find_images, is_hidden, stamp_files
from crowlib.data.textfiles import read_lines
from crowlib.errors import CrowError, listing


@dataclass(frozen=True)
class Labelled:
    files: ImageFiles
    labels: list[str]

    def digest(self) -> str:
        text = "\0".join([self.files.digest(), *self.labels])
        return hashlib.sha256(os.fsencode(text)).hexdigest()[:20]


def class_name(text: str) -> str:
    """One spelling for each name, since macOS stores accents decomposed."""
    return unicodedata.normalize("NFC", text)


def list_domain(root: Path, domain: str, order: Sequence[str] | None) -> Labelled:
    """Read ``<root>/<domain>.txt`` if there is one, otherwise ``<root>/<domain>/``."""
    list_file = root / f"{domain}.txt"
    if list_file.is_file():
        return read_list_file(list_file, root / domain, order)
    if not root.is_dir():
        raise CrowError(f"the root folder {root} does not exist")
    if not (root / domain).is_dir():
        raise CrowError(
            f"domain {domain!r} is missing: there is neither a folder "
            f"{root / domain} nor a list {list_file}"
        )
    return read_class_folders(root / domain)


def read_class_folders(folder: Path) -> Labelled:
    """Label ``[images/]<class>/**/<image>`` by its class folder."""
    files = find_images(folder)
    top = folder
    if _subfolders(folder) == ["images"] and _subfolders(folder / "images"):
        top = folder / "images"
    depth = int(top != folder)
    parts = [path.split("/") for path in files.paths]
    if loose := ["/".join(p) for p in parts if len(p) < depth + 2]:
        raise CrowError(
            f"{folder} has images outside any class folder: {listing(loose, 3)}. "
            "Put each image in a folder named after its class"
        )
    if not files.paths:
        raise CrowError(f"{folder} has no images")
    if empty := set(_subfolders(top)) - {p[depth] for p in parts}:
        raise CrowError(
            f"{top} has an empty class, with no images: {listing(sorted(empty))}. "
            "Add images or remove the folder"
        )
    return Labelled(files, [class_name(p[depth]) for p in parts])


def read_list_file(path: Path, folder: Path, order: Sequence[str] | None) -> Labelled:
    """Read ``path index`` lines, whose paths start at the list's folder or ``folder``."""
    paths, indices = [], []
    for number, line in read_lines(path).items():
        if not (entry := re.fullmatch(r"(.*\S)\s+([0-9]+)", line)):
            raise CrowError(
                f"{path}, line {number}: expected an image path, a space and a class "
                f"index, but found {line!r}"
            )
        paths.append(posixpath.normpath(entry[1].strip('"').replace("\\", "/")))
        indices.append(int(entry[2]))
    if not paths:
        raise CrowError(f"{path} lists no images")
    labels = _name_classes(path, paths, indices, order)
    prefix = f"{folder.name}/"
    if all(listed.startswith(prefix) for listed in paths):
        paths = [listed.removeprefix(prefix) for listed in paths]
    elif not (folder / paths[0]).exists():
        folder = path.parent
    files = stamp_files(folder, paths)
    if absent := [
        p for p, s in zip(paths, files.stamps, strict=True) if s == "missing"
    ]:
        raise CrowError(
            f"{path} lists images that are not in {folder}: {listing(absent, 3)}"
        )
    return Labelled(files, labels)


def _name_classes(
    path: Path, paths: list[str], indices: list[int], order: Sequence[str] | None
) -> list[str]:
    """Use the folder names if they pair off with the indices, else the class order."""
    folders = [class_name(posixpath.basename(posixpath.dirname(p))) for p in paths]
    pairs = set(zip(folders, indices, strict=True))
    if all(folders) and len(pairs) == len(set(folders)) == len(set(indices)):
        return folders
    if order is None:
        raise CrowError(
            f"{path} does not keep each class index in a folder of its own, so the "
            "classes have no names. Give class_order: index 0 is its first name"
        )
    if max(indices) >= len(order):
        raise CrowError(
            f"{path} uses class index {max(indices)}, but class_order has only "
            f"{len(order)} names, counted from 0"
        )
    return [order[index] for index in indices]


def _subfolders(folder: Path) -> list[str]:
    return [p.name for p in folder.iterdir() if p.is_dir() and not is_hidden(p.name)]
