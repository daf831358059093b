"""Our figures beside those that Wen and Brbic (2024) print.

``published.csv`` has each figure as printed, with its table. ``setting`` says how an
ablation departs from the paper's main set-up, ``note`` marks a known error, an empty
pair is the average over pairs and an empty data set is Table 2's last column.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

from crowlib.data.benchmarks import BENCHMARKS
from crowlib.data.csvfiles import read_own_csv
from crowlib.evaluation.layouts import cell, main_runs, summary
from crowlib.evaluation.results import (
    MEASURES,
    Results,
    Scores,
    SplitKey,
    count_caption,
)
from crowlib.evaluation.runs import DatasetFacts, Run, describe, differing
from crowlib.evaluation.table import Cell, Column, Line, Table
from crowlib.methods.registry import method_traits
from crowlib.methods.settings import Finetune, Settings

PAPER = {
    **Settings(finetune=Finetune(train="blocks")).model_dump(),
    "backbone": "clip-vit-l14-336",
    "class_count": "given",
    "thresholds": "tuned",
}
MOMENTUM = "finetune.momentum"
PRINTED_NAMES = {
    **{
        name: name.upper()
        for name in "crow simple gcd orca dcc dance ncdda san glc".split()
    },
    **{
        "ovanet": "OVANet",
        "uniot": "UniOT",
        "visda": "VisDA",
        "domainnet": "DomainNet",
    },
    **{"office31": "Office-31", "officehome": "Office-Home"},
}
ALL_PAIRS = ("", "")
CAPTION = (
    "Our results (%) beside the paper's nearest experiment{}. The notes give each "
    "difference in set-up, and the paper's known errors. The gap is ours minus theirs."
)

Record = Mapping[str, str]


def read_published() -> list[dict[str, str]]:
    return read_own_csv(Path(__file__).with_name("published.csv"))


def compare(results: Results) -> Iterator[Table]:
    """Compare with the paper by split and by pair, if it has anything that was run."""
    published = defaultdict(list)
    for r in read_published():
        published[
            r["dataset"], r["split"], r["method"], (r["source"], r["target"])
        ].append(r)
    by_split, by_pair, every = [], [], []
    for key in results.splits(results.runs):
        benchmark = results.datasets[key.dataset].benchmark
        for run in results.runs:
            if not (scores := results.get(run, key)):
                continue
            every.append(scores)
            if records := published[benchmark, key.split, run.method, ALL_PAIRS]:
                by_split.append(
                    _line(results, run, key, scores, records, list(MEASURES))
                )
            for pair in scores.pairs:
                records = published[benchmark, key.split, run.method, pair]
                if records and not run.changes and (part := scores.of_pair(pair)):
                    by_pair.append(_line(results, run, key, part, records, ["h_score"]))
    labels = ["Data set", "Split", "Method", "Variant", "Table"]
    counts = count_caption(every)
    if beside := _beside_table_2(results):
        yield beside
    if by_split:
        columns = _columns(list(MEASURES))
        yield Table(
            "comparison", CAPTION.format("") + counts, labels, columns, by_split
        )
    if by_pair:
        labels, caption = (
            [*labels[:3], "Pair", "Table"],
            CAPTION.format(", by pair") + counts,
        )
        yield Table("comparison-pairs", caption, labels, _columns(["h_score"]), by_pair)


def _beside_table_2(results: Results) -> Table | None:
    """Put our lines under the paper's, on those of its splits that were run."""
    printed: dict[str, dict[tuple[str, str], Record]] = defaultdict(dict)
    for record in read_published():
        if record["table"] == "2":
            printed[record["method"]][record["dataset"], record["split"]] = record
    runs = main_runs(results)
    places = {
        key: place
        for key in results.splits(runs)
        if (place := (results.datasets[key.dataset].benchmark, key.split))
        in printed["crow"]
    }
    if not places:
        return None
    ours, lines = summary(results, runs, [*places]), []
    for method, records in printed.items():
        figures = [float(records[place]["h_score"]) for place in places.values()]
        notes = (records[place]["note"] for place in places.values())
        cells = [*map(Cell, figures), Cell(sum(figures) / len(figures))]
        labels = [method, "published", PAPER["backbone"]]
        lines.append(Line(labels, cells, [*dict.fromkeys(filter(None, notes))]))
    ran = [run for run in runs if any(results.get(run, key) for key in places)]
    every: list[Scores] = []
    ranked = True
    for run, line in zip(ran, ours.lines, strict=True):
        found = {key: scores for key in places if (scores := results.get(run, key))}
        backbones = ", ".join(dict.fromkeys(s.backbone for s in found.values()))
        others = [*_other_set_up(run, [results.datasets[key.dataset] for key in found])]
        ranked &= backbones == PAPER["backbone"] and not others
        source = f"this run ({run.variant})" if run.changes else "this run"
        labels = [run.method, source, backbones]
        lines.append(replace(line, labels=labels, notes=[*line.notes, *others]))
        every += found.values()
    caption = (
        "H-score (%) by seen/unseen split: Table 2 of Wen and Brbić (2024), and this run. "
        "The average is the mean of the columns shown. The paper gave the number of "
        "classes, and tuned three baselines' thresholds on target labels."
    ) + count_caption(every).replace(" The", " In this run the")
    if not ranked:
        caption += " The set-ups differ, so nothing is ranked."
    columns = [replace(column, ranked=ranked) for column in ours.columns]
    headings = ["Method", "Source", "Backbone"]
    return Table("published", caption, headings, columns, lines, PRINTED_NAMES)


