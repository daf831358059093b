"""Work out what a person has changed in ``predictions.csv``."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from crowlib.core.arrays import Bools
from crowlib.core.errors import CrowError
from crowlib.core.wording import counted, quoted
from crowlib.data.sheets import check_text
from crowlib.project.store import csv_view
from crowlib.project.store.csv_rows import NO, YES, SavedRows, as_number, each
from crowlib.project.store.csv_versions import Comparison, Origin, find_origin
from crowlib.project.store.spellings import (
    NUMBER,
    Spellings,
    class_for,
    loose_label,
    loose_path,
)
from crowlib.project.store.state import Tables
from crowlib.project.store.tables import NONE

SHOWN_ROUNDING = 0.0051  # A spreadsheet may save numbers as it shows them.


@dataclass(frozen=True)
class Edits:
    """What a person did to the file.

    Attributes
    ----------
    answers : the new label of each path; None where it was cleared
    deleted : the paths whose rows are gone
    respelt : each typed label that was taken for an existing class, and that class
    losses : why writing the file again would lose something, if it would
    """

    answers: dict[str, str | None] = field(default_factory=dict)
    deleted: list[str] = field(default_factory=list)
    respelt: dict[str, str] = field(default_factory=dict)
    losses: list[str] = field(default_factory=list)


def read_edits(file: Path, state: Tables, versions: Iterable[Tables]) -> Edits:
    """Take each row's difference from what crow wrote there, in any of its ``versions``."""
    saved = SavedRows.read(file, state.images.rows)
    if not (saved.stamps.any() or any(map(str.strip, saved.labels))):
        raise CrowError(
            f"{file} has no row with a label; delete it to have it rewritten"
        )
    # A stamp cannot tell apart classes such as 1.1 and 1.10, or Aa and AA.
    uses = Counter(map(loose_label, state.numbers))
    has_twin = each(lambda label: uses[loose_label(label)] > 1, saved.labels)
    by_stamp = (saved.stamps != "") & ~(has_twin & saved.keeps_label)
    origin = find_origin(saved, versions, by_stamp)
    _refuse_unknown_paths(saved, state, origin)
    first, *others = (
        _edits(saved, state, origin, base, by_stamp) for base in origin.closest
    )
    if any((e.answers, e.deleted) != (first.answers, first.deleted) for e in others):
        loss = (
            "crow cannot tell which version it was made from, so took nothing from it"
        )
        return Edits(losses=[loss])
    first.losses.extend(_losses(saved, state, origin.closest[0], by_stamp))
    return first


def _refuse_unknown_paths(saved: SavedRows, state: Tables, origin: Origin) -> None:
    """Pass only those of an undone batch, or of a later copy of the project."""
    later = saved.keeps_label & (saved.numbers("batch") > state.images.batch.max())
    for row in (saved.rows[n] for n in np.flatnonzero(~origin.ever_listed & ~later)):
        check_text(row.key, row)
        raise CrowError(
            f"{row.place}: {row.key!r} is not one of the images of this project. "
            "Change only the columns label and confirmed, or delete whole rows."
        )


def _edits(
    saved: SavedRows, state: Tables, origin: Origin, base: Comparison, by_stamp: Bools
) -> Edits:
    """Return the edits, supposing that the file was made from ``base``."""
    edits, classes = Edits(), Spellings(state.numbers, loose_label)
    stamp_differs = ~saved.keeps_label | (saved.ticked & ~saved.was_confirmed)
    edited = np.where(by_stamp, stamp_differs, base.differs)
    edited &= ~_lost_zeros(saved, base, edits.losses)
    # This database never had these answers, so it is an older copy than the file.
    edited |= saved.was_confirmed & ~origin.ever_stamped
    gone = ~each(state.images.rows.__contains__, saved.paths)
    if n_gone := int((edited & gone).sum()):
        edits.losses.append(
            f"it labels {counted(n_gone, 'image')} that the project lacks"
        )
    written = base.version.classes.name[base.version.labels[base.rows]]
    respelt = ~(edited | by_stamp | gone | base.differs) & (saved.labels != written)
    edits.respelt.update(
        zip(map(str.strip, saved.labels[respelt]), written[respelt], strict=True)
    )
    typed: dict[str, str] = {}
    for number in np.flatnonzero(edited & ~gone):
        row, path = saved.rows[number], saved.paths[number]
        meant = base.version.numbers.get(row.value)  # It may have another name by now.
        if meant and state.classes.present[meant]:
            label = state.classes.name[state.merged[meant]]
        else:
            label = class_for(row, classes, edits.respelt)
        if typed.setdefault(path, label) != label:
            raise CrowError(
                f"{row.place}: {path} is labelled {label!r} here and "
                f"{typed[path]!r} above; an image can have only one label"
            )
        image = state.images.rows[path]
        if (
            label != state.classes.name[state.labels[image]]
            or not state.confirmed[image]
        ):
            edits.answers[path] = label or None
    if not base.misfits.any():
        rows = (state.images.rows.get(path, NONE) for path in base.missing)
        labelled = [row for row in rows if row != NONE and state.labels[row]]
        edits.deleted.extend(state.images.path[labelled])
    return edits


def _lost_zeros(saved: SavedRows, base: Comparison, losses: list[str]) -> Bools:
    """Find the classes of which every row was shortened, as from 1.10 to the class 1.1."""
    found, labels = np.zeros(len(saved), bool), base.version.labels[base.rows]
    for number in np.unique(labels[base.differs & (base.rows != NONE)]).tolist():
        name, rows = base.version.classes.name[number], labels == number
        if not NUMBER.fullmatch(name) or len(typed := set(saved.labels[rows])) > 1:
            continue
        if len(new := typed.pop()) < len(name) and loose_label(new) == loose_label(
            name
        ):
            found |= rows
            losses.append(
                f"all of {quoted([name])} became {quoted([new])}, as a spreadsheet would "
                "write it, so that was not taken in; merge the classes if you meant it"
            )
    return found


def _losses(
    saved: SavedRows, state: Tables, base: Comparison, by_stamp: Bools
) -> Iterator[str]:
    if saved.has_other_text():
        yield "it has notes or columns of your own"
    if base.misfits.any():
        yield "it is from another copy of the project, so only its answers were taken in"
    elif not by_stamp.all() and base.version is not state:
        yield "it is an old copy, so only its differences from that version were taken in"
    elif by_stamp.any() or base.version is state:
        written = csv_view.cells(base.version)
        for name in csv_view.COLUMNS[2:]:
            ours = np.array(written[name], object)[base.rows]
            if name == "confirmed":
                ours[saved.ticked] = "true"
            theirs = saved.column(name)
            rows = (theirs != ours) & (theirs != "") & (base.rows != NONE)
            if not all(map(_means_the_same, theirs[rows], ours[rows])):
                yield f"it has changes under {name}, which crow does not take in"


def _means_the_same(typed: str, written: str) -> bool:
    if written in ("true", "false"):
        return typed.casefold() in (YES if written == "true" else NO)
    if NUMBER.fullmatch(written):
        return abs(as_number(typed) - float(written)) <= SHOWN_ROUNDING
    return loose_path(typed).casefold() == loose_path(written).casefold()
