"""Match the paths and labels that a person typed to those that a project has."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import lru_cache

from crowlib.core.errors import CrowError
from crowlib.core.wording import quoted
from crowlib.data.csv_columns import Row, typed_label
from crowlib.data.csvfiles import unprotect

NUMBER = re.compile(r"[+-]?\d{1,30}(\.\d{1,30})?", re.ASCII)


class Spellings:
    """Find a name again after a person or a spreadsheet has retyped it."""

    def __init__(self, names: Iterable[str], loosen: Callable[[str], str]) -> None:
        self.names: dict[str, None] = {}
        self._loosen = loosen
        self._alike: dict[str, list[str]] = defaultdict(list)
        for name in names:
            self.add(name)

    def add(self, name: str) -> str:
        if name not in self.names:
            self.names[name] = None
            self._alike[self._loosen(name)].append(name)
        return name

    def find(self, typed: str, place: str) -> str | None:
        for exact in (typed, typed.strip()):
            if exact in self.names:
                return exact
        alike = self._alike.get(self._loosen(typed), [])
        if len(alike) > 1:
            raise CrowError(f"{place}: {typed!r} could be any of {quoted(alike)}")
        return alike[0] if alike else None


def class_for(row: Row, classes: Spellings, respelt: dict[str, str]) -> str:
    """The existing class that the row's value names, or a new one, or none if empty."""
    if not row.value.strip():
        return ""
    found = classes.find(row.value, row.place)
    found = found or classes.find(typed_label(row), row.place)
    if found is None:
        return classes.add(typed_label(row))
    if found.strip() != row.value.strip():
        respelt[row.value.strip()] = found
    return found


def loose_path(path: str) -> str:
    # A spreadsheet replaces the bytes of a name that is not UTF-8.
    path = path.encode(errors="surrogateescape").decode(errors="replace")
    path = unicodedata.normalize("NFC", unprotect(path.strip()))
    return path.replace("\\", "/").removeprefix("./")


@lru_cache(2**16)
def loose_label(label: str) -> str:
    """Without letter case, and without the zeros that a spreadsheet drops from 007."""
    label = " ".join(loose_path(label).casefold().split())
    return f"\0{Fraction(label)}" if NUMBER.fullmatch(label) else label