def _other_set_up(run: Run, datasets: Sequence[DatasetFacts]) -> Iterator[str]:
    if "shuffle_classes" in run.settings or any(d.own_class_order for d in datasets):
        yield "other unseen classes than the paper's"
    if (count := run.settings["class_count"]) != PAPER["class_count"]:
        yield f"class_count is {count} here and given in the paper"


def _columns(measures: Sequence[str]) -> list[Column]:
    columns = [
        Column(whose, MEASURES[measure], ranked=False)
        for measure in measures
        for whose in ("ours", "published")
    ]
    return [*columns, Column("gap", MEASURES["h_score"], ranked=False, signed=True)]


def _line(
    results: Results,
    run: Run,
    key: SplitKey,
    scores: Scores,
    records: Sequence[Record],
    measures: Sequence[str],
) -> Line:
    ours = run.settings_on(key.dataset) | {"backbone": scores.backbone}
    setting = min(
        (record["setting"] for record in records),
        key=lambda setting: len(_differences(ours, run.method, setting)),
    )
    notes = _differences(ours, run.method, setting)
    notes += [*_departures(ours, run.method), *scores.notes]
    if results.datasets[key.dataset].own_class_order:
        notes.append("another class order than the paper's")
    one_pair = bool(records[0]["source"])
    pairs = _published_pairs(records[0]["dataset"])
    partial = not one_pair and set(scores.pairs) != pairs
    if partial:
        notes.append(f"pairs: {len(scores.pairs)} here and {len(pairs)} in the paper")
    cells: list[Cell | None] = []
    used = []
    for measure in measures:  # Each figure comes from the first table that prints it.
        record = next(
            (r for r in records if r["setting"] == setting and r[measure]), None
        )
        cells.append(cell(Scores(scores.rows, len(scores.pairs) + partial), measure))
        cells.append(Cell(float(record[measure])) if record else None)
        used += [record] if record else []
    mine, theirs = cells[-2:]
    cells.append(
        Cell(mine.value - theirs.value) if mine and theirs and not partial else None
    )
    notes += [record["note"] for record in used if record["note"]]
    tables = ", ".join(dict.fromkeys(r["table"] for r in records if r in used))
    which = "→".join(scores.pairs[0]) if one_pair else scores.rows[0]["variant"]
    labels = [key.dataset, key.split, run.method, which, tables]
    return Line(labels, cells, list(dict.fromkeys(notes)))


def _published_pairs(name: str) -> set[tuple[str, ...]]:
    return set(BENCHMARKS[name].pairs or permutations(BENCHMARKS[name].domains, 2))


def _differences(ours: Mapping[str, Any], method: str, setting: str) -> list[str]:
    theirs = describe(PAPER, method)
    if setting:
        key, value = setting.split("=")
        theirs[key] = float(value) if value[0].isdigit() else value
    return [
        f"{key} is {ours.get(key, 'unset')} here "
        f"and {theirs.get(key, 'unset')} in the paper"
        for key in differing(ours, theirs)
        if key != MOMENTUM  # The paper names none.
    ]


def _departures(ours: Mapping[str, Any], method: str) -> Iterator[str]:
    """Say how the method differs here, beyond the settings that the paper states."""
    train = ours.get("finetune.train")
    if method in ("crow", "simple"):
        yield "prototypes are trained cosine heads, as in the paper's code"
    elif train:
        yield (
            "our implementation, since the paper's baselines are not released: it trains "
            "on cached features at its own rates"
            + (" before the blocks" if train == "blocks" else "")
        )
    if train == "blocks" or (train == "head" and method in ("crow", "simple")):
        recipe = Finetune(train=train, momentum=ours[MOMENTUM])
        if recipe.sgd_momentum:
            yield (
                f"SGD has momentum {recipe.sgd_momentum} here; the paper names none, "
                "and its code uses none"
            )
    if method_traits(method).target_views:
        yield "each augmented view is drawn once for each image"
