"""Tell what nobody meant from edits: names that a spreadsheet retyped, and a lost end."""

from collections import Counter, defaultdict

import numpy as np

from crowlib.core.arrays import Bools, Ints
from crowlib.project.store.csv_rows import SavedRows
from crowlib.project.store.csv_versions import Comparison
from crowlib.project.store.spellings import NUMBER, loose_label
from crowlib.project.store.state import Tables
from crowlib.project.store.tables import NONE, Texts

FEW_ROWS = 5  # So many may be deleted from a file in no known order.


def retyped_names(saved: SavedRows, base: Comparison) -> dict[str, str]:
    """Find each named class that no row has kept, and what its rows mostly say instead.

    A spreadsheet saves ``3-5`` as ``05-Mar``. Clearing a class, or giving it the name of
    another, is a person's doing.
    """
    classes, cells = base.version.classes, defaultdict(list)
    fitting = (base.rows != NONE) & ~base.misfits
    numbers = base.version.labels[base.rows[fitting]].tolist()
    for number, cell in zip(numbers, saved.labels[fitting], strict=True):
        cells[number].append(cell)
    found = {}
    for number, typed in cells.items():
        name, counts = classes.name[number], Counter(map(str.strip, typed))
        ranked = [cell for cell, _ in counts.most_common()]
        odd = (
            c
            for c in ranked
            if c not in base.version.numbers and _may_be_retyped(name, c)
        )
        new = next(odd, ranked[0])  # In a small class, real edits may outnumber it.
        if not (name and new and classes.named[number]) or name.strip() in counts:
            continue
        if len(typed) == 1 and not _may_be_retyped(name, new):
            continue
        if new not in base.version.numbers or _has_lost_zeros(name, new):
            found[name] = new
    return found


def _may_be_retyped(name: str, new: str) -> bool:
    """A spreadsheet turns no word into another, except for true and false."""
    if new and name.casefold() in ("true", "false"):
        return True
    has_digits = all(any(map(str.isdigit, text)) for text in (name, new))
    is_garbled = not name.isascii() and (not new.isascii() or "?" in new)
    is_error = new.startswith(("#", "Err:"))
    return has_digits or is_garbled or is_error or loose_label(name) == loose_label(new)


def _has_lost_zeros(name: str, new: str) -> bool:
    """As from 1.10 to 1.1, which may well be a class too."""
    is_shorter = bool(NUMBER.fullmatch(name)) and len(new) < len(name)
    return is_shorter and loose_label(new) == loose_label(name)


def restored(saved: SavedRows, base: Comparison, retyped: dict[str, str]) -> SavedRows:
    """Put the names back. A row moved to one of two that now read alike stays as it was."""
    meanings = defaultdict(list)
    for name, new in retyped.items():
        meanings[new].append(name)
    written = base.version.classes.name[base.version.labels[base.rows]]
    labels = saved.labels.copy()
    for row in np.flatnonzero((base.rows != NONE) & ~base.misfits).tolist():
        names = meanings.get(cell := labels[row].strip(), [])
        if written[row] in names or len(names) > 1:
            labels[row] = written[row]
        elif names and cell not in base.version.numbers:
            labels[row] = names[0]
    return saved.with_labels(labels)


def cut_off(base: Comparison) -> Bools:
    """Tell which missing rows the file may never have had, or lost from its end."""
    version, rows = base.version, base.rows[base.rows != NONE]
    missing = np.array([version.images.rows[path] for path in base.missing], int)
    if not (len(missing) and len(rows)):
        return np.zeros(len(missing), bool)
    # They may have been encoded while the file was open, however it is sorted now.
    arrived = (missing > rows.max()) & bool(
        len(version.images) - rows.max() > FEW_ROWS + 1
    )
    return arrived | _after_the_end(version, rows, missing)


def _after_the_end(version: Tables, rows: Ints, missing: Ints) -> Bools:
    columns = (
        np.arange(len(version.images)),
        _ranks(version.classes.name)[version.labels],
        _ranks(version.images.path),
        version.assignments.confidence.round(4),
        version.images.novelty.round(6),
        version.confirmed.astype(int),
    )
    keys = (sign * column for column in columns for sign in (1, -1))
    fitting = [key for key in keys if (np.diff(key[rows]) >= 0).all()]
    order = next((key for key in fitting if np.ptp(key[rows])), None)
    if order is None:  # Nothing tells where the end is.
        return np.full(len(missing), len(missing) > FEW_ROWS)
    later = [key[missing] > key[rows[-1]] for key in fitting if not np.ptp(key[rows])]
    return np.any([order[missing] >= order[rows[-1]], *later], axis=0)


def _ranks(names: Texts) -> np.ndarray:
    return np.unique([name.casefold() for name in names], return_inverse=True)[1]
