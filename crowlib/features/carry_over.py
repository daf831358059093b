"""Keep the features that version 0.1 stored, for the files that still decode as they did.

That is most photographs. Each file is compared once: its row is then copied to a sealed
segment, or it is encoded again.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from crowlib.artifacts.store import Keys, Lookup
from crowlib.core.arrays import Floats, row_blocks
from crowlib.core.devices import count_threads
from crowlib.data.files import ImageFiles
from crowlib.data.images import load_image
from crowlib.features.pixels import decoding_side, is_panorama
from crowlib.features.recipe import Recipe

EARLIER_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "HEIF", "AVIF", "PPM")


def still_valid(
    files: ImageFiles, keys: Keys, lookup: Lookup, recipe: Recipe
) -> Iterator[tuple[Keys, Floats]]:
    """Yield batches of the unsealed rows whose files give the same pixels today."""
    rows = np.flatnonzero(lookup.found & ~lookup.sealed)
    # Where only the model knows its size, a small one is the stricter test.
    preprocess = recipe.backbone.preprocess
    side = decoding_side(preprocess) if preprocess else 64

    def is_unchanged(row: int) -> bool:
        return decodes_as_before(files.root / files.paths[row], side)

    with ThreadPoolExecutor(count_threads()) as pool:
        for block in row_blocks(len(rows), 64):
            if len(kept := rows[block][[*pool.map(is_unchanged, rows[block])]]):
                yield keys[kept], lookup.read(kept)


def decodes_as_before(path: Path, min_side: int) -> bool:
    """Compare today's picture with Pillow's alone, laid on white, as 0.1 took it."""
    try:
        now = load_image(path, min_side)
        formats = [name for name in EARLIER_FORMATS if name in Image.OPEN]
        with Image.open(path, formats=formats) as image:
            image.draft(None, (min_side, min_side))
            if is_panorama(now) or image.mode.startswith(("I", "F")):
                return False
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            before: Image.Image = image
            if image.has_transparency_data:
                white = Image.new("RGBA", image.size, "white")
                before = Image.alpha_composite(white, image.convert("RGBA"))
            return np.array_equal(np.asarray(now), np.asarray(before.convert("RGB")))
    except Exception:  # Encoding the file again will report any fault.
        return False
