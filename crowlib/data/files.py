"""Find image files, and notice when they change."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from crowlib.core.errors import CrowError
from crowlib.data.formats import (
    OTHER_SUFFIXES,
    SIGNATURE_BYTES,
    UNREAD_SUFFIXES,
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


@dataclass(frozen=True)
class ImageFiles:
    """Image files under ``root``.

    Attributes
    ----------
    paths : relative to ``root`` (or absolute), with forward slashes
    stamps : one per path; it changes whenever the file is written or replaced
    """

    root: Path
    paths: list[str]
    stamps: list[str]

    def __len__(self) -> int:
        return len(self.paths)

    def take(self, rows: Iterable[int]) -> "ImageFiles":
        rows = list(rows)
        return ImageFiles(
            self.root, [self.paths[i] for i in rows], [self.stamps[i] for i in rows]
        )

    def digest(self) -> str:
        text = "\0".join([str(self.root), *self.paths, *self.stamps])
        return hashlib.sha256(os.fsencode(text)).hexdigest()[:20]


def is_hidden(name: str) -> bool:
    return name.startswith(".") or bool(SYSTEM_FOLDERS.fullmatch(name))


def may_be_readable(path: str) -> bool:
    """Tell a scan's images from what it lists only so that it is reported as skipped."""
    return not path.endswith("/") and suffix_of(path) not in UNREAD_SUFFIXES


def stamp_files(root: Path, paths: list[str]) -> ImageFiles:
    """Record the present state of the named files. A missing one is skipped later."""
    root = root.resolve()
    prefix = f"{root}/"
    stamps = [_stamp(p if os.path.isabs(p) else prefix + p) for p in paths]  # noqa: PTH117
    return ImageFiles(root, paths, stamps)


def find_images(root: Path) -> ImageFiles:
    """List every image under a folder, in sorted order, following links.

    Images of kinds that crow does not read are listed too, and so is each subfolder that
    cannot be read, with a final slash. Decoding skips them, and gives the reason.
    """
    return scan(root)[0]


def scan(root: Path) -> tuple[ImageFiles, list[str]]:
    """Return what `find_images` does, and the paths of all visible subfolders."""
    if not root.is_dir():
        fault = "is not a folder" if root.exists() else "does not exist"
        raise CrowError(f"{root} {fault}")
    folders: list[str] = []
    paths = sorted(_walk(str(root), "", frozenset(), folders))
    return stamp_files(root, paths), folders


def _walk(
    folder: str, prefix: str, ancestors: frozenset[str], folders: list[str]
) -> Iterator[str]:
    real = Path(os.path.realpath(folder))
    if str(real) in ancestors:  # A link back to a folder above.
        return
    try:
        entries = [entry for entry in os.scandir(folder) if entry.name[0] != "."]
    except OSError as error:
        if not prefix:
            raise CrowError(
                f"cannot read the folder {folder}: {error.strerror}"
            ) from error
        yield prefix
        return
    if PHOTO_LIBRARY.fullmatch(real.name):
        entries = [entry for entry in entries if entry.name.lower() in ORIGINALS]
    for entry in entries:
        path = prefix + entry.name
        if not _is_folder(entry):
            if names_an_image(entry.name) or _starts_like_an_image(entry):
                yield path
        elif not is_hidden(entry.name):
            folders.append(path)
            yield from _walk(entry.path, f"{path}/", ancestors | {str(real)}, folders)


def _starts_like_an_image(entry: os.DirEntry[str]) -> bool:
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


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link that leads to itself, or to a place that we may not see.
        return False


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)  # noqa: PTH116 (Path objects would triple the time.)
    except (OSError, ValueError):  # A typed path may hold a zero byte.
        return "missing"
    # The change time catches a replacement that keeps both size and modification time.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def require_images(files: ImageFiles) -> ImageFiles:
    if not files:
        raise CrowError(
            f"{files.root} holds no images. crow looks in all its subfolders for JPEG, "
            "PNG, WebP, TIFF, HEIC and other image files, except hidden ones."
        )
    return files


def without_folders(files: ImageFiles, folders: Sequence[Path]) -> ImageFiles:
    """Drop what lies in any of the folders that is strictly inside the files' root."""
    inner = [f.resolve() for f in folders if files.root in f.resolve().parents]
    prefixes = tuple(f"{f.relative_to(files.root).as_posix()}/" for f in inner)
    paths = enumerate(files.paths)
    return files.take(row for row, path in paths if not path.startswith(prefixes))
