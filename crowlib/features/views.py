"""Augmented views of an image, for the methods that train on them.

A view's randomness is seeded by the picture itself. It is therefore the same on every
run and in every thread, and owes nothing to the file's path, which names its class.
That is why this takes torchvision's operations but not its random transforms, which
all draw from one global generator.
"""

import math
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from PIL.Image import Image, Resampling
from torchvision.transforms import InterpolationMode, functional

from crowlib.features.recipe import VIEWS

Pair = tuple[float, float]

CROP_AREA = (0.6, 1.0)
CROP_STRETCH = 4 / 3
JITTER = 0.2
CUTOUT = 16
GREY = (127, 127, 127)


FILL: dict[str, Any] = {"interpolation": InterpolationMode.BILINEAR, "fill": [*GREY]}


def _affine(image: Image, shear: Pair = (0, 0), shift: Pair = (0, 0)) -> Image:
    """Shear about the top left corner, and shift by a share of the image's side."""
    angles = [math.degrees(math.atan(slope)) for slope in shear]
    pixels = [-share * image.width for share in shift]
    return functional.affine(image, 0, pixels, 1, angles, center=[0, 0], **FILL)


# RandAugment's operations (Cubuk et al. 2020), at a signed magnitude from -1 to 1.
OPERATIONS: list[Callable[[Image, float], Image]] = [
    lambda image, m: image,
    lambda image, m: functional.autocontrast(image),
    lambda image, m: functional.equalize(image),
    lambda image, m: functional.posterize(image, 8 - round(4 * abs(m))),
    lambda image, m: functional.solarize(image, round(256 * (1 - abs(m)))),
    lambda image, m: functional.adjust_brightness(image, 1 + 0.9 * m),
    lambda image, m: functional.adjust_saturation(image, 1 + 0.9 * m),
    lambda image, m: functional.adjust_contrast(image, 1 + 0.9 * m),
    lambda image, m: functional.adjust_sharpness(image, 1 + 0.9 * m),
    lambda image, m: functional.rotate(image, 30 * m, **FILL),
    lambda image, m: _affine(image, shear=(0.3 * m, 0)),
    lambda image, m: _affine(image, shear=(0, 0.3 * m)),
    lambda image, m: _affine(image, shift=(0.3 * m, 0)),
    lambda image, m: _affine(image, shift=(0, 0.3 * m)),
]
COLOUR_JITTER = (
    functional.adjust_brightness,
    functional.adjust_contrast,
    functional.adjust_saturation,
)


def augment(image: Image, size: int, view: str) -> Image:
    """Draw one of `VIEWS` of an RGB image, as a square of side ``size``."""
    rng = np.random.default_rng([zlib.crc32(image.tobytes()), VIEWS.index(view)])
    image = _random_crop(image, size, rng)
    if rng.random() < 0.5:
        image = functional.hflip(image)
    if view == "strong":
        return _cut_out(_rand_augment(image, rng), rng)
    for adjust in COLOUR_JITTER:
        image = adjust(image, 1 + rng.uniform(-JITTER, JITTER))
    return image


def _random_crop(image: Image, size: int, rng: Generator) -> Image:
    """Crop a nearly square part, whose area is a random share of the largest square's."""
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
