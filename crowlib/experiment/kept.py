"""What a named experiment keeps, and several experiments side by side."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from crowlib.core.atomic import replacing
from crowlib.core.errors import CrowError, listing, unknown
from crowlib.evaluation.differences import Entry, difference_table
from crowlib.evaluation.results import Scores, SplitKey
from crowlib.evaluation.scores import read_scores
from crowlib.evaluation.table import Table
from crowlib.experiment.config import DEFAULT_VARIANT, EXPERIMENTS, require_distinct

HEADINGS = "Experiment", "Method", "Variant"


def write_config(path: Path, config: Mapping[str, Any]) -> None:
    with replacing(path) as temporary:
        temporary.write_text(yaml.safe_dump(config, allow_unicode=True), "utf-8")


def compare_experiments(names: Sequence[str], against: str | None) -> Table:
    """Put the experiments' scores in one table, with differences from a reference.

    ``against`` is a method, or ``EXPERIMENT/METHOD/VARIANT`` with any of its parts. On
    each split the first line that it fits is the reference. Without it that is CROW's
    default, or else the first line.
    """
    require_distinct(names, "experiments")
    by_split = defaultdict(list)
    for key, entry in _entries(names):
        by_split[key].append(entry)
    groups = {}
    for key, entries in by_split.items():
        fitting = [entry for entry in entries if _fits(entry, against or "crow")]
        fitting.sort(key=lambda entry: entry.labels["Variant"] != DEFAULT_VARIANT)
        groups[key] = entries, next(iter(fitting), None if against else entries[0])
    if against and not any(reference for _, reference in groups.values()):
        lines = (entry for entries in by_split.values() for entry in entries)
        known = ("/".join(entry.labels[h] for h in HEADINGS) for entry in lines)
        raise unknown("reference", against, dict.fromkeys(known))
    return difference_table("compare", groups)


def _fits(entry: Entry, reference: str) -> bool:
    name, method, variant = (entry.labels[heading] for heading in HEADINGS)
    parts = [name, method, f"{name}/{method}", f"{method}/{variant}"]
    return reference in [*parts, f"{name}/{method}/{variant}"]


def _entries(names: Sequence[str]) -> Iterator[tuple[SplitKey, Entry]]:
    """An entry is partial if it lacks a pair that any experiment has on its split."""
    groups, pairs = defaultdict(list), defaultdict(set)
    for name in names:
        for row in read_scores(_folder(name) / "pairs.csv"):
            key = SplitKey(row["dataset"], row["protocol"], row["split"])
            groups[key, name, row["method"], row["variant"], row["backbone"]].append(
                row
            )
            pairs[key].add((row["source"], row["target"]))
    for (key, *labels), rows in groups.items():
        named = dict(zip([*HEADINGS, "Backbone"], labels, strict=True))
        yield key, Entry(named, Scores(rows, len(pairs[key])))


def _folder(name: str) -> Path:
    """Find an experiment by its name, or by the path of a folder of scores."""
    for folder in Path(EXPERIMENTS, name), Path(name):
        if (folder / "pairs.csv").is_file():
            return folder
    kept = sorted(path.parent.name for path in Path(EXPERIMENTS).glob("*/pairs.csv"))
    raise CrowError(
        f"no experiment {name!r}: neither {EXPERIMENTS}/{name} nor {name} holds a "
        f"pairs.csv. Finished experiments here: {listing(kept, 30) or 'none'}"
    )
