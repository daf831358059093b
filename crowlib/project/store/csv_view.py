"""Write ``predictions.csv``, which shows the store and which a person may edit.

A spreadsheet can save a copy that it opened several steps ago. So each row has a stamp
of what crow wrote there: ``c`` or ``u`` for confirmed or not, and a code of the label.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from crowlib.core.arrays import Ints, row_blocks
from crowlib.core.checksums import checksum
from crowlib.data.csvfiles import csv_bytes, csv_lines
from crowlib.project.store.changes import differing
from crowlib.project.store.image_columns import OWN
from crowlib.project.store.spellings import loose_label
from crowlib.project.store.state import Tables, tables_of
from crowlib.project.store.tables import Images

SHOWN = "path", "novelty", "batch", "original", "taken", "given"  # Of `Images`.


@dataclass(frozen=True, eq=False)
class View:
    """The file's text for some tables.

    Attributes
    ----------
    described : the names of the columns in `Images.described`
    starts : where in the text each row begins, and where the last one ends
    """

    tables: Tables
    described: list[str]
    text: bytes
    starts: Ints

    @cached_property
    def checksum(self) -> str:
        return checksum(self.text)


def render(state: Tables, last: View | None = None) -> View:
    """Write the text. Rows that are as they were in the ``last`` view are taken from it."""
    rows, n = _changed_rows(last, state) if last else None, len(state.images)
    if last is None or rows is None:
        described, rows = [*state.images.described], np.arange(n)
        head = csv_bytes([dict.fromkeys([*OWN, *described])])
        last = View(state, described, head, np.array([len(head)]))
    old, starts = memoryview(last.text), last.starts[: n + 1]
    lengths = np.pad(np.diff(starts), (0, n + 1 - len(starts)))
    parts: list[bytes | memoryview] = []
    done = 0
    for block in (rows[block] for block in row_blocks(len(rows))):
        columns = cells(state, block, last.described).values()
        lines = [*csv_lines(zip(*columns, strict=True))]
        lengths[block] = [*map(len, lines)]
        begins, ends = (starts.take(block + k, mode="clip").tolist() for k in (0, 1))
        for begin, end, line in zip(begins, ends, lines, strict=True):
            parts += (old[done:begin], line) if done < begin else (line,)
            done = end
    text = b"".join([*parts, old[done : starts[-1]]])
    starts = np.concatenate([starts[:1], lengths]).cumsum()
    # Without its features, which an undo may be about to free.
    return View(Tables(**tables_of(state)), last.described, text, starts)


def _changed_rows(last: View, new: Tables) -> Ints | None:
    """List the rows whose text may differ, or return None if the columns may."""
    old, images = last.tables, new.images
    changed = np.zeros(len(images), bool)
    if old.images is not images:
        if not _same_columns(last, images):
            return None
        for name in SHOWN:
            changed[differing(getattr(old.images, name), getattr(images, name))] = True
        changed |= changed[images.original]
    altered = np.zeros(len(new.classes), bool)
    altered[differing(old.classes.name, new.classes.name)] = True
    altered[differing(old.novel, new.novel)] = True
    changed |= altered[new.labels]
    changed[differing(old.labels, new.labels)] = True
    changed[differing(old.confirmed, new.confirmed)] = True
    changed[differing(old.assignments.confidence, new.assignments.confidence)] = True
    return np.flatnonzero(changed)


def _same_columns(last: View, images: Images) -> bool:
    """Tell that rows have only been added, with no further column of the user's."""
    before = last.tables.images
    rows = differing(before.given, images.given)
    kept = len(images) >= len(before) or set(last.described) <= set(OWN)
    only_new = not len(rows) or rows[0] >= len(before)
    return kept and only_new and set(images.take(rows).described) <= set(last.described)


def cells(
    state: Tables, rows: Ints | None = None, described: Sequence[str] = ()
) -> dict[str, Sequence[str]]:
    """Return the text of each column, for all rows or for some.

    ``described`` are columns to include, even if these rows have none of them.
    """
    rows = np.arange(len(state.images)) if rows is None else rows
    images, labels = state.images.take(rows), state.labels[rows]
    words = np.array(["false", "true"], object)
    confirmed = state.confirmed[rows].astype(int)
    codes = np.array([*map(label_code, state.classes.name)], object)
    further = dict.fromkeys(described, [""] * len(rows))
    further |= {name: values.tolist() for name, values in images.described.items()}
    columns = (
        images.path.tolist(),
        state.classes.name[labels].tolist(),
        words[state.novel[labels].astype(int)].tolist(),
        [f"{value:.4f}" for value in state.assignments.confidence[rows].tolist()],
        [f"{value:.6f}" for value in images.novelty.tolist()],
        words[confirmed].tolist(),
        [*map(str, images.batch.tolist())],
        np.where(
            images.original != rows, state.images.path[images.original], ""
        ).tolist(),
        further.pop("folder"),
        further.pop("taken"),
        (np.array(["u", "c"], object)[confirmed] + codes[labels]).tolist(),
    )
    return dict(zip(OWN, columns, strict=True)) | further


@lru_cache(2**16)
def label_code(label: str) -> str:
    """It survives a spreadsheet's respelling, and a search and replace of the label."""
    return f"{zlib.crc32(loose_label(label).encode()):08x}"
