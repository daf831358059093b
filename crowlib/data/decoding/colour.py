"""Colour profiles: convert a picture to sRGB, in which the backbones were trained."""

import io
from functools import lru_cache
from itertools import product

import numpy as np
from PIL import Image, ImageCms

# A profile that moves no colour by more levels than this is sRGB by another name.
SAME_WITHIN = 3


def in_srgb(image: Image.Image, min_side: int | None) -> Image.Image:
    """Apply an image's profile, if it has one that matters. Transparency is kept."""
    profile = image.info.get("icc_profile")
    if not (profile and isinstance(profile, bytes)):
        return image
    mode = {"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    if not (transform := _transform(profile, mode)):
        return image
    alpha = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    colours = image if image.mode == mode else image.convert(mode)
    # Converting costs more than decoding, so spare the pixels that resizing would drop.
    if min_side and not alpha and (factor := min(image.size) // min_side) > 1:
        colours = colours.reduce(factor)
    converted = transform.apply(colours)
    if alpha:
        converted.putalpha(alpha)
    return converted


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Like a viewer, ignore a profile that is broken or is for another colour model."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except (OSError, ImageCms.PyCMSError):
        return None
    grid = np.array([*product(range(0, 256, 51), repeat=len(mode))], np.uint8)
    swatches = Image.frombytes(mode, (len(grid), 1), grid)
    moved = np.asarray(transform.apply(swatches), int) - swatches.convert("RGB")
    return transform if np.abs(moved).max() > SAME_WITHIN else None
