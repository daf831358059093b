"""JPEG files, decoded so that missing data is noticed.

Pillow fills what is missing with grey and says nothing. simplejpeg has the same
decoder, libjpeg-turbo, and passes on its warnings.
"""

import io
import re
from pathlib import Path

import imagecodecs
import simplejpeg
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from crowlib.data.decoding.frames import (
    MAX_PIXELS,
    Frames,
    Header,
    UnreadableImage,
    decoding,
    described_by,
)
from crowlib.data.decoding.levels import from_samples
from crowlib.data.decoding.scales import Scales

# A JPEG can be decoded at a reduced scale, so it may be larger than other images.
MAX_JPEG_PIXELS = 4 * MAX_PIXELS
USUAL_HEADER_BYTES = 2**17
MAX_HEADER_BYTES = 2**25
# The start of a frame with such samples. A rare false match costs only a decoding.
TWELVE_BITS = re.compile(rb"\xff[\xc1-\xc3\xc9-\xcb]\0[\x0b\x11]\x0c")
SCAN_MARKER = b"\xff\xda"
END_MARKER = b"\xff\xd9"
# libjpeg's warnings that mean lost pixels. Its others are about harmless oddities.
LOSSES = ("premature end", "bad huffman code", "bad arithmetic code", "instead of rst")
INCOMPLETE = "cannot be decoded: part of the JPEG data is missing or corrupt"
# For each of Pillow's modes, what to ask of simplejpeg, and what Pillow calls that.
LAYOUTS = {"L": ("GRAY", "L"), "RGB": ("RGBX", "RGBX"), "CMYK": ("CMYK", "CMYK;I")}
FILLING = {"L": 128, "RGB": (128, 128, 128), "CMYK": (127, 127, 127, 127)}


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        start = file.read(USUAL_HEADER_BYTES)
        try:
            height, width, *_ = simplejpeg.decode_jpeg_header(start, strict=False)
        except ValueError:
            start += file.read(MAX_HEADER_BYTES)
            height, width, *_ = simplejpeg.decode_jpeg_header(start, strict=False)
    with decoding(height * width, MAX_JPEG_PIXELS):
        return Header(2 * height * width, bool(TWELVE_BITS.search(start)))


def frames(path: Path, min_side: int | None, scales: Scales | None) -> Frames:
    data = path.read_bytes()
    if SCAN_MARKER not in data:  # Pillow would look for it byte by byte.
        raise UnreadableImage(INCOMPLETE)
    if data.endswith(bytes(64)):  # A download that stopped in a file of its full size.
        data = data.rstrip(b"\0")
    data += END_MARKER  # Some cameras leave it out, and a second one does no harm.
    try:
        header = JpegImageFile(io.BytesIO(data))
    except SyntaxError as error:
        if "12-bit" not in str(error):
            raise
        yield _twelve_bit(data, scales)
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


def _twelve_bit(data: bytes, scales: Scales | None) -> Image.Image:
    height, width, *_ = simplejpeg.decode_jpeg_header(data)
    with decoding(height * width):
        values = imagecodecs.jpeg8_decode(data)
    if (values[-1, -1] == 2048).all():  # The grey filling, at this depth.
        raise UnreadableImage(INCOMPLETE)
    return from_samples(values, scales=scales, bits=12)
