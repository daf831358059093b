"""Find image files, and notice when they change."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from crowlib.core.errors import CrowError

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff"),
    *(".bmp", ".gif", ".heic", ".heif", ".avif", ".ppm", ".pgm"),
)
# Folders that archivers and drives add, holding copies, thumbnails or deleted files.
SYSTEM_FOLDERS = (
    *("__MACOSX", "@eaDir", "#recycle", "$RECYCLE.BIN"),
    *("System Volume Information", "lost+found"),
)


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
    return name.startswith(".") or name in SYSTEM_FOLDERS


def stamp_files(root: Path, paths: list[str]) -> ImageFiles:
    """Record the present state of the named files. A missing one is skipped later."""
    root = root.resolve()
    prefix = f"{root}/"
    stamps = [_stamp(p if os.path.isabs(p) else prefix + p) for p in paths]  # noqa: PTH117
    return ImageFiles(root, paths, stamps)


def find_images(root: Path) -> ImageFiles:
    """List every image under a folder, in sorted order, following links."""
    if not root.is_dir():
        fault = "is not a folder" if root.exists() else "does not exist"
        raise CrowError(f"{root} {fault}")
    return stamp_files(root, sorted(_walk(str(root), "", frozenset())))


def _walk(folder: str, prefix: str, ancestors: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in ancestors:  # A link back to a folder above.
        return
    try:
        entries = [entry for entry in os.scandir(folder) if not is_hidden(entry.name)]
    except OSError as error:
        raise CrowError(f"cannot read the folder {folder}: {error.strerror}") from error
    for entry in entries:
        if _is_folder(entry):
            yield from _walk(entry.path, f"{prefix}{entry.name}/", ancestors | {real})
        elif entry.name.lower().endswith(IMAGE_SUFFIXES):
            yield prefix + entry.name


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link that leads to itself, or to a place that we may not see.
        return False


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)  # noqa: PTH116 (Path objects would triple the time.)
    except OSError:
        return "missing"
    # The change time catches a replacement that keeps both size and modification time.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def require_images(files: ImageFiles) -> ImageFiles:
    if not files:
        raise CrowError(
            f"{files.root} holds no images. crow looks in all its subfolders for JPEG, "
            "PNG, WebP, TIFF, BMP, GIF, HEIC and AVIF files, except hidden ones."
        )
    return files


def without_folders(files: ImageFiles, folders: Sequence[Path]) -> ImageFiles:
    """Drop what lies in any of the folders that is strictly inside the files' root."""
    inner = [f.resolve() for f in folders if files.root in f.resolve().parents]
    prefixes = tuple(f"{f.relative_to(files.root).as_posix()}/" for f in inner)
    paths = enumerate(files.paths)
    return files.take(row for row, path in paths if not path.startswith(prefixes))
