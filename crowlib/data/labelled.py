"""A domain's labelled images, from class folders or a ``path index`` list."""

import hashlib
import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crowlib.core.errors import CrowError, listing
from crowlib.data.files import ImageFiles, find_images, is_hidden, without_folders
from crowlib.data.listfiles import read_list_file


@dataclass(frozen=True)
class Labelled:
    files: ImageFiles
    labels: list[str]

    def digest(self) -> str:
        text = "\0".join([self.files.digest(), *self.labels])
        return hashlib.sha256(os.fsencode(text)).hexdigest()[:20]


def class_name(text: str) -> str:
    """Normalise a name's accents, which macOS stores decomposed."""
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
    return _require_complete(read_class_folders(root / domain), root / domain)


@dataclass(frozen=True)
class ClassFolders:
    """A folder's images, each labelled by the class folder that it lies in.

    Attributes
    ----------
    labels : one for each file; None for an image outside any class folder
    classes : the names of all class folders, even those without an image
    """

    files: ImageFiles
    labels: list[str | None]
    classes: list[str]

    @property
    def labelled(self) -> Labelled:
        files = self.files.take(row for row, label in enumerate(self.labels) if label)
        return Labelled(files, [label for label in self.labels if label])

    @property
    def loose(self) -> list[str]:
        """The paths of the images that lie outside any class folder."""
        pairs = zip(self.files.paths, self.labels, strict=True)
        return [path for path, label in pairs if not label]


def read_class_folders(folder: Path, leave_out: Sequence[Path] = ()) -> ClassFolders:
    """Read ``[images/]<class>/**/<image>``, except the folders in ``leave_out``.

    A folder called ``images`` is no class if it holds all images, in subfolders.
    """
    files = without_folders(find_images(folder), leave_out)
    parts = [path.split("/") for path in files.paths]
    tops = list({names[0] for names in parts if len(names) > 1})
    lone = [top.lower() for top in tops] == ["images"]
    depth = int(lone and any(len(names) > 2 for names in parts))
    labels = [class_name(p[depth]) if len(p) > depth + 1 else None for p in parts]
    others = {other.resolve() for other in leave_out}
    classes = [
        class_name(path.name)
        for path in files.root.joinpath(*tops[:depth]).iterdir()
        if path.is_dir() and not is_hidden(path.name) and path not in others
    ]
    return ClassFolders(files, labels, classes)


def _require_complete(found: ClassFolders, folder: Path) -> Labelled:
    """Refuse a domain with an unlabelled image or an empty class."""
    if found.loose:
        raise CrowError(
            f"{folder} has images outside any class folder: {listing(found.loose, 3)}. "
            "Put each image in a folder named after its class"
        )
    if not found.files:
        raise CrowError(f"{folder} has no images")
    if empty := set(found.classes).difference(found.labels):
        raise CrowError(
            f"{folder} has an empty class, with no images: {listing(sorted(empty))}. "
            "Add images or remove the folder"
        )
    return found.labelled
