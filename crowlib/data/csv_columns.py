"""Read two columns from a CSV file, as people type it and spreadsheets save it."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

from crowlib.core import limits
from crowlib.core.errors import CrowError
from crowlib.data.csvfiles import unprotect
from crowlib.data.textfiles import SAVE_AS_UTF8, lines_of, read_text

SEPARATORS = ",;\t|"
# What other tools call a column, such as Hugging Face's metadata.csv.
OTHER_HEADINGS = {
    "path": r"(file|image|img)[ _]?(name|path)?",
    "label": r"(class|category)([ _]?name)?",
}
HEADER_SEARCH_ROWS = 50


@dataclass(frozen=True)
class Row:
    """The two cells, with their spaces kept, and the place to name in a message.

    ``others`` has the cells of the file's further columns, each by its `heading`.
    ``further`` has the same as pairs, with the headings as they were typed.
    """

    key: str
    value: str
    place: str
    further: Sequence[tuple[str, str]] = ()

    @cached_property
    def others(self) -> dict[str, str]:
        return {heading(name): cell for name, cell in self.further}


@dataclass(frozen=True)
class _Layout:
    separator: str
    padded: bool  # A space follows each separator.
    start: int  # Lines to pass over: titles and the header.
    header: list[str]
    typed: list[str]  # The header, before any name was tidied.


def read_pairs(
    path: Path, columns: tuple[str, str], is_key: Callable[[str], bool] | None = None
) -> list[Row]:
    """Return the named columns of each row that has something in either.

    With ``is_key``, the header may be left out of a file that has just these two
    columns and whose first cell passes that test. For one column, name it twice.
    """
    # File names need not be UTF-8, and a path must keep their bytes.
    text = read_text(path, errors="surrogateescape")
    layout = _find_header(text, columns) or _find_bare_rows(text, columns, is_key)
    if layout is None:
        raise _no_header(path, text, columns)
    limits.COLUMNS.check(len(layout.header), path)
    for column in columns:
        if layout.header.count(column) > 1:
            raise CrowError(
                f"{path} has more than one column that could be {column!r}; give that "
                "name to exactly one"
            )
    return list(_rows(path, text, layout, columns))


def typed_label(row: Row) -> str:
    """Turn a row's value into a class name, normalising its spaces and accents."""
    label = " ".join(check_text(row.value, row).split())
    if any(unicodedata.category(letter) == "Cc" for letter in label):
        raise CrowError(f"{row.place}: {label!r} contains a control character")
    return unicodedata.normalize("NFC", label)


def check_text(cell: str, row: Row) -> str:
    """Text that the user typed, without the spaces around it."""
    if any("\udc80" <= letter <= "\udcff" for letter in cell):
        raise CrowError(f"{row.place}: the text is not UTF-8; {SAVE_AS_UTF8}")
    return cell.strip()


@lru_cache(2**10)
def heading(cell: str) -> str:
    """Write a column's name as it is compared: without letter case or stray marks."""
    return _bare(cell).casefold()


def _bare(cell: str) -> str:
    return cell.strip().strip('\ufeff"').strip()


def _first_records(text: str, separator: str) -> list[list[str]]:
    """Line by line, so that a stray quote in a title cannot swallow the header."""
    lines = islice(lines_of(text), HEADER_SEARCH_ROWS)
    return [next(csv.reader([line], delimiter=separator)) for line in lines]


def _headings(cells: list[str], columns: tuple[str, str]) -> list[str]:
    """Tidy a row's cells, and let another name stand in for a column that it lacks."""
    names = [*map(heading, cells)]
    for column in OTHER_HEADINGS.keys() & set(columns).difference(names):
        names = [
            column if re.fullmatch(OTHER_HEADINGS[column], n) else n for n in names
        ]
    return names


def _find_header(text: str, columns: tuple[str, str]) -> _Layout | None:
    for separator in SEPARATORS:
        for number, cells in enumerate(_first_records(text, separator), 1):
            if set(columns) <= set(header := _headings(cells, columns)):
                typed = [unprotect(_bare(cell)) for cell in cells]
                return _Layout(separator, _is_padded(cells), number, header, typed)
    return None


def _find_bare_rows(
    text: str, columns: tuple[str, str], is_key: Callable[[str], bool] | None
) -> _Layout | None:
    header = list(dict.fromkeys(columns))
    for separator in SEPARATORS:
        cells = next(filter(any, _first_records(text, separator)), [])
        if is_key and len(cells) == len(header) and is_key(unprotect(cells[0].strip())):
            return _Layout(separator, _is_padded(cells), 0, header, header)
    return None


def _is_padded(cells: list[str]) -> bool:
    return any(cell.startswith(" ") for cell in cells)


def _no_header(path: Path, text: str, columns: tuple[str, str]) -> CrowError:
    lines = text.strip()[:200].splitlines()
    found = f"it starts with {lines[0]!r}" if lines else "it is empty"
    names = " and ".join(map(repr, dict.fromkeys(columns)))
    return CrowError(
        f"{path} needs a header row with the column{'s' * (len(set(columns)) > 1)} "
        f"{names}, separated by commas, semicolons or tabs; {found}"
    )


def _rows(
    path: Path, text: str, layout: _Layout, columns: tuple[str, str]
) -> Iterator[Row]:
    width = max(i for i, name in enumerate(layout.header, 1) if name)
    indices = [layout.header.index(column) for column in columns]
    others = [i for i, name in enumerate(layout.header) if name and i not in indices]
    for line, cells in _records(path, text, layout):
        place = f"{path}, line {line}"
        limits.COLUMNS.check(len(cells), place)
        if len(cells) > len(layout.header) and "".join(cells[width:]).strip():
            raise CrowError(
                f"{place} has {len(cells)} values where {width} were expected; put "
                f'"double quotes" around a value that contains {layout.separator!r}'
            )
        pair = [unprotect(cells[i]) if i < len(cells) else "" for i in indices]
        # A path nearly always has a dot, which spares it the slower test.
        repeats_header = (
            "." not in pair[0] and tuple(_headings(pair, columns)) == columns
        )
        is_comment = len(cells) == 1 < width and cells[0].startswith("#")
        if "".join(pair).strip() and not repeats_header and not is_comment:
            there = (i for i in others if i < len(cells))
            further = [(layout.typed[i], unprotect(cells[i])) for i in there]
            yield Row(pair[0], pair[1], place, further)


def _records(path: Path, text: str, layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    """Return each record after the header, with the line on which it starts."""
    reader = csv.reader(
        islice(lines_of(text), layout.start, None),
        delimiter=layout.separator,
        skipinitialspace=layout.padded,
        strict=True,
    )
    line = layout.start + 1
    try:
        for cells in reader:
            yield line, cells
            line = layout.start + reader.line_num + 1
    except csv.Error as error:
        raise CrowError(
            f'{path}, line {line}: a "quoted" value is not closed properly ({error})'
        ) from error
