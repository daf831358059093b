"""``predictions.csv``: a view of the project that a person may edit.

A spreadsheet can save a copy that it opened several changes ago. So each row has a stamp
of what crow wrote in it, and only a row that disagrees with its own stamp is an edit.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from crowlib.artifacts.changes import UNANSWERED
from crowlib.core.arrays import Ints, row_blocks
from crowlib.core.errors import CrowError
from crowlib.data.csvfiles import csv_bytes
from crowlib.data.sheets import Row
from crowlib.methods.learning.learner import Belief
from crowlib.project.corrections import Spellings, class_for, loose_label, read_rows
from crowlib.project.state import State

COLUMNS = (
    *("path", "label", "novel", "confidence", "novelty"),
    *("confirmed", "batch", "duplicate_of", "stamp"),
)
BLOCK_ROWS = 256
YES = {"true", "yes", "y", "x", "1", "1.0", "wahr", "vrai", "verdadero", "vero", "waar"}
NO = {"false", "no", "n", "", "0", "0.0", "falsch", "faux", "falso", "onwaar"}


@dataclass(frozen=True)
class Edits:
    """What a person did to the file.

    Attributes
    ----------
    answers : the new label of each path; None where it was cleared
    deleted : the paths whose rows are gone
    respelt : each typed label that was taken for an existing class, and that class
    other_columns : whether the file has columns that crow would not write again
    """

    answers: dict[str, str | None] = field(default_factory=dict)
    deleted: list[str] = field(default_factory=list)
    respelt: dict[str, str] = field(default_factory=dict)
    other_columns: bool = False


def render(state: State, belief: Belief) -> bytes:
    return b"".join(render_blocks(state, belief))


def render_blocks(state: State, belief: Belief) -> Iterator[bytes]:
    """Yield the file a little at a time, so that other threads are not kept waiting."""
    images, words = state.images, np.array(["false", "true"], object)
    names = np.array([entry.name for entry in state.classes], object)
    stamps = np.array([_stamp(entry.name) for entry in state.classes], object)
    is_copy = state.originals != np.arange(len(images))
    yield csv_bytes([COLUMNS])
    for block in row_blocks(len(images), BLOCK_ROWS):
        labels = belief.labels[block]
        confirmed = (state.answers[block] != UNANSWERED).astype(int)
        originals = np.where(is_copy[block], images.paths[state.originals[block]], "")
        columns = (
            images.paths[block],
            names[labels],
            words[state.novel[labels].astype(int)],
            [f"{value:.4f}" for value in belief.confidence[block].tolist()],
            [f"{value:.6f}" for value in images.novelty[block].tolist()],
            words[confirmed],
            images.batches[block].tolist(),
            originals,
            np.array(["u", "c"], object)[confirmed] + stamps[labels],
        )
        yield csv_bytes(zip(*columns, strict=True))


def read_edits(file: Path, state: State, labels: Ints, *, stamped: bool) -> Edits:
    """Compare the file with its stamps or, where there are none, with ``labels``."""
    rows = read_rows(file, state.images.paths.tolist())
    if not any(row.value.strip() for _, row in rows):
        raise CrowError(
            f"{file} has no row with a label; delete it to have it rewritten"
        )
    classes = Spellings(state.numbers, loose_label)
    former = {
        old: n for n, c in state.numbers.items() for old in state.classes[c].former
    }
    respelt: dict[str, str] = {}
    typed: dict[str, str] = {}
    answers: dict[str, str | None] = {}
    for path, row in rows:
        place = state.rows[path]
        now, is_confirmed = state.classes[labels[place]].name, state.confirmed[place]
        stamp = row.others.get("stamp", "").strip().lower() if stamped else ""
        if len(stamp) != 9 or stamp[0] not in "uc":
            stamp = ""
        ticked = _is_ticked(row) and not (stamp[0] == "c" if stamp else is_confirmed)
        if stamp[1:] == _stamp(row.value) and not ticked:
            continue
        label = class_for(row, classes, respelt)
        if label not in state.numbers:
            label = former.get(label, label)
        if typed.setdefault(path, label) != label:
            raise CrowError(
                f"{row.place}: {path} is labelled {label!r} here and "
                f"{typed[path]!r} above; an image can have only one label"
            )
        if label != now or (not is_confirmed and (ticked or stamp)):
            answers[path] = label or None
    listed = np.zeros(len(labels), bool)
    listed[[state.rows[path] for path, _ in rows]] = True
    # A copy from before a batch was added lacks all of that batch.
    batches = state.images.batches
    gone = ~listed & np.isin(batches, batches[listed]) & (labels > 0)
    others = bool(set(rows[0][1].others) - set(COLUMNS))
    return Edits(answers, state.images.paths[gone].tolist(), respelt, others)


def _stamp(label: str) -> str:
    """It survives a spreadsheet's respelling, and a search and replace of the label."""
    return f"{zlib.crc32(loose_label(label).encode()):08x}"


def _is_ticked(row: Row) -> bool:
    cell = row.others.get("confirmed", "").strip()
    if cell.casefold() not in YES | NO:
        raise CrowError(f"{row.place}: confirmed must be true or false, not {cell!r}")
    return cell.casefold() in YES
