"""A user's labelled images: class folders, or a CSV file of paths and labels."""

import os
from dataclasses import dataclass
from pathlib import Path

from crowlib.core.errors import CrowError
from crowlib.data.class_folders import ClassLevel, read_class_folders
from crowlib.data.files import ImageFiles, stamp_files
from crowlib.data.formats import names_an_image
from crowlib.data.sheets import Row, check_text, read_pairs, typed_label
from crowlib.data.spelling import Speller

LAYOUT = "one folder per class, such as cat/1.jpg and dog/2.jpg"
NO_CLASS = "not inside a class folder"


@dataclass(frozen=True)
class Source:
    """Files with a label each.

    Attributes
    ----------
    unlabelled : each path that was left out, and the reason
    class_folders : the folders that stand for a class, even if they hold no image
    warnings : what the user may not expect of the way that the folders were read
    """

    files: ImageFiles
    labels: list[str]
    unlabelled: dict[str, str]
    class_folders: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def read_source(
    path: Path, leave_out: tuple[Path, ...] = (), level: ClassLevel | None = None
) -> Source:
    """Read class folders, without any of ``leave_out`` inside them, or a CSV file."""
    if path.is_dir() or not path.exists():
        return _read_folders(path, leave_out, level)
    if names_an_image(path.name):
        raise CrowError(f"{path} is a single image; SOURCE must hold {LAYOUT}")
    if level:
        raise CrowError(f"--class-level chooses among folders, but {path} is a list")
    return _read_list(path)


def _read_folders(
    root: Path, leave_out: tuple[Path, ...], level: ClassLevel | None
) -> Source:
    found = read_class_folders(root, leave_out, level)
    files, labels = found.labelled
    if not files:
        held = "images, but no class folders" if found.files else "no images"
        raise CrowError(
            f"{root} holds {held}. SOURCE must hold {LAYOUT}, or be a CSV file with "
            "the columns path and label."
        )
    unlabelled = {
        path: "the folder cannot be read" if path.endswith("/") else NO_CLASS
        for path in found.loose
    }
    warnings = tuple(found.warnings("use --class-level"))
    return Source(files, labels, unlabelled, tuple(found.classes), warnings)


def _read_list(path: Path) -> Source:
    root, speller = path.absolute().parent, Speller()
    labels: dict[str, str] = {}
    blank = []
    for row in read_pairs(path, ("path", "label"), names_an_image):
        name = _on_disk(root, row, speller)
        label = typed_label(row)
        if not label:
            blank.append(name)
        elif labels.setdefault(name, label) != label:
            raise CrowError(
                f"{row.place}: {name} is labelled {label!r} here and "
                f"{labels[name]!r} above; an image can have only one label"
            )
    if not labels:
        raise CrowError(f"{path} has no row with both a path and a label")
    files = stamp_files(root, sorted(labels))
    if not any(os.path.isfile(root / name) for name in labels):  # noqa: PTH113
        raise CrowError(
            f"none of the images listed in {path} exists, for example "
            f"{root / files.paths[0]}. Paths must be absolute, or relative to the "
            "folder that holds the CSV file."
        )
    unlabelled = {name: "no label in the list" for name in blank if name not in labels}
    return Source(files, [labels[name] for name in files.paths], unlabelled)


def _on_disk(root: Path, row: Row, speller: Speller) -> str:
    """The spelling of a typed path under which the file exists, if there is one."""
    if not row.key.strip() or "\0" in row.key:
        raise CrowError(f"{row.place}: the label {row.value!r} has no path")
    tidy = row.key.strip().replace("\\", "/")
    # os.path, because pathlib raises for an unknown ~user.
    spellings = (row.key, tidy, os.path.expanduser(tidy))  # noqa: PTH111
    found = filter(None, (speller.find(root, name) for name in spellings))
    return Path(next(found, None) or check_text(tidy, row)).as_posix()
