"""Decode an image file to the upright RGB picture that it holds."""

import errno
import os
from contextlib import closing
from itertools import islice
from pathlib import Path

from PIL import Image

from crowlib.core.memory import lacks_memory
from crowlib.data.decoding import jpeg, others, png, tiff
from crowlib.data.decoding.colour import in_srgb
from crowlib.data.decoding.frames import Frames, UnreadableImage, is_plain
from crowlib.data.decoding.opacity import flattened, is_clear
from crowlib.data.formats import SIGNATURE_BYTES, UNREAD_SUFFIXES, format_of, suffix_of

__all__ = ["UnreadableImage", "load_image"]

MAX_FRAMES = 50  # How far to look for a frame or a page that is not empty.


def load_image(path: Path, min_side: int | None = None) -> Image.Image:
    """Decode a file, or raise `UnreadableImage`.

    With ``min_side``, a large picture may come at a reduced scale whose sides are at
    least that long. That is much faster, and changes the pixels slightly.

    A lack of memory is no fault of the file's, and raises `MemoryError`.
    """
    try:
        with closing(_frames(path, min_side)) as frames:
            return _first_picture(frames, min_side)
    except UnreadableImage:
        raise
    except Exception as error:  # Decoders raise many kinds on damaged files.
        if lacks_memory(error):
            raise MemoryError(f"while decoding {path}") from error
        if isinstance(error, ImportError):
            raise
        number = error.errno if isinstance(error, OSError) else None
        if number in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG):
            raise UnreadableImage("file not found") from error
        if number and number != errno.EINVAL:  # That is a seek to a damaged offset.
            raise UnreadableImage(f"cannot be read: {os.strerror(number)}") from error
        raise UnreadableImage(f"cannot be decoded: {error}") from error


def _frames(path: Path, min_side: int | None) -> Frames:
    """Choose a decoder by the file's content, since extensions are often wrong."""
    if path.is_dir():
        try:
            os.scandir(path).close()  # A scan lists a folder only if this fails.
        except OSError as error:
            raise UnreadableImage(
                f"the folder cannot be read: {error.strerror}"
            ) from error
        raise UnreadableImage("a folder, not a file")
    if not path.is_file():
        raise UnreadableImage("file not found")
    with path.open("rb") as file:
        if not (start := file.read(SIGNATURE_BYTES)):
            raise UnreadableImage("empty file")
    kind, unread = format_of(start), UNREAD_SUFFIXES.get(suffix_of(path.name))
    if kind == "DICOM":
        unread = UNREAD_SUFFIXES[".dcm"]
    if unread:  # Most RAW files are TIFF files whose only readable page is a preview.
        raise UnreadableImage.of_kind(unread)
    if kind == "JPEG":
        return jpeg.frames(path, min_side)
    if kind == "TIFF":
        return tiff.frames(path)
    return png.frames(path) if kind == "PNG" else others.frames(path, kind)


def _first_picture(frames: Frames, min_side: int | None) -> Image.Image:
    """Take the first frame that shows something, or else the first that has a colour."""
    plain = hidden = None
    for frame in islice(frames, MAX_FRAMES):
        picture = flattened(in_srgb(frame, min_side))
        if is_clear(frame):
            hidden = hidden or (None if is_plain(picture) else picture)
        elif is_plain(picture):
            plain = plain or picture
        else:
            return picture
    if best := plain or hidden:
        return best
    raise UnreadableImage(
        "holds no picture: every pixel is transparent or has no value"
    )
