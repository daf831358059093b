"""PNG files. Pillow keeps only the high byte of 16-bit colour, so libpng reads those."""

import io
import struct
import zlib
from pathlib import Path

import imagecodecs
from PIL import PngImagePlugin

from crowlib.data.decoding import others
from crowlib.data.decoding.frames import Frames, Header, decoding, described_by
from crowlib.data.decoding.levels import from_samples
from crowlib.data.decoding.scales import Scales

DEPTH_OFFSET = 24
# Pillow refuses a whole file for a colour profile or a comment of more than 1 MB.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, 32 * 2**20)


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        width, height, depth = struct.unpack(">16xIIB", file.read(DEPTH_OFFSET + 1))
    with decoding(width * height):
        return Header(width * height * max(depth, 8) // 2, depth == 16)


def frames(path: Path, scales: Scales | None) -> Frames:
    data = _without_broken_notes(path.read_bytes())
    image = PngImagePlugin.PngImageFile(io.BytesIO(data))
    if data[DEPTH_OFFSET] != 16:
        yield from others.pillow_frames(image, scales)
        return
    with decoding(image.width * image.height):
        values = imagecodecs.png_decode(data)
    yield described_by(image, from_samples(values, scales=scales))


def _without_broken_notes(data: bytes) -> bytes:
    """Drop the optional chunks whose checksums are wrong, as viewers do.

    A colour profile is kept, because it is compressed with a checksum of its own.
    """
    view, start = memoryview(data), 8
    parts: list[bytes | memoryview] = [view[:start]]
    while start + 12 <= len(data):
        length, name = struct.unpack_from(">I4s", data, start)
        end = start + 12 + length
        if end > len(data) or name == b"IEND" or not name.isalpha():
            break
        checksum = data[end - 4 : end]
        if name[:1].islower() and name not in (b"fcTL", b"fdAT"):
            checksum = zlib.crc32(view[start + 4 : end - 4]).to_bytes(4)
        if checksum == data[end - 4 : end] or name == b"iCCP":
            parts += [view[start : end - 4], checksum]
        start = end
    return b"".join([*parts, view[start:]])
