"""One drawing, and the means to save it as cameras, editors and instruments do."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
from PIL import Image, ImageDraw

from crowlib.data.images import load_image


def drawing(background="white", mode="RGB"):
    image = Image.new(mode, (96, 64), background)
    pen = ImageDraw.Draw(image)
    pen.rectangle((8, 8, 39, 39), fill=(200, 30, 30))
    pen.rectangle((56, 24, 87, 55), fill=(30, 60, 200))
    pen.rectangle((0, 56, 47, 59), fill="black")
    return image


RGB = np.asarray(drawing())
GREY = np.asarray(drawing().convert("L"))


def ranging(black, white, dtype, picture=GREY):
    values = black + picture / 255 * (white - black)
    return (values if np.dtype(dtype).kind == "f" else values.round()).astype(dtype)


def write_frames(folder, level, scenes, size=(48, 64), dtype="u2"):
    """Thermal frames from ``level`` to 500 above it. A scene is the same at any level."""
    folder.mkdir(parents=True, exist_ok=True)
    for scene in scenes:
        patches = np.random.default_rng(scene).integers(0, 501, (8, 8))
        patches[0, :2] = 0, 500
        values = level + np.kron(patches, np.ones((size[0] // 8, size[1] // 8)))
        suffix = "png" if dtype == "u2" else "tif"
        Image.fromarray(values.astype(dtype)).save(folder / f"{scene}.{suffix}")
    return folder


def difference(path, expected, min_side=None):
    """The mean difference in levels between a decoded file and an image or an array."""
    if isinstance(expected, np.ndarray):
        expected = Image.fromarray(expected)
    image = load_image(path, min_side)
    assert (image.mode, image.size) == ("RGB", expected.size)
    return np.abs(np.asarray(image, float) - np.asarray(expected.convert("RGB"))).mean()


def encoded(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def with_chunk(png, name, content, checksum=None):
    """Insert a chunk after a PNG file's header."""
    checksum = zlib.crc32(name + content) if checksum is None else checksum
    chunk = struct.pack(">I4s", len(content), name) + content + checksum.to_bytes(4)
    return png[:33] + chunk + png[33:]


def in_wide_gamut():
    """The drawing in ProPhoto RGB, and that profile."""
    profile = imagecodecs.cms_profile(
        "rgb",
        whitepoint=(0.3457, 0.3585, 1),
        primaries=(0.7347, 0.2653, 1, 0.1596, 0.8404, 1, 0.0366, 0.0001, 1),
        gamma=1.8,
    )
    values = imagecodecs.cms_transform(
        RGB, imagecodecs.cms_profile("srgb"), profile, colorspace="rgb"
    )
    return Image.fromarray(values), profile
