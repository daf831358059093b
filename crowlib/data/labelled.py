"""A domain's labelled images, from class folders or a ``path index`` list."""

import hashlib
import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crowlib.data.files import ImageFiles, find_images, is_hidden
from crowlib.data.listfiles import read_list_file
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


def list_domain(
    root: Path, domain: str, order: Sequence[str] | None, domains: Sequence[str] = ()
) -> Labelled:
    """Read ``<root>/<domain>.txt`` if there is one, otherwise ``<root>/<domain>/``.

    The class order and the data set's other domains help to name a list's classes.
    """
    list_file = root / f"{domain}.txt"
    if list_file.is_file():
        others = [root / f"{name}.txt" for name in domains if name != domain]
        files, labels = read_list_file(list_file, order, others)
        return Labelled(files, [class_name(label) for label in labels])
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


def _subfolders(folder: Path) -> list[str]:
    return [p.name for p in folder.iterdir() if p.is_dir() and not is_hidden(p.name)]
