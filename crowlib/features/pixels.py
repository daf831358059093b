"""From an image file to the square of pixels that a backbone takes."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crowlib.data.images import load_image
from crowlib.features.backbones.registry import Preprocess

Pixels = NDArray[np.uint8]


def read_pixels(path: Path, preprocess: Preprocess, view: str | None = None) -> Pixels:
    """Decode an image to shape (crop, crop, 3), or raise `UnreadableImage`."""
    # Decoding at twice the final size is much faster, and hardly moves the features.
    image = load_image(path, min_side=2 * preprocess.resize)
    if view is None:
        return np.asarray(centre_crop(image, preprocess))
    from crowlib.features.views import augment  # torchvision is slow to import.

    return np.asarray(augment(image, preprocess.crop, view))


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
