"""Finished experiments: their kept configurations, and their scores side by side."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

import yaml

from crowlib.core.atomic import replacing
from crowlib.core.errors import CrowError, listing, unknown
from crowlib.data.benchmarks import BENCHMARKS
from crowlib.evaluation.differences import (
    Comparison,
    Entry,
    against_first,
    difference_table,
    significance_table,
)
from crowlib.evaluation.results import Scores, SplitKey
from crowlib.evaluation.scores import Row, read_scores
from crowlib.evaluation.table import Table
from crowlib.experiment.config import (
    DEFAULT_VARIANT,
    EXPERIMENTS,
    Config,
    require_distinct,
    validated,
)
from crowlib.experiment.config_files import read_config_file

HEADINGS = "Experiment", "Method", "Variant"


def write_config(path: Path, config: Mapping[str, Any]) -> None:
    with replacing(path) as temporary:
        temporary.write_text(yaml.safe_dump(config, allow_unicode=True), "utf-8")


def compare_experiments(names: Sequence[str], against: str | None) -> list[Table]:
    """Make a table of the experiments' scores, and one of tests against a reference.

    ``against`` is a method, or ``EXPERIMENT/METHOD/VARIANT`` with any of its parts. On
    each split the first line that it fits is the reference. Without it that is CROW's
    default, or else the first line.
    """
    require_distinct(names, "experiments")
    by_split = defaultdict(list)
    for key, entry in _entries(names):
        by_split[key].append(entry)
    comparisons: list[Comparison] = []
    for key, entries in by_split.items():
        fitting = [entry for entry in entries if _fits(entry, against or "crow")]
        fitting.sort(key=lambda entry: entry.labels["Variant"] != DEFAULT_VARIANT)
        comparisons += against_first(
            key, entries, fitting if against else fitting or entries
        )
    if against and not any(comparison.reference for comparison in comparisons):
        lines = (entry for entries in by_split.values() for entry in entries)
        known = ("/".join(entry.labels[h] for h in HEADINGS) for entry in lines)
        raise unknown("reference", against, dict.fromkeys(known))
    configs = filter(None, (_kept_config(find_experiment(name)) for name in names))
    shown = {k: v for config in configs for k, v in config.display_names.items()}
    tables = difference_table("compare", comparisons), significance_table(comparisons)
    return [replace(table, names=shown) for table in tables if table]


def _fits(entry: Entry, reference: str) -> bool:
    name, method, variant = (entry.labels[heading] for heading in HEADINGS)
    parts = [name, method, f"{name}/{method}", f"{method}/{variant}"]
    return reference in [*parts, f"{name}/{method}/{variant}"]


def _entries(names: Sequence[str]) -> Iterator[tuple[SplitKey, Entry]]:
    """An entry is partial if it lacks a pair of its data set, or of another entry."""
    groups, pairs = defaultdict(list), defaultdict(set)
    tables = {name: read_scores(find_experiment(name) / "pairs.csv") for name in names}
    for name, rows in tables.items():
        if not all(row["classes"] for rows in tables.values() for row in rows):
            _add_split_settings(rows, _kept_config(find_experiment(name)))
        for row in rows:
            key = SplitKey(row["dataset"], row["protocol"], row["split"])
            groups[key, name, row["method"], row["variant"], row["backbone"]].append(
                row
            )
            pairs[key].add((row["source"], row["target"]))
    for (key, *labels), rows in groups.items():
        named = dict(zip([*HEADINGS, "Backbone"], labels, strict=True))
        yield (
            key,
            Entry(named, Scores(rows, max(len(pairs[key]), _count_pairs(rows[0])))),
        )


def _count_pairs(row: Row) -> int:
    if row["dataset_pairs"].isdecimal():
        return int(row["dataset_pairs"])
    known = BENCHMARKS.get(row["dataset"])
    if not (known and row["source"] in known.domains):
        return 0
    return len(known.pairs or [*permutations(known.domains, 2)])


def _add_split_settings(rows: Sequence[Row], config: Config | None) -> None:
    """Tell what chose the classes, for want of an earlier version's record of them."""
    entries = {entry.name: entry for entry in config.datasets} if config else {}
    setups = config.setups() if config else {}
    for row in rows:
        if (entry := entries.get(row["dataset"])) and row["variant"] in setups:
            named = (
                s for s in entry.splits or [] if s.name == row["split"] and not s.sizes
            )
            unseen = [(sorted(s.unseen), sorted(s.source_private or [])) for s in named]
            shuffle = setups[row["variant"]].shuffle_classes
            row["split_settings"] = json.dumps(
                unseen or [shuffle, entry.class_order], default=str
            )
        elif found := re.search(r"-shuffle(\d+)/[^/]+$", row["predictions"]):
            row["split_settings"] = json.dumps([int(found[1]), None])
        elif row["predictions"].startswith("results/predictions/"):
            row["split_settings"] = json.dumps([None, None])


def _kept_config(folder: Path) -> Config | None:
    """Read the kept configuration. A sweep's methods need not be importable here."""
    if not (file := folder / "config.yaml").is_file():
        return None
    return validated(Config, read_config_file(file) | {"sweep": {}}, str(file))


def find_experiment(name: str) -> Path:
    """Find an experiment by its name, or by the path of a folder of scores."""
    for folder in Path(EXPERIMENTS, name), Path(name):
        if (folder / "pairs.csv").is_file():
            return folder
    kept = sorted(path.parent.name for path in Path(EXPERIMENTS).glob("*/pairs.csv"))
    raise CrowError(
        f"no experiment {name!r}: neither {EXPERIMENTS}/{name} nor {name} holds a "
        f"pairs.csv. Finished experiments here: {listing(kept, 30) or 'none'}"
    )
