"""Counts and names in sentences."""

from collections.abc import Iterable

from crowlib.core.errors import listing


def counted(number: int, noun: str) -> str:
    """``1 class``, ``2 classes``, ``1,200 images``."""
    ending = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"


def quoted(names: Iterable[str]) -> str:
    return listing(f'"{name}"' for name in names)


def printable(text: str) -> str:
    """Text for a page or a terminal, with stray bytes and control codes as escapes."""
    text = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return text.translate(_CONTROLS)


_CONTROLS = {code: f"\\x{code:02x}" for code in [*range(32), *range(127, 160)]}
del _CONTROLS[ord("\n")]
