"""Augmented views of an image, for the methods that train on them.

A view's randomness is seeded by the picture itself. It is therefore the same on every
run and in every thread, and owes nothing to the file's path, which names its class.
"""

import math
import zlib
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import ImageEnhance, ImageOps
from PIL.Image import Image, Resampling, Transform

VIEWS = ("weak", "weak2", "strong")

CROP_AREA = (0.6, 1.0)
CROP_STRETCH = 4 / 3
JITTER = 0.2
CUTOUT = 16
GREY = (127, 127, 127)


def _affine(image: Image, *matrix: float) -> Image:
    return image.transform(
        image.size, Transform.AFFINE, matrix, Resampling.BILINEAR, fillcolor=GREY
    )


# RandAugment's operations (Cubuk et al. 2020), at a signed magnitude from -1 to 1.
OPERATIONS: list[Callable[[Image, float], Image]] = [
    lambda image, m: image,
    lambda image, m: ImageOps.autocontrast(image),
    lambda image, m: ImageOps.equalize(image),
    lambda image, m: ImageOps.posterize(image, 8 - round(4 * abs(m))),
    lambda image, m: ImageOps.solarize(image, round(256 * (1 - abs(m)))),
    lambda image, m: ImageEnhance.Brightness(image).enhance(1 + 0.9 * m),
    lambda image, m: ImageEnhance.Color(image).enhance(1 + 0.9 * m),
    lambda image, m: ImageEnhance.Contrast(image).enhance(1 + 0.9 * m),
    lambda image, m: ImageEnhance.Sharpness(image).enhance(1 + 0.9 * m),
    lambda image, m: image.rotate(30 * m, Resampling.BILINEAR, fillcolor=GREY),
    lambda image, m: _affine(image, 1, 0.3 * m, 0, 0, 1, 0),
    lambda image, m: _affine(image, 1, 0, 0, 0.3 * m, 1, 0),
    lambda image, m: _affine(image, 1, 0, 0.3 * m * image.width, 0, 1, 0),
    lambda image, m: _affine(image, 1, 0, 0, 0, 1, 0.3 * m * image.height),
]


def augment(image: Image, size: int, view: str) -> Image:
    """One of `VIEWS` of an RGB image, as a square of side ``size``."""
    rng = np.random.default_rng([zlib.crc32(image.tobytes()), VIEWS.index(view)])
    image = _random_crop(image, size, rng)
    if rng.random() < 0.5:
        image = ImageOps.mirror(image)
    if view == "strong":
        return _cut_out(_rand_augment(image, rng), rng)
    for enhancer in ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color:
        image = enhancer(image).enhance(1 + rng.uniform(-JITTER, JITTER))
    return image


def _random_crop(image: Image, size: int, rng: Generator) -> Image:
    """A nearly square part, whose area is a share of the largest square's."""
    side = min(image.size) * math.sqrt(rng.uniform(*CROP_AREA))
    stretch = CROP_STRETCH ** rng.uniform(-0.5, 0.5)
    width, height = min(side * stretch, image.width), min(side / stretch, image.height)
    left = rng.uniform(0, image.width - width)
    top = rng.uniform(0, image.height - height)
    box = left, top, left + width, top + height
    return image.resize((size, size), Resampling.BICUBIC, box)


def _rand_augment(image: Image, rng: Generator) -> Image:
    for index in rng.integers(len(OPERATIONS), size=2):
        if rng.random() < 0.5:
            image = OPERATIONS[index](image, rng.uniform(-1, 1))
    return image


def _cut_out(image: Image, rng: Generator) -> Image:
    left, top = (rng.integers(image.width, size=2) - CUTOUT // 2).tolist()
    image.paste(GREY, (left, top, left + CUTOUT, top + CUTOUT))
    return image
