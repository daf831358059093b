"""Small pictures of bounded size, to embed in the page."""

import base64
import hashlib
import io
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from crowlib.core.atomic import replacing
from crowlib.core.devices import count_cores
from crowlib.data.files import ImageFiles
from crowlib.data.images import UnreadableImage, load_image

MAX_BYTES = 4000
# Longest side and WebP quality. The last fits MAX_BYTES even for pure noise.
ATTEMPTS = ((160, 70), (160, 40), (112, 40), (64, 30))
MAX_THREADS = 8


def thumbnails(files: ImageFiles, cache: Path) -> list[str | None]:
    """A data address for each file, or None for one that can no longer be read."""
    paths = [files.root / path for path in files.paths]
    with ThreadPoolExecutor(min(count_cores(), MAX_THREADS)) as pool:
        return list(pool.map(_address, paths, files.stamps, [cache] * len(paths)))


def _address(path: Path, stamp: str, cache: Path) -> str | None:
    key = hashlib.sha256(os.fsencode(f"{path}\0{stamp}")).hexdigest()
    saved = cache / key[:2] / f"{key[2:32]}.thumbnail"
    if not (data := _read_intact(saved)):
        try:
            data = shrink(load_image(path, min_side=ATTEMPTS[0][0]))
        except UnreadableImage:
            return None
        with replacing(saved) as temporary:
            temporary.write_bytes(data + hashlib.sha256(data).digest())
    return f"data:image/webp;base64,{base64.b64encode(data).decode()}"


def _read_intact(saved: Path) -> bytes | None:
    """A saved thumbnail is a WebP image, followed by its SHA-256."""
    try:
        stored = saved.read_bytes()
    except OSError:
        return None
    data, checksum = stored[:-32], stored[-32:]
    return data if hashlib.sha256(data).digest() == checksum else None


def shrink(image: Image.Image) -> bytes:
    """The best rendering of the image that fits `MAX_BYTES`."""
    for side, quality in ATTEMPTS:
        image.thumbnail((side, side))
        buffer = io.BytesIO()
        image.save(buffer, "WEBP", quality=quality, method=2)
        if buffer.tell() <= MAX_BYTES:
            break
    return buffer.getvalue()
