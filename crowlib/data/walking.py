"""Walk a tree of folders for its images, and account for each folder passed over."""

import os
import re
import stat
import sys
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from crowlib.core import limits
from crowlib.core.errors import CrowError
from crowlib.data.formats import (
    OTHER_SUFFIXES,
    SIGNATURE_BYTES,
    format_of,
    names_an_image,
    suffix_of,
)

# Folders that archivers, drives, storage systems and photo editors add. They hold
# copies, thumbnails or deleted files.
SYSTEM_FOLDERS = re.compile(
    r"__MACOSX|__pycache__|System Volume Information|lost\+found|found\.\d{3}"
    r"|\$Recycle\.Bin|RECYCLER|[@#]Recycle(\.bin)?|Network Trash Folder|Temporary Items"
    r"|[#~@]snapshots?|~snapshtable|@Recently-Snapshot|@sharesnap|@GMT-[\d.-]+"
    r"|@eaDir|@__thumb|@Transcode|@tmp|.*\.lrdata|CaptureOne",
    re.IGNORECASE,
)
# In a photo library, all but the originals are derived from them.
PHOTO_LIBRARY = re.compile(
    r".*\.(photos?library|migratedphotolibrary|aplibrary|cocatalog)|iPhoto Library",
    re.IGNORECASE,
)
ORIGINALS = ("originals", "masters")
OWN_FOLDERS = ".crow-"

Entry = os.DirEntry[str]


@dataclass(frozen=True)
class Tree:
    """Paths are relative to the root.

    Attributes
    ----------
    images : with a final slash, also each subfolder that cannot be read
    folders : the subfolders that were entered
    ignored : why each other folder that holds images was not; these end in a slash
    others : the visible files that are no images, such as videos
    """

    images: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    ignored: dict[str, str] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or bool(SYSTEM_FOLDERS.fullmatch(name))


def walk(root: Path, leave_out: Collection[Path] = ()) -> Tree:
    """Enter each real folder once, by the fewest links, and none of ``leave_out``."""
    tree, top = Tree(), os.path.realpath(root)
    barred = {os.path.realpath(folder) for folder in leave_out} - {top}
    # If the root was reached through a link, two lines of folders lie above it.
    named = Path(os.path.abspath(root))  # noqa: PTH100 (It must not follow links.)
    above = {os.path.realpath(p) for p in (*named.parents, *Path(top).parents)}
    entered: dict[str, str] = {}
    passed: dict[str, tuple[str, str]] = {}
    waiting = deque([("", top)])
    while waiting:
        prefix, real = waiting.popleft()
        if real in entered:
            passed[prefix] = real, f"the same folder as {entered[real] or './'}"
            continue
        entered[real] = prefix
        limits.FOLDER_DEPTH.check(prefix.count("/"), root / prefix.partition("/")[0])
        tree.folders.extend([prefix[:-1]] if prefix else [])
        try:
            entries = sorted(os.scandir(real), key=lambda entry: entry.name)
        except OSError as error:
            if not prefix:
                raise CrowError(
                    f"cannot read the folder {root}: {error.strerror}"
                ) from error
            tree.images.append(prefix)
            continue
        in_library = bool(PHOTO_LIBRARY.fullmatch(Path(real).name))
        for entry in entries:
            if not _is_folder(entry):
                if not in_library and _is_image(entry):
                    tree.images.append(prefix + entry.name)
                elif not in_library and not entry.name.startswith("."):
                    tree.others.append(prefix + entry.name)
                continue
            path, place = f"{prefix}{entry.name}/", _real(entry)
            if place in barred or entry.name.startswith(OWN_FOLDERS):
                continue
            if _is_link(entry) and (place in above or Path(real).is_relative_to(place)):
                tree.ignored[path] = (
                    "a link to a folder above it, which is not followed"
                )
            elif reason := _why_ignored(entry.name, in_library):
                passed[path] = place, reason
            elif _is_link(entry):
                waiting.append((path, place))
            else:
                waiting.appendleft((path, place))
    holds_images = cache(lambda real: any(map(_is_image, _files_under(real, barred))))
    for path, (real, reason) in passed.items():
        # A hidden folder is not ignored if a link of another name led into it.
        if (real not in entered or not is_hidden(Path(path).name)) and holds_images(
            real
        ):
            tree.ignored[path] = reason
    return tree


def _why_ignored(name: str, in_library: bool) -> str:
    if name.startswith("."):
        return "a hidden folder; rename it to have its images read"
    if SYSTEM_FOLDERS.fullmatch(name):
        return "named like a system's own folder; rename it to have its images read"
    if in_library and name.lower() not in ORIGINALS:
        return "part of a photo library, of which only the originals are read"
    return ""


def _files_under(folder: str, barred: set[str]) -> Iterator[Entry]:
    waiting, seen = [folder], {folder, *barred}
    while waiting:
        try:
            entries = list(os.scandir(real := waiting.pop()))
        except OSError:
            continue
        for entry in entries:
            if not _is_folder(entry):
                yield entry
            elif (place := _real(entry)) not in seen:
                seen.add(place)
                if not (_is_link(entry) and Path(real).is_relative_to(place)):
                    waiting.append(place)


def _real(entry: Entry) -> str:
    """The real path of an entry of a folder that was listed by its real path."""
    return os.path.realpath(entry.path) if _is_link(entry) else entry.path


def _is_link(entry: Entry) -> bool:
    """A junction of Windows leads elsewhere too, though it is no symbolic link."""
    if sys.platform == "win32" and not entry.is_symlink():
        tag = entry.stat(follow_symlinks=False).st_reparse_tag
        return tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return entry.is_symlink()


def _is_image(entry: Entry) -> bool:
    if entry.name.startswith("."):
        return False
    return names_an_image(entry.name) or _starts_like_an_image(entry)


def _starts_like_an_image(entry: Entry) -> bool:
    suffix = suffix_of(entry.name)
    if suffix in OTHER_SUFFIXES or entry.name.endswith("~"):
        return False
    try:
        if not entry.is_file():  # Opening a pipe would wait for ever.
            return False
        with Path(entry.path).open("rb", buffering=0) as file:
            return format_of(file.read(SIGNATURE_BYTES)) is not None
    except OSError:
        return not suffix  # It may be an image, so it must not vanish.


def _is_folder(entry: Entry) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link that leads to itself, or to a place that we may not see.
        return False
