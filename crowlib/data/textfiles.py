"""Turn a text file into text: the one place that does so for what users give crow."""

import re
from collections.abc import Iterator
from pathlib import Path

from crowlib.core import limits
from crowlib.core.errors import CrowError

LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
SAVE_AS_UTF8 = 'save it as UTF-8 ("CSV UTF-8" in a spreadsheet)'


def read_text(
    path: Path,
    size: limits.Limit = limits.TEXT_BYTES,
    *,
    errors: str = "strict",
    long_lines: bool = False,
) -> str:
    """Read a UTF-8 file, with or without a byte-order mark, and keep its line endings.

    ``errors`` is that of `bytes.decode`. JSON needs ``long_lines``.
    """
    try:
        size.check(n_bytes := path.stat().st_size, path)
        with path.open("rb") as file:
            data = file.read((n_bytes or size.most) + 1)  # A pipe has no size.
    except FileNotFoundError as error:
        raise CrowError(f"cannot read {path}: it does not exist") from error
    except OSError as error:
        raise CrowError(f"cannot read {path}: {error.strerror}") from error
    size.check(len(data), path)
    if not long_lines:
        limits.ROWS.check(max(data.count(b"\n"), data.count(b"\r")) - 1, path)
        limits.LINE_BYTES.check(_long_line(data), path)
    limits.VALUES.check(sum(map(data.count, b",;\t|{[")), path)
    if (zero := data.find(0)) >= 0:
        raise CrowError(
            f"{path}, line {_line_at(data, zero)}: the file is damaged, or is not UTF-8 "
            f"text, since it has a zero byte; restore it, or {SAVE_AS_UTF8}"
        )
    try:
        return data.decode("utf-8-sig", errors)
    except UnicodeDecodeError as error:
        line = _line_at(error.object, error.start)
        raise CrowError(
            f"{path} is not UTF-8 text (see line {line}); {SAVE_AS_UTF8}"
        ) from error


def lines_of(text: str) -> Iterator[str]:
    """Yield each line with its ending. `io.StringIO` would take four bytes a letter."""
    return (line[0] for line in LINE.finditer(text))


def read_lines(
    path: Path, size: limits.Limit = limits.TEXT_BYTES
) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank, stripped, each after its number."""
    lines = enumerate(map(str.strip, lines_of(read_text(path, size))), start=1)
    return ((number, line) for number, line in lines if line)


def _long_line(data: bytes) -> int:
    """Return a length that is over the limit only if some line is."""
    start, window = 0, limits.LINE_BYTES.most + 1
    while start + window <= len(data):
        end = max(data.rfind(mark, start, start + window) for mark in b"\r\n")
        if end < 0:
            return window
        start = end + 1
    return 0


def _line_at(data: bytes, offset: int) -> int:
    return max(data.count(mark, 0, offset) for mark in b"\r\n") + 1
