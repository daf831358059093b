"""Images that spell out their own features, and a backbone that reads those back."""

import time

import numpy as np
from PIL import Image
from projects import CENTRES, KINDS

from crowlib.core.arrays import unit_rows
from crowlib.data.images import UnreadableImage, load_image
from crowlib.features.encoder import Batch


def paint(folder, sizes, start=0, by_class=False):
    """Write ``<kind>-<number>.png`` for each kind, as many as ``sizes`` says."""
    for kind, size in sizes.items():
        place = folder / kind if by_class else folder
        place.mkdir(parents=True, exist_ok=True)
        for number in range(start, start + size):
            noise = np.random.default_rng([KINDS.index(kind), number]).normal(
                0, 0.06, 32
            )
            levels = 128 + 120 * (CENTRES[KINDS.index(kind)] + noise)
            image = Image.fromarray(levels.astype(np.uint8).reshape(4, 8))
            image.save(place / f"{kind}-{number}.png")
    return folder


class Reader:
    """Stands in for `Encoder`. It waits once ``allowed`` images have been encoded."""

    allowed, encoded = 0, []

    def __init__(self, recipe, device, batch_size):
        Reader.precision = recipe.precision

    def encode(self, paths, view, scales=None):
        from crowlib.features.progress import watched

        for row, path in enumerate(paths):
            while (progress := watched()) and len(self.encoded) >= self.allowed:
                progress.advance()
                time.sleep(0.01)
            try:
                levels = np.asarray(load_image(path).convert("L"), float)
            except UnreadableImage as error:
                yield Batch([], np.empty(0), {row: str(error)})
            else:
                self.encoded.append(path)
                yield Batch([row], unit_rows(levels.reshape(1, -1) - 128), {})


def use_small_samples(monkeypatch):
    """A sample of 40 and 6 examples, after which some 30 images join at a time."""
    monkeypatch.setattr("crowlib.features.encoder.Encoder", Reader)
    monkeypatch.setattr(Reader, "encoded", [])
    monkeypatch.setattr(Reader, "allowed", 0)
    sizes = {"IMAGES": 40, "EXAMPLES": 6, "FEWEST": 15, "SECONDS": 0}
    for name, size in sizes.items():
        monkeypatch.setattr(f"crowlib.project.discovery.arrivals.{name}", size)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
