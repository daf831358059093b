"""The formats besides JPEG, PNG and TIFF, most of which Pillow decodes."""

import warnings
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, ImageFile, ImageSequence, UnidentifiedImageError
from pillow_heif import register_heif_opener

from crowlib.data.decoding.frames import (
    MAX_PIXELS,
    Frames,
    UnreadableImage,
    decoding,
    described_by,
    exif_orientation,
    upright,
)
from crowlib.data.decoding.levels import from_samples
from crowlib.data.formats import suffix_of

# Pillow is always told which decoders to try, because some start outside programs.
# These formats have no signature to speak of, and go by their extension.
UNSIGNED = {".tga": "TGA", ".pcx": "PCX", ".ico": "ICO", ".dib": "DIB"}
ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")

Image.init()
register_heif_opener()
# Pillow warns below our own limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def frames(path: Path, kind: str | None) -> Frames:
    if kind == "JXL":
        yield from_samples(imagecodecs.jpegxl_decode(path.read_bytes(), index=0))
        return
    if not (kind := kind or UNSIGNED.get(suffix_of(path.name))):
        raise UnreadableImage("not an image in a known format")
    with _open(path, kind) as image:
        if (deep := _deep_colour(path, image)) is not None:
            yield described_by(image, from_samples(deep))
        else:
            yield from pillow_frames(image)


def pillow_frames(image: Image.Image) -> Frames:
    for frame in ImageSequence.Iterator(image) if image.format in ANIMATED else [image]:
        with decoding(frame.width * frame.height):
            frame.load()
        if frame.mode.startswith(("I", "F")):
            yield described_by(frame, from_samples(np.asarray(frame)))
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
