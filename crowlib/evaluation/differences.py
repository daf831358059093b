"""H-scores with their intervals, and paired differences from a reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from crowlib.evaluation.intervals import interval
from crowlib.evaluation.results import Results, Scores, SplitKey
from crowlib.evaluation.table import Cell, Column, Line, Table

COLUMNS = [
    *(Column(title, ranked=False) for title in ("seen", "unseen", "H-score")),
    Column("difference", ranked=False, signed=True),
]


@dataclass(frozen=True)
class Entry:
    """A line's labels, by their headings, and its scores on one split."""

    labels: Mapping[str, str]
    scores: Scores


def interval_table(results: Results) -> Table:
    """Set every run against CROW's default, or else against the split's first run."""
    groups = {}
    for key in results.splits(results.runs):
        runs = sorted(results.runs, key=lambda r: r is not results.reference("crow"))
        entries = [
            Entry(
                {"Method": r.method, "Variant": r.variant if r.changes else "default"},
                s,
            )
            for r in runs
            if (s := results.get(r, key))
        ]
        groups[key] = entries, entries[0]
    return difference_table("intervals", groups)


def difference_table(
    name: str, groups: Mapping[SplitKey, tuple[Sequence[Entry], Entry | None]]
) -> Table:
    """Give each split's entries a line, with their differences from its reference."""
    lines, references = [], []
    for key, (entries, reference) in groups.items():
        for entry in entries:
            labels = {"Data set": key.dataset, "Split": key.split, **entry.labels}
            lines.append(_line([*labels.values()], entry, reference))
        if reference:
            references.append(_name(reference))
    against = "the line that has none"
    if len(set(references)) == 1:
        against = references[0]
    caption = (
        "Seen and unseen accuracy and H-score (%). The difference is in H-score from "
        f"{against}, paired by seed and domain pair."
    )
    return Table(name, caption, [*labels], COLUMNS, lines)


def _name(entry: Entry) -> str:
    name = f"{entry.labels['Method']} ({entry.labels['Variant']})"
    experiment = entry.labels.get("Experiment")
    return f"{name} in {experiment}" if experiment else name


def _line(labels: Sequence[str], entry: Entry, reference: Entry | None) -> Line:
    scores, notes = entry.scores, entry.scores.notes
    if scores.partial:
        notes.append(f"only {len(scores.pairs)} of {scores.n_pairs} pairs")
    cells = [
        _cell(scores.by_seed(name), scores.partial, bounded=name == "h_score")
        for name in ("seen", "unseen", "h_score")
    ]
    difference = None
    if reference and reference is not entry:
        ours = scores.shared_with(reference.scores)
        theirs = reference.scores.shared_with(scores)
        if ours.rows:
            change = ours.by_seed("h_score") - theirs.by_seed("h_score")
            difference = _cell(change, ours.partial, bounded=True)
        if not len(ours.rows) == len(scores.rows) == len(reference.scores.rows):
            notes.append("the difference uses only the seeds and pairs that both have")
    return Line(labels, [*cells, difference], notes)


def _cell(values: np.ndarray, partial: bool, *, bounded: bool) -> Cell | None:
    if np.isnan(values).any():
        return None
    ends = interval(values) if bounded else None
    return Cell(round(float(values.mean()), 2), partial=partial, interval=ends)
