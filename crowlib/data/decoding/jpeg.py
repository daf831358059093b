"""JPEG files, decoded so that missing data is noticed.

Pillow fills what is missing with grey and says nothing. simplejpeg has the same
decoder, libjpeg-turbo, and passes on its warnings.
"""

import io
from pathlib import Path

import imagecodecs
import simplejpeg
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from crowlib.data.decoding.frames import (
    MAX_PIXELS,
    Frames,
    UnreadableImage,
    decoding,
    described_by,
)
from crowlib.data.decoding.levels import from_samples

# A JPEG can be decoded at a reduced scale, so it may be larger than other images.
MAX_JPEG_PIXELS = 4 * MAX_PIXELS
END_MARKER = b"\xff\xd9"
# libjpeg's warnings that mean lost pixels. Its others are about harmless oddities.
LOSSES = ("premature end", "bad huffman code", "bad arithmetic code", "instead of rst")
INCOMPLETE = "cannot be decoded: part of the JPEG data is missing or corrupt"
# For each of Pillow's modes, what to ask of simplejpeg, and what Pillow calls that.
LAYOUTS = {"L": ("GRAY", "L"), "RGB": ("RGBX", "RGBX"), "CMYK": ("CMYK", "CMYK;I")}
FILLING = {"L": 128, "RGB": (128, 128, 128), "CMYK": (127, 127, 127, 127)}


def frames(path: Path, min_side: int | None) -> Frames:
    data = path.read_bytes()
    if data.endswith(bytes(64)):  # A download that stopped in a file of its full size.
        data = data.rstrip(b"\0")
    data += END_MARKER  # Some cameras leave it out, and a second one does no harm.
    try:
        header = JpegImageFile(io.BytesIO(data))
    except SyntaxError as error:
        if "12-bit" not in str(error):
            raise
        yield _twelve_bit(data)
        return
    n_pixels = header.width * header.height
    with decoding(n_pixels, MAX_JPEG_PIXELS):
        side = min_side or min(header.size)
        if n_pixels > MAX_PIXELS:
            side = min(side, min(header.size) // 2)
        header.draft(None, (side, side))
        pixels = _checked_pixels(data, header)
    yield described_by(header, pixels)


def _checked_pixels(data: bytes, header: JpegImageFile) -> Image.Image:
    space, layout = LAYOUTS[header.mode]
    width, height = header.size if header.decoderconfig[:1] > (1,) else (0, 0)
    try:
        values = simplejpeg.decode_jpeg(data, space, min_width=width, min_height=height)
    except ValueError as error:
        if any(loss in str(error).lower() for loss in LOSSES):
            raise UnreadableImage(INCOMPLETE) from error
    else:
        pixels = Image.new(header.mode, values.shape[1::-1], None)  # Not cleared first.
        pixels.frombytes(values, "raw", layout)
        return pixels
    # An oddity stopped the strict decoder early, so only the grey filling can tell.
    header.load()
    if header.getpixel((header.width - 1, header.height - 1)) == FILLING[header.mode]:
        raise UnreadableImage(INCOMPLETE)
    return header


def _twelve_bit(data: bytes) -> Image.Image:
    height, width, *_ = simplejpeg.decode_jpeg_header(data)
    with decoding(height * width):
        values = imagecodecs.jpeg8_decode(data)
    if (values[-1, -1] == 2048).all():  # The grey filling, at this depth.
        raise UnreadableImage(INCOMPLETE)
    return from_samples(values, bits=12)
