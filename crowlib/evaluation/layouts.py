"""The paper's tables, for whatever was run."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from crowlib.evaluation.differences import (
    difference_table,
    run_comparisons,
    significance_table,
)
from crowlib.evaluation.results import (
    MEASURES,
    Results,
    Scores,
    SplitKey,
    count_caption,
)
from crowlib.evaluation.runs import MATCHING_THRESHOLD, THRESHOLD_SCALE, Run
from crowlib.evaluation.table import Cell, Column, Line, Table

Cells = list[Cell | None]
UNRANKED = "not ranked, since it is scored with help from target labels"
FURTHER_MEASURES = {
    "acc_all": "All",
    "acc_old": "Old",
    "acc_new": "New",
    "auroc": "AUROC",
    "n_classes": "classes",
    "n_classes_estimated": "estimated",
}


def _changes(*keys: str) -> Callable[[Run], bool]:
    return lambda run: bool(run.changes) and set(run.changes) <= set(keys)


def _drops_a_loss(run: Run) -> bool:
    weights = _changes("finetune.source_weight", "finetune.balance_weight")
    return weights(run) and 0 in run.changes.values()


# A variant joins a table by what it changes, not by its name.
ABLATIONS: dict[str, tuple[str, Callable[[Run], bool]]] = {
    "finetuning": ("Fine-tuning depth (Table 4)", _changes("finetune.train")),
    "losses": ("Each loss removed (Table 5)", _drops_a_loss),
    "backbones": ("Backbones (Tables 6 and 7)", _changes("backbone", "weights")),
    "kmeans": ("K-means alone (Table 9)", lambda run: run.method == "kmeans"),
    "zero-shot": ("Zero-shot CLIP (Table 10)", lambda run: run.method == "zero-shot"),
    "lambda": ("Lambda (Table 11)", _changes("finetune.balance_weight")),
    "class-count": ("The number of classes (Table 12)", _changes("class_count")),
    "thresholds": (
        "Thresholds (Figure 5)",
        _changes(MATCHING_THRESHOLD, THRESHOLD_SCALE),
    ),
    "clustering": ("The clustering algorithm", _changes("clustering.algorithm")),
    "unseen-classes": ("Unseen classes drawn at random", _changes("shuffle_classes")),
}


def lay_out(results: Results) -> Iterator[Table]:
    """Make the tables. The main ones show the default settings, or else every variant."""
    runs = main_runs(results)
    keys = results.splits(runs)
    discovery = [key for key in keys if key.protocol == "discovery"]
    if discovery:
        yield summary(results, runs, discovery)
    if unida := [key for key in keys if key.protocol == "unida"]:
        yield _unida(results, runs, unida)
    by_share = defaultdict(list)
    for key in discovery:
        by_share[results.datasets[key.dataset].seen_percent[key.split]].append(key)
    for percent, group in by_share.items():
        yield _accuracies(results, runs, group, percent)
    for key in keys:
        if len(results.datasets[key.dataset].pairs) > 1:
            yield _pairs(results, runs, key)
    yield from _ablations(results)
    comparisons = [*run_comparisons(results)]
    yield difference_table("intervals", comparisons)
    if tests := significance_table(comparisons):
        yield tests
    yield _measures(results)


def main_runs(results: Results) -> list[Run]:
    return [run for run in results.runs if not run.changes] or results.runs


def cell(scores: Scores | None, measure: str = "h_score") -> Cell | None:
    return Cell.over_seeds(scores.by_seed(measure), scores.partial) if scores else None


def summary(results: Results, runs: Sequence[Run], keys: Sequence[SplitKey]) -> Table:
    def cells(run: Run) -> Cells:
        found = [results.get(run, key) for key in keys]
        whole = [s.by_seed("h_score") for s in found if s and not s.partial]
        average = (
            Cell.over_seeds(np.mean(whole, 0)) if len(whole) == len(keys) else None
        )
        return [*map(cell, found), average]

    columns = [*(Column(key.split, key.dataset) for key in keys), Column("Average")]
    caption = (
        "H-score (%) by seen/unseen split, in the layout of the paper's Table 2. The "
        "average is the mean of the other columns, where all of them are complete."
    )
    return _table(results, runs, keys, "summary", caption, columns, cells)


def _unida(results: Results, runs: Sequence[Run], keys: Sequence[SplitKey]) -> Table:
    def cells(run: Run) -> Cells:
        return [cell(results.get(run, key)) for key in keys]

    columns = [Column(key.split, key.dataset) for key in keys]
    caption = (
        "UniDA H-score (%) by shared/source-private/target-private split, or accuracy "
        "where no class is target-private, in the layout of the paper's Table 13."
    )
    return _table(results, runs, keys, "summary-unida", caption, columns, cells)


def _accuracies(
    results: Results, runs: Sequence[Run], keys: Sequence[SplitKey], percent: int
) -> Table:
    def cells(run: Run) -> Cells:
        return [cell(results.get(run, key), name) for key in keys for name in MEASURES]

    columns = [column for key in keys for column in _measure_columns(key)]
    caption = (
        f"Seen and unseen accuracy and H-score (%) with about {percent}% of the classes "
        "seen, in the layout of the paper's Tables 3, 23 and 24."
    )
    return _table(
        results, runs, keys, f"accuracy-{percent}-seen", caption, columns, cells
    )


def _pairs(results: Results, runs: Sequence[Run], key: SplitKey) -> Table:
    pairs = results.datasets[key.dataset].pairs

    def cells(run: Run) -> Cells:
        scores = results.get(run, key)
        assert scores
        average = None if scores.partial else cell(scores)
        return [*(cell(scores.of_pair(pair)) for pair in pairs), average]

    domains = dict.fromkeys(domain for pair in pairs for domain in pair)
    letters = {domain: domain[0].upper() for domain in domains}
    caption = (
        f"H-score (%) on {key.dataset} ({key.split}) by source and target, in the layout "
        "of the paper's Tables 14 to 22. The average is the H-score of the mean accuracies."
    )
    if len(set(letters.values())) == len(letters):
        caption += f" {', '.join(f'{v}: {k}' for k, v in letters.items())}."
    else:
        letters = {domain: domain for domain in domains}
    columns = [Column(f"{s}→{t}", short=f"{letters[s]}→{letters[t]}") for s, t in pairs]
    name = f"pairs-{key.dataset}-{key.split}"
    return _table(
        results, runs, [key], name, caption, [*columns, Column("Average")], cells
    )


def _measures(results: Results) -> Table:
    lines = []
    for key in results.splits(results.runs):
        for run in results.runs:
            if scores := results.get(run, key):
                means = (round(scores.mean(name), 2) for name in FURTHER_MEASURES)
                cells = [
                    None if np.isnan(mean) else Cell(mean, partial=scores.partial)
                    for mean in means
                ]
                labels = [key.dataset, key.split, run.method, run.shown_variant]
                labels += [run.backbone] * bool(run.backbone)
                lines.append(Line(labels, cells, scores.notes))
    caption = (
        "Clustering accuracy (%) of all images and of those of old (seen) and new classes, "
        "after one assignment over all classes; the AUROC (%) of novelty; and the target's "
        "true and estimated number of classes. Each is a mean over pairs and seeds."
    )
    columns = [Column(title, ranked=False) for title in FURTHER_MEASURES.values()]
    labels = ["Data set", "Split", "Method", "Variant"]
    labels += ["Backbone"] * any(run.backbone for run in results.runs)
    every = (
        results.get(run, key) for run in results.runs for key in results.splits([run])
    )
    caption += count_caption(filter(None, every))
    return Table("measures", caption, labels, columns, lines)


def _ablations(results: Results) -> Iterator[Table]:
    def unclaimed(run: Run) -> bool:
        return bool(run.changes) and not any(
            test(run) for _, test in ABLATIONS.values()
        )

    for name, (title, test) in {
        **ABLATIONS,
        "other": ("Other variants", unclaimed),
    }.items():
        if runs := [run for run in results.runs if test(run)]:
            yield _ablation(results, runs, name, title)


def _ablation(results: Results, varied: Sequence[Run], name: str, title: str) -> Table:
    keys = results.splits(varied)
    methods = dict.fromkeys(["crow", *(run.method for run in varied)])
    runs = [
        run
        for method in methods
        for run in sorted(results.runs, key=lambda run: bool(run.changes))
        if run.method == method and (run in varied or not run.changes)
    ]
    changed = any(run.changes for run in varied)

    def cells(run: Run) -> Cells:
        found: Cells = []
        for key in keys:
            found += [cell(results.get(run, key), measure) for measure in MEASURES]
            found += [_change(results, run, key)] * changed
        return found

    columns = []
    for key in keys:
        columns += _measure_columns(key)
        columns += [
            Column("change", columns[-1].group, ranked=False, signed=True)
        ] * changed
    caption = f"{title}: seen and unseen accuracy and H-score (%)."
    if changed:
        caption += " The change is in H-score, from the same method's default and seed."
    return _table(results, runs, keys, f"ablation-{name}", caption, columns, cells)


def _change(results: Results, run: Run, key: SplitKey) -> Cell | None:
    reference = results.default_of(run)
    ours, default = results.get(run, key), reference and results.get(reference, key)
    if not (run.changes and ours and default):
        return None
    change = ours.by_seed("h_score") - default.by_seed("h_score")
    return Cell.over_seeds(change, ours.partial)


def _measure_columns(key: SplitKey) -> list[Column]:
    return [
        Column(title, f"{key.dataset} ({key.split})") for title in MEASURES.values()
    ]


def _table(
    results: Results,
    runs: Sequence[Run],
    keys: Sequence[SplitKey],
    name: str,
    caption: str,
    columns: Sequence[Column],
    cells: Callable[[Run], Cells],
) -> Table:
    """Make a table with a line for each run that has any of the splits."""
    lines: list[Line] = []
    every: list[Scores] = []
    varied = any(run.changes for run in runs)
    for run in runs:
        found = {key: scores for key in keys if (scores := results.get(run, key))}
        if not found:
            continue
        backbones = ", ".join(dict.fromkeys(s.backbone for s in found.values()))
        variant = [run.shown_variant] * varied
        notes = [note for scores in found.values() for note in scores.notes] + [
            f"{key.dataset} {key.split}: only {len(s.pairs)} of {s.n_pairs} pairs"
            for key, s in found.items()
            if s.partial
        ]
        labels = [run.method, *variant, backbones]
        notes += [UNRANKED] * run.uses_target_labels
        ranked = not run.uses_target_labels
        lines.append(Line(labels, cells(run), [*dict.fromkeys(notes)], ranked))
        every += found.values()
    caption += count_caption(every)
    headings = ["Method", *["Variant"] * varied, "Backbone"]
    if len(shared := {line.labels[-1] for line in lines}) == 1:
        caption += f" Backbone: {shared.pop()}."
        headings.pop()
        lines = [replace(line, labels=line.labels[:-1]) for line in lines]
    return Table(name, caption, headings, columns, lines)
