"""From an image file to the square of pixels that a backbone takes."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crowlib.core.arrays import Ints
from crowlib.data.decoding.scales import Scales
from crowlib.data.images import load_image
from crowlib.features.backbones.registry import Preprocess

Pixels = NDArray[np.uint8]

# Cinema screens, the widest of the usual formats, are 2.39 times as wide as high.
MAX_ASPECT = 2.4
MARGIN_LEVELS = 8  # A margin is plain if it varies by no more than this.


def read_pixels(
    path: Path,
    preprocess: Preprocess,
    view: str | None = None,
    scales: Scales | None = None,
) -> Pixels:
    """Decode an image to shape (crop, crop, 3), or raise `UnreadableImage`."""
    image = load_image(path, decoding_side(preprocess), scales)
    if is_panorama(image):
        image = squeezed(image, decoding_side(preprocess))
    if view is None:
        return np.asarray(centre_crop(image, preprocess))
    from crowlib.features.views import augment  # torchvision is slow to import.

    return np.asarray(augment(image, preprocess.crop, view))


def decoding_side(preprocess: Preprocess) -> int:
    """Decoding at twice the final size is much faster, and hardly moves the features."""
    return 2 * preprocess.resize


def is_panorama(image: Image.Image) -> bool:
    """Tell whether an image is so wide, or so tall, that a crop would miss most of it."""
    return max(image.size) > MAX_ASPECT * min(image.size)


def squeezed(image: Image.Image, side: int) -> Image.Image:
    """Fit all of a long image into a square, but for the plain margins at its ends."""
    tall = image.height > image.width
    wide = image.transpose(Image.Transpose.TRANSPOSE) if tall else image
    values = np.asarray(wide)
    lowest, highest = values.min(axis=0).astype(int), values.max(axis=0).astype(int)

    def unlike(column: int) -> Ints:
        colour = values[0, column]
        distance = np.maximum(highest - colour, colour - lowest).max(axis=1)
        return np.flatnonzero(distance > MARGIN_LEVELS)

    start, end = unlike(0).min(initial=wide.width), unlike(-1).max(initial=-1) + 1
    spare = max(wide.height - (end - start), 0) / 2  # Keep at least a square.
    box = max(start - spare, 0), 0, min(end + spare, wide.width), wide.height
    square = wide.resize((side, side), Image.Resampling.BICUBIC, box, reducing_gap=3)
    return square.transpose(Image.Transpose.TRANSPOSE) if tall else square


def centre_crop(image: Image.Image, preprocess: Preprocess) -> Image.Image:
    """Resize, then crop, as torchvision does.

    Only the part that is kept is resampled, so a long thin image costs no memory.
    """
    resize, crop = preprocess.resize, preprocess.crop
    starts, ends = [], []
    for side in image.size:
        scaled = resize if preprocess.squash else resize * side // min(image.size)
        start = round((scaled - crop) / 2)
        starts.append(start * side / scaled)
        ends.append((start + crop) * side / scaled)
    box = starts[0], starts[1], ends[0], ends[1]
    resampling = Image.Resampling[preprocess.interpolation.upper()]
    return image.resize((crop, crop), resampling, box)
