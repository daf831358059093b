"""H-scores with their intervals, and paired differences from a reference."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from crowlib.evaluation import intervals
from crowlib.evaluation.metrics import h_score
from crowlib.evaluation.results import Results, Scores, SplitKey, count_caption
from crowlib.evaluation.scores import Row
from crowlib.evaluation.table import Cell, Column, Line, Table

COLUMNS = [
    *(Column(title, ranked=False) for title in ("seen", "unseen", "H-score")),
    Column("difference", ranked=False, signed=True),
]
TEST_COLUMNS = [
    COLUMNS[-1],
    *(Column(title, ranked=False, digits=0) for title in ("wins", "losses", "ties")),
    *(Column(title, ranked=False, digits=4) for title in ("p", "corrected p")),
]
UNRECORDED = (
    "matched by name alone: an earlier version did not record the data and the classes"
)


@dataclass(frozen=True)
class Entry:
    """A line's labels, by their headings, and its scores on one split."""

    labels: Mapping[str, str]
    scores: Scores


@dataclass(frozen=True)
class Comparison:
    """An entry against a reference, on the pairs and seeds that both have."""

    key: SplitKey
    entry: Entry
    reference: Entry | None

    @cached_property
    def sides(self) -> tuple[Scores, Scores] | None:
        """Both sides' rows, in one order."""
        if self.reference is None or self.reference is self.entry:
            return None
        ours, theirs = self.entry.scores, self.reference.scores
        return ours.shared_with(theirs), theirs.shared_with(ours)

    @cached_property
    def obstacle(self) -> str | None:
        """Say why there is no difference, if there is a reference."""
        if not self.sides:
            return None
        if not self.sides[0].rows:
            return "it shares no pair and seed with the reference"
        reasons = map(_mismatch, *(side.rows for side in self.sides))
        return next(filter(None, reasons), None)

    @property
    def caveats(self) -> list[str]:
        if not (self.sides and self.reference):
            return []
        if self.obstacle:
            where = f"{self.key.dataset} {self.key.split}"
            return [f"no difference on {where}: {self.obstacle}"]
        rows, notes = [row for side in self.sides for row in side.rows], []
        if len(rows) < len(self.entry.scores.rows) + len(self.reference.scores.rows):
            notes.append("the difference uses only the seeds and pairs that both have")
        if any(row.get("data") == "" for row in rows):
            notes.append(UNRECORDED)
        return notes


def _mismatch(ours: Row, theirs: Row) -> str | None:
    """Compare what two rows record of their problem. A blank matches anything."""

    def differs(column: str) -> bool:
        values = {row.get(column, "") for row in (ours, theirs)}
        return len(values) > 1 and "" not in values

    is_recorded = ours.get("classes") and theirs.get("classes")
    if differs("classes" if is_recorded else "split_settings") or differs("n_classes"):
        return "its seen or unseen classes are not the reference's"
    # Two backbones' precomputed features differ, even on the same images.
    are_images = all(r.get("content", "").startswith("images") for r in (ours, theirs))
    comparable = are_images or ours["backbone"] == theirs["backbone"]
    if differs("data") or (comparable and differs("content")):
        return "its data are not the reference's"
    return None


def run_comparisons(results: Results) -> Iterator[Comparison]:
    """Set every run against CROW's default, or else against the split's first run."""
    runs = sorted(
        results.runs, key=lambda run: run.method != "crow" or bool(run.changes)
    )
    for key in results.splits(runs):
        entries = []
        for run in runs:
            labels = {"Method": run.method, "Variant": run.shown_variant}
            if scores := results.get(run, key):
                backbone = {"Backbone": run.backbone} if run.backbone else {}
                entries.append(Entry(labels | backbone, scores))
        yield from against_first(key, entries, entries)


def against_first(
    key: SplitKey, entries: Sequence[Entry], candidates: Sequence[Entry]
) -> Iterator[Comparison]:
    """Take the first candidate as the reference, on an entry's backbone if it has that."""
    first = next(iter(candidates), None)
    twins = {
        other.labels.get("Backbone"): other
        for other in candidates
        if first and _name(other) == _name(first)
    }
    for entry in entries:
        yield Comparison(key, entry, twins.get(entry.labels.get("Backbone"), first))


def difference_table(name: str, comparisons: Sequence[Comparison]) -> Table:
    """Give each entry a line on each split, with its difference from the reference."""
    references = {_name(c.reference) for c in comparisons if c.reference}
    against = references.pop() if len(references) == 1 else "the line that has none"
    caption = (
        "Seen and unseen accuracy and H-score (%), with its 95% interval over seeds. The "
        f"difference is the H-score minus that of {against}, paired by seed and domain "
        "pair, with a 95% bootstrap interval over the pairs."
    ) + count_caption(c.entry.scores for c in comparisons)
    headings = ["Data set", "Split", *comparisons[0].entry.labels]
    return Table(name, caption, headings, COLUMNS, [*map(_line, comparisons)])


