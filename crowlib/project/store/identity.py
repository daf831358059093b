"""Tell which of a project's pictures a file holds: by its bytes, or else by its pixels."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crowlib.core.arrays import Floats, Ints
from crowlib.core.checksums import checksum
from crowlib.data.exif import taken_at
from crowlib.data.files import MISSING, ImageFiles, stamp_files, stamp_of
from crowlib.data.images import content_digests, pixel_digests
from crowlib.project.store.changes import Change
from crowlib.project.store.locations import locate
from crowlib.project.store.state import Tables
from crowlib.project.store.tables import Images, Texts


class Identity(NamedTuple):
    """The columns of `Images` that have these names."""

    digest: str
    pixels: str = ""
    stamp: str = ""
    taken: str = ""


def identify(files: ImageFiles, given: Floats | None, state: Tables) -> list[Identity]:
    """Give a picture that the project knows its digest there, however it is saved now."""
    if given is None:
        digests = content_digests(files.root, files.paths)
    else:
        files = stamp_files(files.root, files.paths)
        digests = [checksum(row.tobytes()) for row in given]
    old, absent = state.images, state.absent_answers
    same = old.take(rows_with(old.digest, digests))
    pixels_of = dict(zip(absent.digest, absent.pixels, strict=True))
    pixels_of |= zip(same.digest, same.pixels, strict=True)
    # Features that were given say nothing of what the file holds.
    unknown = {
        path: files.root / path
        for path, digest, stamp in zip(files.paths, digests, files.stamps, strict=True)
        if stamp != MISSING and (given is not None or not pixels_of.get(digest))
    }
    decoded = dict(zip(unknown, pixel_digests([*unknown.values()]), strict=True))
    shown = {*decoded.values(), *pixels_of.values()} - {""}
    same = old.take(rows_with(old.pixels, shown))
    by_pixels = dict(zip(absent.pixels, absent.digest, strict=True))
    by_pixels |= zip(same.pixels, same.digest, strict=True)
    by_name = dict(
        zip(zip(same.pixels, same.file, strict=True), same.digest, strict=True)
    )

    def lasting(path: str, digest: str, pixels: str) -> str:
        if not pixels:
            return digest
        if (pixels, path) in by_name:
            return by_name[pixels, path]
        if pixels_of.get(digest) in ("", pixels):
            return digest
        return by_pixels.get(pixels, pixels if digest in pixels_of else digest)

    found = []
    for path, digest, stamp in zip(files.paths, digests, files.stamps, strict=True):
        pixels = decoded.get(path) or pixels_of.get(digest, "")
        taken = taken_at(files.root / path) if pixels and stamp != MISSING else ""
        found.append(Identity(lasting(path, digest, pixels), pixels, stamp, taken))
    return found


def rows_with(column: Texts, values: Iterable[str]) -> Ints:
    """Find the rows that hold any of some values, without indexing the whole column."""
    if not (len(column) and (wanted := set(values))):
        return np.zeros(0, np.int64)
    return np.flatnonzero(
        np.fromiter(map(wanted.__contains__, column), bool, len(column))
    )


def replaced(
    images: Images, rows: Sequence[int], files: Sequence[Path]
) -> dict[int, str]:
    """Of some images, find those whose files now hold another picture, and its pixels."""
    doubted = {
        row: file
        for row, file in zip(rows, files, strict=True)
        if stamp_of(file) not in (images.stamp[row], MISSING)
        and (images.pixels[row] or not _was_given(images, row))
        # Whoever reads a file that cannot be read will give the reason.
        and _digest(file) not in (images.digest[row], "")
    }
    now = zip(doubted, pixel_digests([*doubted.values()]), strict=True)
    return {
        row: pixels for row, pixels in now if not pixels or pixels != images.pixels[row]
    }


def true_files(
    state: Tables, project: Path, moved_to: Path | None = None
) -> list[Path | None]:
    """Do as `locate`, but follow files that have traded names, and give None if lost.

    Lost means that the file holds another picture, and no other holds the image's own.
    """
    files = locate(state, project, moved_to)
    others = replaced(state.images, range(len(files)), files)
    holder = {pixels: files[row] for row, pixels in others.items() if pixels}
    return [
        holder.get(state.images.pixels[row]) if row in others else file
        for row, file in enumerate(files)
    ]


def note_pixels(state: Tables, project: Path) -> Change:
    """Record the pixels and times of the images that an earlier release stored."""
    images, unknown = state.images, np.flatnonzero(state.images.pixels == "")
    files = dict(
        zip(unknown.tolist(), locate(state, project, rows=unknown), strict=True)
    )
    stamps = {row: stamp_of(file) for row, file in files.items()}
    rows = [
        row
        for row, stamp in stamps.items()
        if stamp != MISSING
        and (_was_given(images, row) or _digest(files[row]) == images.digest[row])
    ]
    pixels = pixel_digests([files[row] for row in rows])
    found = {row: digest for row, digest in zip(rows, pixels, strict=True) if digest}
    return Change().set(
        "images",
        [*found],
        pixels=[*found.values()],
        stamp=[stamps[row] for row in found],
        taken=[taken_at(files[row]) for row in found],
    )


def _was_given(images: Images, row: int) -> bool:
    """Tell whether an image's digest is not that of a file."""
    return images.digest[row] in ("", images.features[row])


def _digest(file: Path) -> str:
    return content_digests(file.parent, [file.name])[0]
