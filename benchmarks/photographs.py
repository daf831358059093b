"""JPEG files as costly to decode as Office-31's DSLR photographs."""

from pathlib import Path

import numpy as np
from PIL import Image

SIDE = 1000


def write_photographs(folder: Path, count: int, *, seed: int = 0) -> None:
    """Write ``count`` different pictures of about 70 kB into two class folders."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        colours = rng.integers(40, 216, (10, 10, 3)).repeat(10, 0).repeat(10, 1)
        detail = rng.integers(-12, 13, (100, 100, 1))
        image = Image.fromarray((colours + detail).astype(np.uint8))
        path = folder / "ab"[number % 2] / f"{seed}-{number:05d}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        image.resize((SIDE, SIDE), Image.Resampling.BILINEAR).save(path, quality=75)
