"""The one checksum that crow writes, XXH3-128, to recognise content and notice damage."""

from hashlib import file_digest
from pathlib import Path
from typing import Any

import xxhash


def checksum(*parts: Any) -> str:
    """Return 32 hex digits for some bytes or contiguous arrays, taken in turn."""
    digest = xxhash.xxh3_128()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, xxhash.xxh3_128).hexdigest()
