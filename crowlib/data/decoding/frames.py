"""What all decoders share. Each yields a file's frames as upright 8-bit images.

A frame may still have a palette, transparency, CMYK inks or a colour profile.
"""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, Self

import numpy as np
from PIL import ExifTags, Image

from crowlib.core.errors import CrowError

Frames = Generator[Image.Image, None, None]

MAX_PIXELS = 120_000_000
WORKING_BYTES_PER_PIXEL = 12  # More than any of the decoders takes for itself.
# How to undo each EXIF and TIFF orientation.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Header(NamedTuple):
    """What a file says of itself, before any pixel is decoded.

    ``n_bytes`` is the most that pictures of its size can take up in its format.
    """

    n_bytes: int
    may_be_deep: bool


class UnreadableImage(CrowError):
    """The message is the reason for skipping the file."""

    @classmethod
    def of_kind(cls, kind: str) -> Self:
        return cls(f"{kind}, which crow does not read; save it as JPEG, PNG or TIFF")

    @classmethod
    def too_large(cls, limit: int = MAX_PIXELS) -> Self:
        return cls(f"larger than the limit of {limit:,} pixels")


@contextmanager
def decoding(n_pixels: int, limit: int = MAX_PIXELS) -> Iterator[None]:
    """Refuse too large a picture, and tell a lack of memory from a damaged file.

    Several decoders report both alike. So after a failure, the memory is asked for
    again, which raises `MemoryError` if that was the cause.
    """
    if n_pixels > limit:
        raise UnreadableImage.too_large(limit)
    try:
        yield
    except UnreadableImage:
        raise
    except Exception:
        np.empty(n_pixels * WORKING_BYTES_PER_PIXEL, np.uint8)  # Reserved, never used.
        raise


def exif_orientation(image: Image.Image) -> int:
    with suppress(Exception):  # Viewers show a picture whose EXIF is broken.
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    return 1


def upright(image: Image.Image, orientation: int) -> Image.Image:
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def described_by(header: Image.Image, pixels: Image.Image) -> Image.Image:
    """Give another library's pixels the profile and orientation that Pillow read."""
    pixels.info["icc_profile"] = header.info.get("icc_profile")
    return upright(pixels, exif_orientation(header))


def is_plain(image: Image.Image) -> bool:
    """Tell whether every pixel has the same colour."""
    return image.getcolors(1) is not None
