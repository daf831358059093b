"""Keep small renderings of image files, so that each is decoded once."""

import os
from collections.abc import Callable
from pathlib import Path

from crowlib.core.atomic import write_file
from crowlib.core.checksums import checksum
from crowlib.core.privacy import readers_of, visible_to

CHECKSUM_BYTES = 32


def cached(image: Path, key: str, cache: Path, render: Callable[[], bytes]) -> bytes:
    """Return what ``render`` gives, from the cache if that holds it undamaged.

    ``key`` must change whenever the rendering of the image would.
    """
    name = checksum(os.fsencode(f"{image}\0{key}"))
    saved = cache / name[:2] / f"{name[2:32]}.thumbnail"
    if not (data := _read_intact(saved)):
        data = render()
        with visible_to(readers_of([image])):
            write_file(saved, data + checksum(data).encode())
    return data


def _read_intact(saved: Path) -> bytes | None:
    """A saved rendering is followed by its checksum."""
    try:
        stored = saved.read_bytes()
    except OSError:
        return None
    data, written = stored[:-CHECKSUM_BYTES], stored[-CHECKSUM_BYTES:]
    return data if checksum(data).encode() == written else None
