"""CSV files whose text a spreadsheet will not run as a formula."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from crowlib.core.atomic import replacing
from crowlib.data.textfiles import lines_of, read_text

# Where a spreadsheet may start a cell. One that splits on semicolons or tabs takes no
# notice of our quotes, so it also starts one after those and after a line break.
_CELL_START = r"(?<![^;\t\r\n])"
# A name's own apostrophes get one more, so that removing one is always right.
_FORMULA = r"""(?=[ "']*[-=+@\t\r])"""
NEEDS_GUARD = re.compile(_CELL_START + _FORMULA)
GUARD = re.compile(f"{_CELL_START}'{_FORMULA}")
NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
QUOTED = ',;"\t\r\n'
BLOCK_ROWS = 256


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """Turn rows of one length into lines of a CSV file. A header is a row like any other.

    Booleans are in lower case, None and NaN are empty, and formulas are guarded.

    >>> csv_bytes([("=1", -1, True), ("a;@b", None, "NA")])
    b'\\'=1,-1,true\\n"a;\\'@b",,NA\\n'
    """
    return b"".join(csv_lines(rows))


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    """Yield what `csv_bytes` writes for each row."""
    remaining = iter(rows)
    while block := list(islice(remaining, BLOCK_ROWS)):
        for cells in zip(*map(_column, zip(*block, strict=True)), strict=True):
            yield ((",".join(cells) or '""') + "\n").encode(errors="surrogateescape")


def frame_bytes(frame: Any) -> bytes:
    """Write a pandas frame without its index, and whole numbers without a point."""
    rows = (
        [int(v) if isinstance(v, float) and v.is_integer() else v for v in row]
        for row in frame.itertuples(index=False)
    )
    return csv_bytes(chain([frame.columns], rows))


def write_csv(
    path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]
) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(csv_bytes(chain([columns], rows)))


def unprotect(cell: str) -> str:
    """Remove the apostrophes that `csv_bytes` added."""
    return GUARD.sub("", cell) if "'" in cell else cell


def read_own_csv(path: Path) -> list[dict[str, str]]:
    """Read the rows of a file that `write_csv` wrote, all as text."""
    text = read_text(path, errors="surrogateescape")
    return [
        {unprotect(column): unprotect(cell) for column, cell in row.items()}
        for row in csv.DictReader(lines_of(text))
    ]


def _column(values: Sequence[Any]) -> Sequence[str]:
    """Most columns need no care, which one look at all their text shows."""
    texts = [value if type(value) is str else _text(value) for value in values]
    whole = "".join(texts)
    starts = {text[:1] for text in texts}
    if starts.isdisjoint("-=+@ '") and not any(mark in whole for mark in QUOTED):
        return texts
    return [_cell(text) for text in texts]


def _text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return "" if value is None or value != value else str(value)


def _cell(text: str) -> str:
    if NUMBER.fullmatch(text):
        return text
    text = NEEDS_GUARD.sub("'", text)
    # Before Python 3.13, csv.writer leaves a carriage return unquoted.
    if any(mark in text for mark in QUOTED):
        return '"' + text.replace('"', '""') + '"'
    return text
