"""Decode an image file to the upright RGB picture that a viewer shows."""

import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from crowlib.core.errors import CrowError

MAX_PIXELS = 120_000_000
# Named, because some of Pillow's other decoders start outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "HEIF", "AVIF", "PPM")

Image.init()
register_heif_opener()
_FORMATS = [name for name in FORMATS if name in Image.OPEN]  # Builds of Pillow differ.
# Pillow warns below our own limit, which `load_image` enforces.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnreadableImage(CrowError):
    """The message is the reason for skipping the file."""


def load_image(path: Path, min_side: int | None = None) -> Image.Image:
    """Decode a file, or raise `UnreadableImage`.

    With ``min_side``, a JPEG may be decoded at a reduced scale whose sides are at
    least that long. That is much faster, and changes the pixels slightly.
    """
    too_large = f"larger than the limit of {MAX_PIXELS:,} pixels"
    try:
        if not path.is_file():
            raise UnreadableImage("file not found")
        if path.stat().st_size == 0:
            raise UnreadableImage("empty file")
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise UnreadableImage(too_large)
            if min_side:
                image.draft(None, (min_side, min_side))
            image.load()
            with suppress(Exception):  # Viewers show a picture whose EXIF is broken.
                ImageOps.exif_transpose(image, in_place=True)
            return _on_white(image)
    except UnreadableImage:
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableImage(too_large) from error
    except UnidentifiedImageError as error:
        raise UnreadableImage("not an image in a known format") from error
    except Exception as error:  # Decoders raise many kinds on damaged files.
        raise UnreadableImage(f"cannot be decoded: {error}") from error


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    if not image.has_transparency_data:
        return image.convert("RGB")
    white = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Rescale deep grey, which a plain conversion would clip."""
    values = np.nan_to_num(np.asarray(image, np.float32))
    if image.mode.startswith("I;16"):
        white = 65535.0
    else:  # 32-bit files do not say which range they use.
        brightest = float(values.max())
        white = next((top for top in (1, 255, 65535) if brightest <= top), brightest)
    if "transparency" in image.info:  # One grey level stands for the background.
        values = np.where(values == image.info["transparency"], white, values)
    return Image.fromarray((values.clip(0) * (255 / white)).round().astype(np.uint8))
