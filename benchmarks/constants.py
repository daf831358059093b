"""Choose crow-plus's constants with one data set left out at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np
from measurements import Table
from problems import PROBLEMS
from trials import Trial, score

from crowlib.methods.crow_plus import discovery
from crowlib.methods.crow_plus.recipe import RECIPE, Recipe

# A lower and a higher value for each constant that decides the merges and the cut.
GRID: dict[str, tuple[Any, Any]] = {
    "link_weight": (0.25, 0.55),
    "size_weight": (0.5, 0.8),
    "crowding_weight": (0.1, 0.6),
    "match_weight": (1.2, 2.4),
    "match_needed": (0.8, 0.88),
    "anchor_size": (0.3, 0.8),
    "margin": (0.5, 1.0),
    "confusion_weight": (7, 28),
    "unrest_weight": (22, 90),
}


def choose_constants(suite: Mapping[str, Sequence[Trial]], table: Table) -> None:
    """Set each constant by the other data sets, with equal votes, and score the result."""
    prepare, spaces = discovery.prepare, {}

    def prepared(source, labels, target, size, recipe, seed):  # type: ignore[no-untyped-def]
        """No constant of the grid changes the space."""
        if (key := (id(target), size)) not in spaces:
            spaces[key] = prepare(source, labels, target, size, recipe, seed)
        return spaces[key]

    @cache
    def result(name: str, recipe: Recipe) -> float:
        with patch.object(discovery, "prepare", prepared):
            return score(suite[name], [trial.labels(recipe) for trial in suite[name]])

    def mean_without(left_out: str, recipe: Recipe) -> float:
        by_set: dict[str, list[float]] = {}
        for name in suite:
            if PROBLEMS[name].data_set not in (left_out, "mixed"):
                by_set.setdefault(PROBLEMS[name].data_set, []).append(
                    result(name, recipe)
                )
        return float(np.mean([np.mean(scores) for scores in by_set.values()]))

    quick = replace(RECIPE, trees=3)
    for name in suite:
        left_out, chosen = PROBLEMS[name].data_set, {}
        for constant, values in GRID.items():
            candidates = [quick, *(replace(quick, **{constant: v}) for v in values)]
            best = max(candidates, key=lambda recipe: mean_without(left_out, recipe))
            chosen[constant] = getattr(best, constant)
        figures: dict[str, float | str] = {
            "left out": result(name, replace(quick, **chosen)),
            "defaults": result(name, quick),
            "chosen": " ".join(map(str, chosen.values())),
        }
        table.add(name, figures)
