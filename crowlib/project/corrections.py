"""Match the paths and labels that a person typed to those that a project has."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from pathlib import Path

from crowlib.core.errors import CrowError, unknown
from crowlib.core.wording import quoted
from crowlib.data.csvfiles import unprotect
from crowlib.data.sheets import Row, check_text, read_pairs, typed_label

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


def read_rows(file: Path, known: list[str]) -> list[tuple[str, Row]]:
    """Pair each row of ``predictions.csv`` with the known path that it means."""
    paths, rows = Spellings(known, _loose_path), []
    for row in read_pairs(file, ("path", "label")):
        path = paths.find(row.key, row.place)
        if path is None:
            check_text(row.key, row)
            raise CrowError(
                f"{row.place}: {row.key!r} is not one of the images of this project. "
                "Change only the columns label and confirmed, or delete whole rows."
            )
        rows.append((path, row))
    return rows


def read_renames(
    file: Path, classes: Spellings, respelt: dict[str, str]
) -> dict[str, str]:
    """Renamings apply at once, so two classes can swap names."""
    rows = read_pairs(file, ("old", "new"), lambda cell: cell in classes.names)
    rows = [row for row in rows if _is_filled(row)]
    olds = []
    for row in rows:
        if (old := classes.find(row.key, row.place)) is None:
            typed = check_text(row.key, row)
            raise CrowError(f"{row.place}: {unknown('class', typed, classes.names)}")
        olds.append(old)
    staying = Spellings((n for n in classes.names if n not in olds), loose_label)
    renamed: dict[str, str] = {}
    for old, row in zip(olds, rows, strict=True):
        new = class_for(row, staying, respelt)
        if renamed.setdefault(old, new) != new:
            raise CrowError(
                f"{row.place}: {old!r} is renamed to {new!r} here and to "
                f"{renamed[old]!r} above"
            )
    for old, row in zip(olds, rows, strict=True):
        _refuse_chain(old, renamed, row)
    return renamed


def _refuse_chain(old: str, renamed: dict[str, str], row: Row) -> None:
    """``a -> b`` beside ``b -> c`` may mean a merge into c, or two renamings."""
    new = name = renamed[old]
    if renamed.get(new, new) == new:
        return
    for _ in renamed:
        if (name := renamed.get(name, name)) == old:  # A cycle can only be a swap.
            return
    raise CrowError(
        f"{row.place}: {old!r} becomes {new!r}, which itself becomes {renamed[new]!r}. "
        f"To merge them, rename both to {renamed[new]!r}; to keep them apart, choose "
        f"another name than {new!r}."
    )


def _is_filled(row: Row) -> bool:
    return bool(row.value.strip())


def class_for(row: Row, classes: Spellings, respelt: dict[str, str]) -> str:
    """The existing class that the row's value names, or a new one, or none if empty."""
    if not _is_filled(row):
        return ""
    found = classes.find(row.value, row.place)
    found = found or classes.find(typed_label(row), row.place)
    if found is None:
        return classes.add(typed_label(row))
    if found.strip() != row.value.strip():
        respelt[row.value.strip()] = found
    return found


def _loose_path(path: str) -> str:
    # A spreadsheet replaces the bytes of a name that is not UTF-8.
    path = path.encode(errors="surrogateescape").decode(errors="replace")
    path = unicodedata.normalize("NFC", unprotect(path.strip()))
    return path.replace("\\", "/").removeprefix("./")


def loose_label(label: str) -> str:
    """Without letter case, and without the zeros that a spreadsheet drops from 007."""
    label = " ".join(_loose_path(label).casefold().split())
    return f"\0{Fraction(label)}" if NUMBER.fullmatch(label) else label
