"""Counts and names in sentences."""

import shlex
import subprocess
import sys
from collections.abc import Iterable

from crowlib.core.errors import listing


def counted(number: int, noun: str) -> str:
    """``1 class``, ``2 classes``, ``1,200 images``."""
    ending = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"


def in_bytes(size: int) -> str:
    """``0 kB``, ``740 kB``, ``12.5 MB``, ``1.2 GB``."""
    if size < 1e6:
        return f"{size / 1e3:.0f} kB"
    return f"{size / 1e6:.1f} MB" if size < 1e9 else f"{size / 1e9:,.1f} GB"


def quoted(names: Iterable[str]) -> str:
    return listing(f'"{name}"' for name in names)


def as_typed(*words: object) -> str:
    """Quote the words of a command as this system's terminal needs them."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([*map(str, words)])


def printable(text: str) -> str:
    """Text for a page or a terminal, with stray bytes and control codes as escapes."""
    text = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return text.translate(_CONTROLS)


_CONTROLS = {code: f"\\x{code:02x}" for code in [*range(32), *range(127, 160)]}
del _CONTROLS[ord("\n")]
