"""Find image files, and notice when they change."""

import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from unicodedata import normalize

from crowlib.core.errors import CrowError, listing
from crowlib.core.wording import counted
from crowlib.data.formats import UNREAD_SUFFIXES, suffix_of
from crowlib.data.walking import walk

MISSING = "missing"


@dataclass(frozen=True)
class ImageFiles:
    """Image files under ``root``.

    Attributes
    ----------
    paths : relative to ``root`` (or absolute), with forward slashes
    stamps : one per path; it changes whenever the file is written or replaced
    ignored : each folder of images that a scan passed over, with a final slash, and why
    others : the files that a scan passed over because they are no images
    """

    root: Path
    paths: list[str]
    stamps: list[str]
    ignored: dict[str, str] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.paths)

    def take(self, rows: Iterable[int]) -> "ImageFiles":
        rows = list(rows)
        paths, stamps = [self.paths[i] for i in rows], [self.stamps[i] for i in rows]
        return replace(self, paths=paths, stamps=stamps)

    def digest(self) -> str:
        text = "\0".join([str(self.root), *self.paths, *self.stamps])
        return hashlib.sha256(os.fsencode(text)).hexdigest()[:20]


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (pathlib raises for a name that is too long.)


def may_be_readable(path: str) -> bool:
    """Tell a scan's images from what it lists only so that it is reported as skipped."""
    return not path.endswith("/") and suffix_of(path) not in UNREAD_SUFFIXES


def stamp_files(root: Path, paths: list[str]) -> ImageFiles:
    """Record the present state of the named files. A missing one is skipped later."""
    root = root.resolve()
    prefix = f"{root}/"
    stamps = [stamp_of(p if os.path.isabs(p) else prefix + p) for p in paths]  # noqa: PTH117
    return ImageFiles(root, paths, stamps)


def find_images(root: Path) -> ImageFiles:
    """List every image under a folder, in sorted order, following links.

    Images of kinds that crow does not read are listed too, and so is each subfolder that
    cannot be read, with a final slash. Decoding skips them, and gives the reason.
    """
    return scan(root)[0]


def scan(root: Path, leave_out: Collection[Path] = ()) -> tuple[ImageFiles, list[str]]:
    """Return what `find_images` does, and the subfolders. It enters no ``leave_out``."""
    if not root.is_dir():
        fault = "is not a folder" if root.exists() else "does not exist"
        raise CrowError(f"{root} {fault}")
    tree = walk(root, leave_out)
    files = stamp_files(root, sorted(tree.images))
    ignored = dict(sorted(tree.ignored.items()))
    return replace(files, ignored=ignored, others=tree.others), tree.folders


def stamp_of(path: Path | str) -> str:
    """Return a text that changes whenever the file does, or `MISSING`."""
    try:
        status = os.stat(path)  # noqa: PTH116 (Path objects would triple the time.)
    except (OSError, ValueError):  # A typed path may hold a zero byte.
        return MISSING
    # The change time catches a replacement that keeps both size and modification time.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def require_images(files: ImageFiles) -> ImageFiles:
    if not files:
        raise CrowError(
            f"{files.root} holds no images. crow looks in all its subfolders for JPEG, "
            "PNG, WebP, TIFF, HEIC and other image files, except hidden ones. "
            f"{describe_ignored(files.ignored)}".strip()
        )
    return files


def describe_ignored(skipped: Mapping[str, str]) -> str:
    """Name the folders among skipped paths in a sentence, if there are any."""
    folders = [f"{path} ({why})" for path, why in skipped.items() if path.endswith("/")]
    if not folders:
        return ""
    return f"Ignored {counted(len(folders), 'folder')}: {listing(folders, 5)}."


def describe_others(paths: Collection[str]) -> str:
    """Count the files that are no images by their extensions, if there are any."""
    kinds = Counter(suffix_of(path) or "without an extension" for path in paths)
    counts = listing((f"{n:,} {kind}" for kind, n in kinds.most_common()), 5)
    return f"Ignored {counted(len(paths), 'file')} of other kinds: {counts}." * bool(
        paths
    )


def count_files(skipped: Iterable[str]) -> int:
    """Count the skipped paths that `describe_ignored` does not name."""
    return sum(not path.endswith("/") for path in skipped)


def without(files: ImageFiles, leave_out: Iterable[Path | str]) -> ImageFiles:
    """Drop the images whose real paths are among, or inside, the given files and folders.

    What stands for all the images was asked for, and stays: a folder that is the root or
    holds it, and single files that leave no other.
    """
    whole = {str(folder) for folder in (files.root, *files.root.parents)}
    if not (barred := set(_real_paths(Path(), leave_out)) - whole):
        return files

    @cache
    def is_inside(folder: str) -> bool:
        return any(str(p) in barred for p in (Path(folder), *Path(folder).parents))

    def outside(paths: Iterable[str]) -> dict[int, str]:
        places = enumerate(_real_paths(files.root, paths))
        return {i: real for i, real in places if not is_inside(os.path.split(real)[0])}

    rest, folders = outside(files.paths), [*files.ignored.items()]
    rows = [row for row, real in rest.items() if real not in barred] or list(rest)

    def kept(paths: Iterable[str]) -> list[int]:
        return [row for row, real in outside(paths).items() if real not in barred]

    ignored = dict(folders[row] for row in kept(files.ignored))
    others = [files.others[row] for row in kept(files.others)]
    return replace(files.take(rows), ignored=ignored, others=others)


def example_places(
    root: Path, examples: Iterable[str], classes: Collection[str]
) -> set[Path]:
    """Widen a sample of a source's images to the class folders that they lie in, if any."""
    names = set(classes)
    return {
        root
        / next(
            (p for p in Path(path).parents if normalize("NFC", p.name) in names), path
        )
        for path in examples
    }


def _real_paths(root: Path, paths: Iterable[Path | str]) -> Iterator[str]:
    """Do what `os.path.realpath` does, but follow the way to each folder only once."""
    real_folder = cache(lambda folder: os.path.realpath(root / folder).rstrip(os.sep))
    for folder, name in map(os.path.split, paths):
        path = f"{real_folder(folder)}{os.sep}{name}"
        unsettled = name in ("", ".", "..") or os.path.islink(path)  # noqa: PTH114
        yield os.path.realpath(path) if unsettled else path
