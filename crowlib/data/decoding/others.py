"""The formats besides JPEG, PNG and TIFF, most of which Pillow decodes."""

import re
import warnings
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, ImageFile, ImageSequence, UnidentifiedImageError
from pillow_heif import register_heif_opener

from crowlib.data.decoding.frames import (
    MAX_PIXELS,
    Frames,
    Header,
    UnreadableImage,
    decoding,
    described_by,
    exif_orientation,
    upright,
)
from crowlib.data.decoding.levels import from_samples
from crowlib.data.decoding.scales import Scales

# Pillow is always told which decoders to try, because some start outside programs.
# These formats have no signature to speak of, and go by their extension.
UNSIGNED = {".tga": "TGA", ".pcx": "PCX", ".ico": "ICO", ".dib": "DIB"}
ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")

Image.init()
register_heif_opener()
# Pillow warns below our own limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_header(path: Path, kind: str) -> Header:
    if kind in ("WEBP", "HEIF"):  # Their decoders read a whole file to tell its size.
        return Header(0, False)
    if kind == "JXL":
        with path.open("rb") as file:
            n_pixels = _jxl_pixels(file.read(2**24))
        with decoding(n_pixels):
            return Header(8 * n_pixels, True)
    with _open(path, kind) as image:
        per_pixel = {"PSD": 256, "PPM": 18}.get(kind, 8)  # Layers; numbers as text.
        is_deep = kind == "JPEG2000" or (kind == "PPM" and image.tile[0][0] != "raw")
        is_deep |= image.mode.startswith(("I", "F"))
        return Header(per_pixel * image.width * image.height, is_deep)


def frames(path: Path, kind: str, scales: Scales | None) -> Frames:
    if kind == "JXL":
        data = path.read_bytes()
        with decoding(_jxl_pixels(data)):
            values = imagecodecs.jpegxl_decode(data, index=0)
        yield from_samples(values, scales=scales)
        return
    with _open(path, kind) as image:
        if (deep := _deep_colour(path, image)) is not None:
            yield described_by(image, from_samples(deep, scales=scales))
        else:
            yield from pillow_frames(image, scales)


def pillow_frames(image: Image.Image, scales: Scales | None) -> Frames:
    for frame in ImageSequence.Iterator(image) if image.format in ANIMATED else [image]:
        with decoding(frame.width * frame.height):
            frame.load()
        if frame.mode.startswith(("I", "F")):
            widened = "uint16" if (frame.format, frame.mode) == ("PPM", "I") else None
            levels = from_samples(np.asarray(frame), scales=scales, stored_as=widened)
            yield described_by(frame, levels)
        else:  # A copy, since the next frame is drawn over this one.
            yield upright(frame.copy(), exif_orientation(frame))


def _open(path: Path, kind: str) -> ImageFile.ImageFile:
    names = ("AVIF", "HEIF") if kind == "HEIF" else (kind,)
    # libwebp takes its memory before it tells the size.
    with decoding(MAX_PIXELS // 4 if kind == "WEBP" else 0):
        try:
            return Image.open(path, formats=[n for n in names if n in Image.OPEN])
        except Image.DecompressionBombError as error:
            raise UnreadableImage.too_large() from error
        except UnidentifiedImageError as error:
            raise UnreadableImage(
                f"cannot be decoded: a damaged or unusual {kind} file"
            ) from error


def _jxl_pixels(data: bytes) -> int:
    """Read the size from a JPEG XL header, which imagecodecs does not offer."""
    if not (stream := re.search(rb"(^|jxlc|jxlp....)\xff\x0a", data, re.DOTALL)):
        raise UnreadableImage("cannot be decoded: the JPEG XL file is truncated")
    start = stream.end()
    bits = int.from_bytes(data[start : start + 9], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 2**count)
        return value

    def side() -> int:
        return 8 * (take(5) + 1) if is_small else take((9, 13, 18, 30)[take(2)]) + 1

    is_small = take(1)
    height, ratio = side(), (0, 1, 1.2, 4 / 3, 1.5, 16 / 9, 1.25, 2)[take(3)]
    return height * (int(height * ratio) or side())


def _deep_colour(path: Path, image: ImageFile.ImageFile) -> np.ndarray | None:
    """Read the samples of a file that Pillow would cut to 8 bits, or else nothing."""
    with decoding(image.width * image.height):
        if image.format == "JPEG2000" and image.mode not in ("CMYK", "P", "PA"):
            return imagecodecs.jpeg2k_decode(path.read_bytes(), planar=False)
        if image.format == "PPM" and image.tile[0][3] == ("RGB", 65535):
            name, _, offset, _ = image.tile[0]
            if name == "ppm":
                shape = image.height, image.width, 3
                values = np.fromfile(path, ">u2", np.prod(shape), offset=offset)
                return values.reshape(shape)
    return None
