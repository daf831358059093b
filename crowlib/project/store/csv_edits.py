"""Work out what a person has changed in ``predictions.csv``."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from crowlib.core.arrays import Bools
from crowlib.core.errors import CrowError, listing
from crowlib.core.wording import counted, quoted
from crowlib.data.csv_columns import check_text
from crowlib.project.store import csv_view
from crowlib.project.store.csv_accidents import cut_off, restored, retyped_names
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


def read_edits(
    file: Path,
    state: Tables,
    versions: Callable[[], Iterable[Tables]],
    typed_before: Collection[int],
) -> Edits:
    """Take each row's difference from what crow wrote there, in any of its ``versions``.

    ``typed_before`` are the images that got their answers from an earlier save.
    """
    saved = SavedRows.read(file, state.images.rows)
    if not (saved.stamps.any() or any(map(str.strip, saved.labels))):
        raise CrowError(
            f"{file} has no row with a label; delete it to have it rewritten"
        )
    origin = find_origin(saved, versions(), _told_by_stamp(saved, state))
    _refuse_unknown_paths(saved, state, origin)
    has_notes = saved.has_other_text(origin.closest[0].version.images.described)
    losses = ["it has notes or columns of your own"] * has_notes
    if retyped := retyped_names(saved, origin.closest[0]):
        saved = restored(saved, origin.closest[0], retyped)
        origin = find_origin(saved, versions(), _told_by_stamp(saved, state))
        pairs = (
            f"{quoted([old])} became {quoted([new])}" for old, new in retyped.items()
        )
        losses.append(
            f"all of {listing(pairs, 3)}, as a spreadsheet may write it, so that was not "
            "taken in; rename or merge the class in crow if you meant it"
        )
    first, *others = (_edits(saved, state, origin, base) for base in origin.closest)
    if any((e.answers, e.deleted) != (first.answers, first.deleted) for e in others):
        loss = (
            "crow cannot tell which version it was made from, so took nothing from it"
        )
        return Edits(losses=[loss])
    base = origin.closest[0]
    losses += [*first.losses, *_losses(saved, state, base)]
    losses += _overruled(saved, state, base, first, typed_before)
    alike = {
        new: old for old, new in retyped.items() if loose_label(old) == loose_label(new)
    }
    return replace(first, losses=losses, respelt=first.respelt | alike)


def _told_by_stamp(saved: SavedRows, *versions: Tables) -> Bools:
    """Find the rows whose stamps show any edit. None can tell 1.1 from 1.10."""
    uses = (Counter(map(loose_label, version.numbers)) for version in versions)
    twins = {label for counts in uses for label, n in counts.items() if n > 1}
    has_twin = each(lambda label: loose_label(label) in twins, saved.labels)
    return (saved.stamps != "") & ~(has_twin & saved.keeps_label)


def _refuse_unknown_paths(saved: SavedRows, state: Tables, origin: Origin) -> None:
    """Refuse a path that the project never had, unless a later copy of it added that."""
    later = saved.keeps_label & (saved.numbers("batch") > state.images.batch.max())
    for row in (saved.rows[n] for n in np.flatnonzero(~origin.ever_listed & ~later)):
        check_text(row.key, row)
        raise CrowError(
            f"{row.place}: {row.key!r} is not one of the images of this project. "
            "Change only the columns label and confirmed, or delete whole rows."
        )


def _edits(saved: SavedRows, state: Tables, origin: Origin, base: Comparison) -> Edits:
    """Return the edits, supposing that the file was made from ``base``."""
    edits, classes = Edits(), Spellings(state.numbers, loose_label)
    by_stamp = _told_by_stamp(saved, state, base.version)
    if base.misfits.any():  # In another copy of the project, guesses differ too.
        by_stamp |= (saved.stamps != "") & ~saved.was_confirmed
    stamp_differs = ~saved.keeps_label | (saved.ticked & ~saved.was_confirmed)
    edited = np.where(by_stamp, stamp_differs, base.differs)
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
    typed, n_outdated = dict[str, str](), 0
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
        if state.confirmed[image] and label == state.classes.name[state.labels[image]]:
            continue
        if base.answered_since[number]:  # It is saved again, from a window left open.
            n_outdated += 1
        else:
            edits.answers[path] = label or None
    if n_outdated:
        edits.losses.append(
            f"{counted(n_outdated, 'edit')} had been taken in before, and later steps stand"
        )
    if not base.misfits.any():
        is_cut = cut_off(base)
        rows = (state.images.rows.get(path, NONE) for path in base.missing[~is_cut])
        labelled = [row for row in rows if row != NONE and state.labels[row]]
        edits.deleted.extend(state.images.path[labelled])
        if n_cut := int(is_cut.sum()):
            edits.losses.append(
                f"its end lacks {counted(n_cut, 'row')}, which changed nothing; to set an "
                "image aside, clear its label"
            )
    return edits


def _overruled(
    saved: SavedRows,
    state: Tables,
    base: Comparison,
    edits: Edits,
    typed_before: Collection[int],
) -> list[str]:
    """Count the unedited rows that may yet be a person's word against the project's.

    They were confirmed when crow wrote them, or an edit may have been typed back.
    """
    images = each(lambda path: state.images.rows.get(path, NONE), saved.paths, int)
    meant = saved.was_confirmed | np.isin(images, [*typed_before])
    meant &= (images != NONE) & (base.rows != NONE) & ~base.differs
    meant &= ~each(edits.answers.__contains__, saved.paths)
    then = state.merged[base.version.labels[base.rows]]
    if not (count := int((meant & (then != state.labels[images])).sum())):
        return []
    return [
        f"the project has had other labels for {counted(count, 'row')} since it was "
        "written, and keeps them; open the file again to change those"
    ]


def _losses(saved: SavedRows, state: Tables, base: Comparison) -> Iterator[str]:
    by_stamp = _told_by_stamp(saved, state)
    if saved.is_cut:
        yield "its last line is cut short, and changed nothing"
    if len(unclear := saved.column("confirmed")[saved.unclear]):
        yield (
            f"under confirmed, {counted(len(unclear), 'cell')} such as {unclear[0]!r} "
            "said neither true nor false, and changed nothing"
        )
    if base.misfits.any():
        yield (
            "it is from another copy of the project, or from before the last images "
            "joined it, so only its answers were taken in"
        )
    elif not by_stamp.all() and base.version is not state:
        yield "it is an old copy, so only its differences from that version were taken in"
    elif by_stamp.any() or base.version is state:
        written = csv_view.cells(base.version)
        # A spreadsheet writes every time in a way of its own.
        for name in (
            name for name in written if name not in ("path", "label", "taken")
        ):
            ours, theirs = (
                np.array(written[name], object)[base.rows],
                saved.column(name),
            )
            if name == "confirmed":
                ours[saved.ticked] = "true"
                ours[saved.unclear] = theirs[saved.unclear]
            rows = (theirs != ours) & (theirs != "") & (base.rows != NONE)
            if not all(map(_means_the_same, theirs[rows], ours[rows])):
                yield f"it has changes under {name}, which crow does not take in"


def _means_the_same(typed: str, written: str) -> bool:
    if written in ("true", "false"):
        return typed.casefold() in (YES if written == "true" else NO)
    if NUMBER.fullmatch(written):
        return abs(as_number(typed) - float(written)) <= SHOWN_ROUNDING
    return loose_path(typed).casefold() == loose_path(written).casefold()
