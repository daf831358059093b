"""The rows of ``pairs.csv``, looked up by run and split and averaged over pairs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from crowlib.evaluation.runs import DatasetFacts, Run
from crowlib.evaluation.scores import Row, join_notes, read_scores, seed_means

MEASURES = {"seen": "seen", "unseen": "unseen", "h_score": "H-score"}

RunKey = tuple[str, str, str]


class SplitKey(NamedTuple):
    dataset: str
    protocol: str
    split: str


@dataclass(frozen=True)
class Scores:
    """One run on one split: its rows of ``pairs.csv``, and its data set's pair count."""

    rows: Sequence[Row]
    n_pairs: int

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys((row["source"], row["target"]) for row in self.rows))

    @property
    def partial(self) -> bool:
        return len(self.pairs) < self.n_pairs

    @property
    def backbone(self) -> str:
        return self.rows[0]["backbone"]

    @property
    def notes(self) -> list[str]:
        joined = join_notes(row["notes"] for row in self.rows)
        return joined.split("; ") if joined else []

    def of_pair(self, pair: tuple[str, str]) -> "Scores | None":
        rows = [row for row in self.rows if (row["source"], row["target"]) == pair]
        return Scores(rows, 1) if rows else None

    def shared_with(self, other: "Scores") -> "Scores":
        """Keep the rows whose pair and seed the other has too, sorted by those."""
        trial = itemgetter("source", "target", "seed")
        theirs = set(map(trial, other.rows))
        rows = sorted((row for row in self.rows if trial(row) in theirs), key=trial)
        return Scores(rows, self.n_pairs)

    def mean(self, column: str) -> float:
        """Average a column over pairs and seeds; NaN where it is empty."""
        values = [row.get(column, "") for row in self.rows]
        return float(np.mean([np.nan if v == "" else float(v) for v in values]))

    def by_seed(self, measure: str) -> np.ndarray:
        """Average a measure over the pairs, for each seed."""
        return self._seed_means[measure].to_numpy()

    @cached_property
    def _seed_means(self) -> pd.DataFrame:
        return seed_means(pd.DataFrame(self.rows, columns=["seed", "seen", "unseen"]))


def count_caption(found: Iterable[Scores]) -> str:
    """Say what the methods were told of the number of classes, where the rows record it."""
    counts = {str(row.get("class_count", "")) for s in found for row in s.rows} - {""}
    words = {"given": "given", "estimate": "estimated", "paper": "estimated"}
    ways = sorted({words.get(count, f"set to {count}") for count in counts})
    varies = ", depending on the variant" * (len(ways) > 1)
    return f" The number of classes was {' or '.join(ways)}{varies}." if ways else ""


class Results:
    def __init__(
        self, rows: Iterable[Row], runs: Sequence[Run], datasets: Sequence[DatasetFacts]
    ) -> None:
        self.datasets = {facts.name: facts for facts in datasets}
        self._rows: dict[tuple[RunKey, SplitKey], list[Row]] = defaultdict(list)
        # Variants that are the same for a method count as the first of them.
        same = {
            _key(run): next(
                r for r in runs if (r.method, r.settings) == (run.method, run.settings)
            )
            for run in runs
        }
        self.runs = [run for run in runs if same[_key(run)] is run]
        for row in rows:
            names = row["method"], row["variant"]
            run = same.get((*names, row["backbone"])) or same[*names, ""]
            key = SplitKey(row["dataset"], row["protocol"], row["split"])
            group = self._rows[_key(run), key]
            if not group or group[0]["variant"] == row["variant"]:
                group.append(row)

    def get(self, run: Run, key: SplitKey) -> Scores | None:
        rows = self._rows.get((_key(run), key))
        return Scores(rows, len(self.datasets[key.dataset].pairs)) if rows else None

    def splits(self, runs: Iterable[Run]) -> list[SplitKey]:
        """Return the splits that any of the runs has, grouped by data set."""
        wanted = set(map(_key, runs))
        found = dict.fromkeys(key for run, key in self._rows if run in wanted)
        return sorted(found, key=lambda key: list(self.datasets).index(key.dataset))

    def default_of(self, run: Run) -> Run | None:
        """Return the run's method under the default settings, if that was run."""
        alike = (r for r in self.runs if r.method == run.method)
        return next((r for r in alike if r.settings == run.default), None)


def _key(run: Run) -> RunKey:
    return run.method, run.variant, run.backbone


def read_results(
    pairs: Path,
    runs: Iterable[Mapping[str, Any]],
    datasets: Iterable[Mapping[str, Any]],
) -> Results:
    """Load ``pairs.csv``, given its runs and data sets as JSON values."""
    return Results(
        read_scores(pairs),
        TypeAdapter(list[Run]).validate_python(runs),
        TypeAdapter(list[DatasetFacts]).validate_python(datasets),
    )