def significance_table(comparisons: Sequence[Comparison]) -> Table | None:
    """Test each entry against its reference, over all the pairs of all the splits."""
    names = [(c.key, _name(c.entry)) for c in comparisons]
    headings = [h for h in comparisons[0].entry.labels if h != "Backbone"]
    headings += ["Backbone"] * (len(set(names)) < len(names))
    headings += ["Protocol"] * (len({c.key.protocol for c in comparisons}) > 1)
    groups = defaultdict(list)
    for c in comparisons:
        if c.sides and c.reference:
            labels = {**c.entry.labels, "Protocol": c.key.protocol}
            groups[*(labels[h] for h in headings), _name(c.reference)].append(c)
    if not groups:
        return None
    changes = {
        labels: np.array([x for c in group for x in _by_pair(c)])
        for labels, group in groups.items()
    }
    p_values = {k: intervals.sign_flip_p(x) for k, x in changes.items() if len(x)}
    corrected = dict(zip(p_values, intervals.holm([*p_values.values()]), strict=True))
    lines = []
    for key, group in groups.items():
        cells: list[Cell | None] = [None] * len(TEST_COLUMNS)
        if len(x := changes[key]):
            means = intervals.bootstrap_weights(len(x)) @ x
            ends = intervals.central_interval(means) if len(x) > 1 else None
            counts = sum(x > 0), sum(x < 0), sum(x == 0)
            figures = map(float, (*counts, p_values[key], corrected[key]))
            cells = [Cell(round(x.mean(), 2), interval=ends), *map(Cell, figures)]
        notes = (note for c in group for note in (*c.entry.scores.notes, *c.caveats))
        lines.append(Line(key, cells, [*dict.fromkeys(notes)]))
    caption = (
        "The mean difference in H-score (%) over every domain pair of every split, each "
        "averaged over seeds, with a 95% paired bootstrap interval. Wins, losses and "
        "ties count those pairs. p is from a two-sided sign-flip test, and is corrected "
        f"by Holm's method for this table's comparisons ({len(p_values)})."
    ) + count_caption(c.entry.scores for c in comparisons)
    return Table("significance", caption, [*headings, "Against"], TEST_COLUMNS, lines)


def _name(entry: Entry) -> str:
    name = f"{entry.labels['Method']} ({entry.labels['Variant']})"
    experiment = entry.labels.get("Experiment")
    return f"{name} in {experiment}" if experiment else name


def _line(comparison: Comparison) -> Line:
    key, entry = comparison.key, comparison.entry
    scores, notes = entry.scores, [*entry.scores.notes, *comparison.caveats]
    if scores.partial:
        notes.append(f"only {len(scores.pairs)} of {scores.n_pairs} pairs")
    cells = []
    for name in "seen", "unseen", "h_score":
        values = scores.by_seed(name)
        ends = intervals.interval(values) if name == "h_score" else None
        cells.append(_cell(values, scores.partial, ends))
    difference = None
    if comparison.sides and not comparison.obstacle:
        ours, theirs = comparison.sides
        change = ours.by_seed("h_score") - theirs.by_seed("h_score")
        if len(ours.pairs) > 1:
            weights = intervals.bootstrap_weights(len(ours.pairs))
            resampled = _resampled(ours, weights) - _resampled(theirs, weights)
            ends = intervals.central_interval(resampled)
        elif ends := intervals.interval(change):
            notes.append(
                "with one pair, the difference's interval covers only the seeds"
            )
        difference = _cell(change, ours.partial, ends)
    labels = [key.dataset, key.split, *entry.labels.values()]
    return Line(labels, [*cells, difference], notes)


def _cell(
    values: np.ndarray, partial: bool, ends: intervals.Interval | None
) -> Cell | None:
    if np.isnan(values).any():
        return None
    return Cell(round(float(values.mean()), 2), partial=partial, interval=ends)


def _resampled(scores: Scores, weights: np.ndarray) -> np.ndarray:
    """Compute the table's H-score for each resample of the pairs."""
    frame, means = pd.DataFrame(scores.rows), []
    for measure in "seen", "unseen":
        grid = frame.pivot(index=["source", "target"], columns="seed", values=measure)
        known = grid.notna().to_numpy()
        with np.errstate(invalid="ignore"):
            means.append(weights @ grid.fillna(0).to_numpy(float) / (weights @ known))
    seen, unseen = means
    harmonic = 2 * seen * unseen / np.maximum(seen + unseen, 1e-12)
    return np.nanmean(np.where(np.isnan(harmonic), np.fmax(*means), harmonic), axis=1)


def _by_pair(comparison: Comparison) -> list[float]:
    """List each pair's difference in H-score, as a mean over its seeds."""
    if comparison.obstacle or not comparison.sides:
        return []
    found = defaultdict(list)
    for ours, theirs in zip(*(side.rows for side in comparison.sides), strict=True):
        first, second = (h_score(row["seen"], row["unseen"]) for row in (ours, theirs))
        found[ours["source"], ours["target"]].append(first - second)
    return [round(float(np.mean(changes)), 6) for changes in found.values()]
