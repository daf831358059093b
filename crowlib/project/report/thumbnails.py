"""Small pictures of bounded size, to embed in the page."""

import base64
import io
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from PIL import Image

from crowlib.core.devices import count_cores
from crowlib.data.decoding.scales import Scales
from crowlib.data.files import ImageFiles
from crowlib.data.images import UnreadableImage, load_image, scale_key
from crowlib.project.thumbnail_cache import cached

MAX_BYTES = 4000
# Longest side and WebP quality. The last fits MAX_BYTES even for pure noise.
ATTEMPTS = ((160, 70), (160, 40), (112, 40), (64, 30))
MAX_THREADS = 8


def thumbnails(
    files: ImageFiles, cache: Path, scales: Scales | None = None
) -> list[str | None]:
    """A data address for each file, or None for one that can no longer be read."""
    paths = [files.root / path for path in files.paths]
    with ThreadPoolExecutor(min(count_cores(), MAX_THREADS)) as pool:
        return list(pool.map(partial(_address, cache, scales), paths, files.stamps))


def _address(cache: Path, scales: Scales | None, path: Path, stamp: str) -> str | None:
    def render() -> bytes:
        return shrink(load_image(path, ATTEMPTS[0][0], scales))

    try:
        data = cached(path, stamp + scale_key(path, scales), cache, render)
    except UnreadableImage:
        return None
    return f"data:image/webp;base64,{base64.b64encode(data).decode()}"


def shrink(image: Image.Image) -> bytes:
    """The best rendering of the image that fits `MAX_BYTES`."""
    for side, quality in ATTEMPTS:
        image.thumbnail((side, side))
        buffer = io.BytesIO()
        image.save(buffer, "WEBP", quality=quality, method=2)
        if buffer.tell() <= MAX_BYTES:
            break
    return buffer.getvalue()
