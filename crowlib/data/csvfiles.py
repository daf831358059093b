"""CSV files whose text a spreadsheet will not run as a formula."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from crowlib.core.atomic import replacing
from crowlib.core.errors import CrowError

FORMULA_STARTS = ("=", "+", "-", "@")


def protect(value: object) -> object:
    """Format a cell: booleans in lower case, NaN as nothing, formulas as text."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and math.isnan(value):
        return ""
    if isinstance(value, str) and value.startswith(FORMULA_STARTS):
        return f"'{value}"
    return value


def unprotect(cell: str) -> str:
    """Remove the apostrophe that `protect` added."""
    return cell[1:] if cell[:1] == "'" and cell[1:2] in FORMULA_STARTS else cell


def write_csv(
    path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]
) -> None:
    with (
        replacing(path) as temporary,
        temporary.open(
            "w", newline="", encoding="utf-8", errors="surrogateescape"
        ) as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(protect, columns))
        writer.writerows(map(protect, row) for row in rows)


def read_own_csv(path: Path) -> list[dict[str, str]]:
    """Read the rows of a file that `write_csv` wrote, all as text."""
    text = path.read_bytes().decode(errors="surrogateescape")
    if "\0" in text:  # A zeroed block can join two rows into one that looks whole.
        raise CrowError(f"{path} is damaged: it has zero bytes in place of text")
    return [
        {column: unprotect(cell) for column, cell in row.items()}
        for row in csv.DictReader(io.StringIO(text, newline=""))
    ]
