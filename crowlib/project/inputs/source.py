"""A user's known classes: class folders, a list of images, features, or names."""

import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from crowlib.core import limits
from crowlib.core.arrays import Floats, Ints
from crowlib.core.errors import CrowError
from crowlib.data.annotations import find_indexes, read_annotations
from crowlib.data.class_folders import ClassLevel, read_class_folders
from crowlib.data.csv_columns import Row, check_text, read_pairs, typed_label
from crowlib.data.files import ImageFiles, describe_ignored, stamp_files
from crowlib.data.formats import names_an_image
from crowlib.data.name_lists import is_name_list, read_names
from crowlib.data.precomputed import list_npz, read_npz_features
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
    features : a row for each file, if they were given in place of the images
    names : the classes, if they were given by name alone; then there are no files
    """

    files: ImageFiles
    labels: list[str]
    unlabelled: dict[str, str]
    class_folders: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    features: Floats | None = None
    names: tuple[str, ...] = ()

    def take(self, rows: Ints) -> "Source":
        """Keep some of the images. This is not for given features."""
        labels = [self.labels[row] for row in rows]
        return replace(self, files=self.files.take(rows), labels=labels)

    @property
    def images(self) -> list[str]:
        """Where the labelled images are, for the target to leave them out."""
        paths = self.files.paths if self.features is None else []
        return [os.path.join(self.files.root, path) for path in paths]  # noqa: PTH118


def read_source(
    path: Path,
    leave_out: tuple[Path, ...] = (),
    level: ClassLevel | None = None,
    *,
    what: str = "SOURCE",
    on_disk_only: bool = True,
) -> Source:
    """Read class folders, without any of ``leave_out`` inside them, or a list.

    ``what`` names the argument in messages. With ``on_disk_only``, a list is refused if
    none of its files exists.
    """
    lists = find_indexes(path) if path.is_dir() else [path] * path.exists()
    if not lists and not is_npz(path):
        return _read_folders(path, leave_out, level, what)
    if path.is_file() and names_an_image(path.name):
        raise CrowError(f"{path} is a single image; {what} must hold {LAYOUT}")
    if level:
        raise CrowError(f"--class-level chooses among folders, but {path} is a list")
    if is_name_list(path):
        names = tuple(read_names(path, limits.CLASSES))
        return Source(ImageFiles(Path(), [], []), [], {}, names=names)
    if is_npz(path):
        listed = list_npz(path)
        if not all(map(str.strip, listed.labels)):
            raise CrowError(
                f"a label in {path} is empty; leave out rows without a class"
            )
        return Source(listed.files, listed.labels, {}, features=read_npz_features(path))
    found = _read_lists(path, lists)
    if on_disk_only:
        require_listed(found.files, path)
    return found


def is_npz(path: Path) -> bool:
    return path.suffix.lower() == ".npz" and not path.is_dir()


def _read_folders(
    root: Path, leave_out: tuple[Path, ...], level: ClassLevel | None, what: str
) -> Source:
    found = read_class_folders(root, leave_out, level)
    files, labels = found.labelled
    if not files:
        held = "images, but no class folders" if found.files else "no images"
        raise CrowError(
            f"{root} holds {held}. {what} must hold {LAYOUT}, or be a CSV file with "
            f"the columns path and label. {describe_ignored(files.ignored)}".strip()
        )
    limits.CLASSES.check(len(set(labels)), root)
    unlabelled = {
        path: "the folder cannot be read" if path.endswith("/") else NO_CLASS
        for path in found.loose
    } | files.ignored
    warnings = tuple(found.warnings("use --class-level"))
    return Source(files, labels, unlabelled, tuple(found.classes), warnings)


def _read_lists(path: Path, lists: list[Path]) -> Source:
    """Read a file of labels, or those that a folder holds."""
    root, speller = (
        path.absolute() if path.is_dir() else path.absolute().parent,
        Speller(),
    )
    labels: dict[str, str] = {}
    blank, classes = [], set()
    for folder, row in ((f.absolute().parent, row) for f in lists for row in _rows(f)):
        name = (folder.relative_to(root) / on_disk(folder, row, speller)).as_posix()
        label = typed_label(row)
        if not label:
            blank.append(name)
            continue
        classes.add(label)
        limits.CLASSES.check(len(classes), path)
        if labels.setdefault(name, label) != label:
            raise CrowError(
                f"{row.place}: {name} is labelled {label!r} here and "
                f"{labels[name]!r} above; an image can have only one label"
            )
    if not labels:
        raise CrowError(f"{path} has no row with both a path and a label")
    files = stamp_files(root, sorted(labels))
    unlabelled = {name: "no label in the list" for name in blank if name not in labels}
    return Source(files, [labels[name] for name in files.paths], unlabelled)


def _rows(file: Path) -> list[Row]:
    if file.suffix.lower() in (".json", ".jsonl"):
        return read_annotations(file)
    return read_pairs(file, ("path", "label"), names_an_image)


def require_listed(
    files: ImageFiles,
    listing: Path | str,
    start: str = "the folder that holds the list",
) -> ImageFiles:
    if not any(os.path.isfile(files.root / name) for name in files.paths):  # noqa: PTH113
        raise CrowError(
            f"none of the images listed in {listing} exists, for example "
            f"{files.root / files.paths[0]}. Paths must be absolute, or relative to "
            f"{start}."
        )
    return files


def on_disk(root: Path, row: Row, speller: Speller) -> str:
    """The spelling of a typed path under which the file exists, if there is one."""
    if not row.key.strip():
        raise CrowError(f"{row.place}: the label {row.value!r} has no path")
    tidy = row.key.strip().replace("\\", "/")
    # os.path, because pathlib raises for an unknown ~user.
    spellings = [tidy, os.path.expanduser(tidy)]  # noqa: PTH111
    if sys.platform != "win32":  # There a path exists even with spaces after it.
        spellings.insert(0, row.key)
    found = filter(
        None, (speller.find(root, name) for name in dict.fromkeys(spellings))
    )
    return Path(next(found, None) or check_text(tidy, row)).as_posix()
