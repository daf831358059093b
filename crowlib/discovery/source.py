"""A user's labelled images: class folders, or a CSV file of paths and labels."""

import os
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from crowlib.data.files import (
    IMAGE_SUFFIXES,
    ImageFiles,
    find_images,
    is_hidden,
    stamp_files,
)
from crowlib.data.labelled import class_name
from crowlib.data.sheets import Row, check_text, read_pairs, typed_label
from crowlib.errors import CrowError

LAYOUT = "one folder per class, such as cat/1.jpg and dog/2.jpg"


@dataclass(frozen=True)
class Source:
    """Files with a label each.

    Attributes
    ----------
    unlabelled : each path that was left out, and the reason
    class_folders : the folders that stand for a class, even if they hold no image
    """

    files: ImageFiles
    labels: list[str]
    unlabelled: dict[str, str]
    class_folders: tuple[str, ...] = ()


def read_source(path: Path, leave_out: tuple[Path, ...] = ()) -> Source:
    """Read class folders, without any of ``leave_out`` inside them, or a CSV file."""
    if path.is_dir() or not path.exists():
        return _read_folders(path, leave_out)
    if _names_an_image(path.name):
        raise CrowError(f"{path} is a single image; SOURCE must hold {LAYOUT}")
    return _read_list(path)


def without_folders(files: ImageFiles, folders: tuple[Path, ...]) -> ImageFiles:
    """Drop what lies in any of the folders that is strictly inside the files' root."""
    inner = [f.resolve() for f in folders if files.root in f.resolve().parents]
    prefixes = tuple(f"{f.relative_to(files.root).as_posix()}/" for f in inner)
    paths = enumerate(files.paths)
    return files.take(row for row, path in paths if not path.startswith(prefixes))


def label_by_folder(files: ImageFiles) -> tuple[list[str | None], Path]:
    """Each image's class or None, and the folder that holds the class folders.

    The class is the first folder in the path. A lone ``images`` folder around the
    class folders is passed over.
    """
    parts = [path.split("/") for path in files.paths]
    tops = list({names[0] for names in parts if len(names) > 1})
    lone = [top.lower() for top in tops] == ["images"]
    depth = int(lone and any(len(names) > 2 for names in parts))
    labels = [names[depth] if len(names) > depth + 1 else None for names in parts]
    labels = [label and class_name(label) for label in labels]
    return labels, files.root.joinpath(*tops[:depth])


def _read_folders(root: Path, leave_out: tuple[Path, ...]) -> Source:
    files = without_folders(find_images(root), leave_out)
    labels, parent = label_by_folder(files)
    rows = [row for row, label in enumerate(labels) if label]
    if not rows:
        found = "images, but no class folders" if files else "no images"
        raise CrowError(
            f"{root} holds {found}. SOURCE must hold {LAYOUT}, or be a CSV file with "
            "the columns path and label."
        )
    loose = [path for path, label in zip(files.paths, labels, strict=True) if not label]
    others = {folder.resolve() for folder in leave_out}
    folders = [f for f in parent.iterdir() if f.is_dir() and f not in others]
    return Source(
        files.take(rows),
        [label for label in labels if label],
        dict.fromkeys(loose, "not inside a class folder"),
        tuple(
            class_name(folder.name) for folder in folders if not is_hidden(folder.name)
        ),
    )


def _read_list(path: Path) -> Source:
    root = path.absolute().parent
    labels: dict[str, str] = {}
    blank = []
    for row in read_pairs(path, ("path", "label"), _names_an_image):
        name = _on_disk(root, row)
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
    if not any((root / name).is_file() for name in labels):
        raise CrowError(
            f"none of the images listed in {path} exists, for example "
            f"{root / files.paths[0]}. Paths must be absolute, or relative to the "
            "folder that holds the CSV file."
        )
    unlabelled = {name: "no label in the list" for name in blank if name not in labels}
    return Source(files, [labels[name] for name in files.paths], unlabelled)


def _names_an_image(cell: str) -> bool:
    return cell.lower().endswith(IMAGE_SUFFIXES)


def _on_disk(root: Path, row: Row) -> str:
    """The spelling of a typed path under which the file exists, if there is one."""
    if not row.key.strip() or "\0" in row.key:
        raise CrowError(f"{row.place}: the label {row.value!r} has no path")
    tidy = row.key.strip().replace("\\", "/")
    accents = [unicodedata.normalize(form, tidy) for form in ("NFC", "NFD")]
    # os.path, because pathlib raises for a name that is too long or an unknown ~user.
    spellings = (row.key, tidy, *accents, os.path.expanduser(tidy))  # noqa: PTH111
    found = (name for name in spellings if os.path.exists(root / name))  # noqa: PTH110
    return Path(next(found, None) or check_text(tidy, row)).as_posix()
