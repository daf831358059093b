"""Measure and prune the user's cache. Whatever it holds can be made again."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

DAY = 24 * 3600
# The user chooses the folder, and may keep other things in it.
_OURS = re.compile(r"\d{20}-[0-9a-f]{8}\.h5|[0-9a-f]{30}\.thumbnail")
_RECIPE_DIGEST = re.compile(r"(-clean)?-[0-9a-f]{16}$")


@dataclass(frozen=True)
class Part:
    """One kind of cached file, such as a backbone's features."""

    name: str
    n_bytes: int
    idle_days: float


@dataclass(frozen=True)
class _File:
    path: Path
    n_bytes: int
    idle_days: float


def measure(cache: Path) -> list[Part]:
    """List the parts, the largest first."""
    groups = defaultdict(list)
    for file in _files(cache):
        kind, folder = file.path.parts[-3:-1]
        backbone = _RECIPE_DIGEST.sub("", folder)
        groups[f"{kind} of {backbone}" if kind == "features" else kind].append(file)
    parts = (
        Part(name, sum(f.n_bytes for f in files), min(f.idle_days for f in files))
        for name, files in groups.items()
    )
    return sorted(parts, key=lambda part: -part.n_bytes)


def prune(cache: Path, days: float) -> int:
    """Delete what has not been used for so many days, and count the bytes.

    The folders stay, since a run may be about to write in one.
    """
    idle = [file for file in _files(cache) if file.idle_days >= days]
    for file in idle:
        file.path.unlink(missing_ok=True)
    return sum(file.n_bytes for file in idle)


def _files(cache: Path) -> Iterator[_File]:
    """A file's time is that of its last use: see `store.look_up`."""
    now = time.time()
    for path in cache.glob("*/*/*"):
        if _OURS.fullmatch(path.name):
            with suppress(FileNotFoundError):  # Another process has pruned it.
                status = path.stat()
                yield _File(path, status.st_size, max(now - status.st_mtime, 0) / DAY)
