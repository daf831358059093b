"""Find the images that are cropped or mirrored copies of others.

Features cannot tell these from other photographs of the same thing, though they do put
the original among a copy's nearest neighbours. So the pixels of those pairs decide.
"""

import io
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageOps
from tqdm import tqdm

from crowlib.clustering.graph import neighbours
from crowlib.core.arrays import Floats
from crowlib.data.decoding.scales import Scales
from crowlib.data.images import UnreadableImage, load_image

NEIGHBOURS, READERS = 6, 4
SIDE = 64  # The shorter side of the pictures that are compared.
MAX_ASPECT = 4
COARSE, FINE = 12, 28  # The sides of a window in the search, and in the check.
ZOOMS = 2 ** np.linspace(0, 1.2, 13)
PROMISING = 0.85  # The correlation of brightness at which a window is checked.
HOPELESS, SAME = 0.6, 0.9  # The correlations of edges to give up, and for a copy.
MAX_COLOUR_SHIFT = 1.5  # Of 255 levels.


def find_copies(
    features: Floats,
    files: Mapping[int, Path],
    new: Collection[int],
    scales: Scales | None,
) -> Iterator[tuple[int, int]]:
    """Yield pairs of an original's row and a copy's, of which at least one is ``new``."""
    if not new or len(rows := np.array([*files])) < 2:
        return
    graph = neighbours(features[rows], NEIGHBOURS)
    others: dict[int, set[int]] = defaultdict(set)
    for one, other in rows[np.transpose(graph.tocoo().coords)].tolist():
        if one in new or other in new:
            others[one].add(other)
            others[other].add(one)
    progress = partial(tqdm, total=len(others), unit="image", delay=2)
    with ThreadPoolExecutor(READERS) as pool:
        read = pool.map(partial(_small, scales=scales), map(files.__getitem__, others))
        pairs = zip(others, progress(read, desc="reading"), strict=True)
        pictures = {row: picture for row, picture in pairs if picture}
    for row, picture in progress(pictures.items(), desc="finding copies"):
        near = {other: pictures[other] for other in others[row] if other in pictures}
        yield from ((row, other) for other in _copies_of(picture, near))


def _small(file: Path, scales: Scales | None) -> bytes:
    """Reduce an image, and compress it, since all are held at once."""
    try:
        picture, buffer = load_image(file, 2 * SIDE, scales), io.BytesIO()
    except UnreadableImage:  # Its features were given.
        return b""
    width, height = (min(n / min(picture.size), MAX_ASPECT) for n in picture.size)
    picture = ImageOps.fit(picture, (round(SIDE * width), round(SIDE * height)))
    picture.save(buffer, "JPEG", quality=95, subsampling=0)
    return buffer.getvalue()


def _copies_of(small: bytes, others: Mapping[int, bytes]) -> Iterator[int]:
    """Yield the key of each other picture whose middle is a part of the first.

    That part must fit clearly better than the first's own middle, or all the frames of
    a fixed camera would be copies. And it must have the same colours, or plain shapes
    with one outline would.
    """
    grey = (original := Image.open(io.BytesIO(small))).convert("L")
    windows, patches = _search_space(grey)
    framing = _edges(grey, _middle(grey))
    for key, data in others.items():
        given = (other := Image.open(io.BytesIO(data))).convert("L")
        middle, needed = _middle(other), SAME
        if other.size == original.size:
            needed = max(SAME, float(1 + _edges(given, middle) @ framing) / 2)
        for mirrored in (False, True):
            version = ImageOps.mirror(given) if mirrored else given
            scores = patches @ _unit(_cut(version, middle, COARSE).ravel())
            if scores.max() < PROMISING:
                continue
            fit, window = _adjusted(grey, windows[scores.argmax()], version)
            colours = _cut(other, middle, FINE)[:, :: -1 if mirrored else 1]
            shift = _colour_shift(_cut(original, window, FINE), colours)
            if fit > needed and shift <= MAX_COLOUR_SHIFT:
                yield key
                break


def _search_space(picture: Image.Image) -> tuple[Floats, Floats]:
    """Return the centres and sides of squares all over a picture, and their pixels."""
    windows, patches = [], []
    for zoom in ZOOMS:
        side = SIDE / zoom
        width, height = (round(COARSE * n / side) for n in picture.size)
        pixels = np.asarray(
            picture.resize((width, height), Image.Resampling.BILINEAR), np.float32
        )
        found = sliding_window_view(pixels, (COARSE, COARSE))
        y, x = np.indices(found.shape[:2]).reshape(2, -1) + COARSE / 2
        centres = x * picture.width / width, y * picture.height / height
        windows.append(np.column_stack([*centres, np.full(len(x), side)]))
        patches.append(found.reshape(len(x), -1))
    return np.vstack(windows), _unit(np.vstack(patches))


def _adjusted(
    original: Image.Image, window: Floats, copy: Image.Image
) -> tuple[float, Floats]:
    """Adjust the window in ever smaller steps, and correlate its edges with the copy's."""
    wanted = _edges(copy, _middle(copy))
    best = _edges(original, window) @ wanted
    for step in window[2] / COARSE / np.array([3, 3, 6, 12]):
        for move in step * np.vstack([np.eye(3), -np.eye(3)]):
            if (score := _edges(original, window + move) @ wanted) > best:
                best, window = score, window + move
        if best < HOPELESS:
            break
    return float(best), window


def _middle(picture: Image.Image) -> Floats:
    return np.array([picture.width / 2, picture.height / 2, SIDE])


def _cut(picture: Image.Image, window: Floats, size: int) -> Floats:
    """A window that juts out is moved inside."""
    side = min(window[2], SIDE)
    left = min(max(window[0] - side / 2, 0), picture.width - side)
    top = min(max(window[1] - side / 2, 0), picture.height - side)
    box = left, top, left + side, top + side
    return np.asarray(
        picture.resize((size, size), Image.Resampling.BILINEAR, box), np.float32
    )


def _edges(picture: Image.Image, window: Floats) -> Floats:
    pixels = _cut(picture, window, FINE)
    return _unit(np.append(pixels[1:] - pixels[:-1], pixels[:, 1:] - pixels[:, :-1]))


def _colour_shift(one: Floats, other: Floats) -> float:
    """Compare two cuts where they are flattest, since there a slight offset is harmless."""
    slopes = np.abs(np.gradient(one, axis=(0, 1))).sum(axis=(0, 3))
    shift = np.average((one - other).reshape(-1, 3), 0, 1 / (slopes.ravel() + 10))
    return float(np.abs(shift).max())


def _unit(values: Floats) -> Floats:
    """Scale each row so that a product of two is their correlation."""
    values = values - values.mean(axis=-1, keepdims=True)
    return values / (np.linalg.norm(values, axis=-1, keepdims=True) + 1e-6)
