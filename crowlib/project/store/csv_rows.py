"""Read ``predictions.csv`` as a person or a spreadsheet has saved it."""

import math
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from crowlib.core.arrays import Bools, Floats
from crowlib.data.csv_columns import Row, heading, read_pairs
from crowlib.data.textfiles import read_text
from crowlib.project.store.csv_view import label_code
from crowlib.project.store.image_columns import OWN
from crowlib.project.store.spellings import Spellings, loose_path
from crowlib.project.store.tables import Texts

YES = {"true", "yes", "y", "x", "1", "1.0", "wahr", "vrai", "verdadero", "vero", "waar"}
NO = {"false", "no", "n", "", "0", "0.0", "falsch", "faux", "falso", "onwaar"}
STAMP = re.compile("[uc][0-9a-f]{8}")
PUNCTUATION = re.compile(r"""[\s,;|"'\ufeff]+""")


@dataclass(frozen=True)
class SavedRows:
    """The file's rows. Each property has a value for each of them.

    ``paths`` are the project's where a row means one of those, and else as they are typed.
    ``is_cut`` tells that the file ends in the middle of a row, which is left out.
    """

    file: Path
    rows: list[Row]
    paths: Texts
    is_cut: bool = False

    @classmethod
    def read(cls, file: Path, known: Collection[str]) -> "SavedRows":
        rows = read_pairs(file, ("path", "label"))
        has_stamp = [
            STAMP.fullmatch(r.others.get("stamp", "").strip()) for r in rows[-2:]
        ]
        is_cut = len(rows) > 1 and bool(has_stamp[0]) and not has_stamp[1]
        is_cut = is_cut and not read_text(file, errors="surrogateescape").endswith(
            ("\n", "\r")
        )
        if is_cut := is_cut and all(row.key != rows[-1].key for row in rows[:-1]):
            rows.pop()
        spellings = cache(lambda: Spellings(known, loose_path))

        def meant(row: Row) -> str:
            from ftfy import (
                fix_encoding,  # A spreadsheet may read UTF-8 as something else.
            )

            found = spellings().find(row.key, row.place)
            return (
                found or spellings().find(fix_encoding(row.key), row.place) or row.key
            )

        paths = (row.key if row.key in known else meant(row) for row in rows)
        return cls(file, rows, np.fromiter(paths, object), is_cut)

    def with_labels(self, labels: Texts) -> "SavedRows":
        pairs = zip(self.rows, labels, strict=True)
        rows = [
            r if r.value == label else replace(r, value=label) for r, label in pairs
        ]
        return replace(self, rows=rows)

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, name: str) -> Texts:
        """Return the cells of one of the other columns, which are empty if it is gone."""
        key = heading(name)
        return np.fromiter(
            (row.others.get(key, "").strip() for row in self.rows), object
        )

    def numbers(self, name: str) -> Floats:
        """Return NaN where a cell holds no number."""
        return each(as_number, self.column(name), float)

    @cached_property
    def labels(self) -> Texts:
        return np.fromiter((row.value for row in self.rows), object)

    @cached_property
    def ticked(self) -> Bools:
        """Whether the column ``confirmed`` says yes."""
        return each(lambda cell: cell.casefold() in YES, self.column("confirmed"))

    @cached_property
    def unclear(self) -> Bools:
        """Whether that column has a word that crow does not know."""
        return each(lambda c: c.casefold() not in YES | NO, self.column("confirmed"))

    @cached_property
    def stamps(self) -> Texts:
        """The stamp, or nothing where the cell does not hold one."""
        cells = each(str.lower, self.column("stamp"), object)
        return np.where(each(STAMP.fullmatch, cells), cells, "")

    @cached_property
    def was_confirmed(self) -> Bools:
        """Whether the stamp says that crow wrote the row as confirmed."""
        return each(lambda stamp: stamp.startswith("c"), self.stamps)

    @cached_property
    def codes(self) -> Texts:
        """The stamp's code of the label that crow wrote."""
        return each(lambda stamp: stamp[1:], self.stamps, object)

    @cached_property
    def keeps_label(self) -> Bools:
        """Whether the label is still the stamp's, give or take its spelling."""
        return each(label_code, self.labels, object) == self.codes

    def has_other_text(self, described: Iterable[str]) -> bool:
        """Tell whether there is text outside the columns that crow wrote, such as notes."""
        others = {name for row in self.rows for name in row.others}
        others &= {*OWN, *map(heading, described)}
        ours = ["path", "label", *others, *(row.key + row.value for row in self.rows)]
        ours += ["".join(self.column(name)) for name in others]
        whole = read_text(self.file, errors="surrogateescape")
        return len(PUNCTUATION.sub("", whole)) > len(PUNCTUATION.sub("", "".join(ours)))


def each(
    function: Callable[[str], Any], cells: Texts, dtype: type = bool
) -> np.ndarray:
    """Apply a function to cells, once for each distinct one."""
    found = {cell: function(cell) for cell in set(cells)}
    return np.fromiter(map(found.__getitem__, cells), dtype, len(cells))


def as_number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan
