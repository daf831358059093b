"""Run a method on a kind of problem, and score it. Only this reads the target's labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from unittest.mock import patch

import numpy as np
from problems import Problem

from crowlib.core.arrays import Ints
from crowlib.evaluation.metrics import discovery_accuracies, h_score
from crowlib.methods import class_count
from crowlib.methods.base import Domain, Task
from crowlib.methods.class_count import count_by_tree
from crowlib.methods.crow_plus.hierarchy import build_hierarchy
from crowlib.methods.crow_plus.method import CrowPlus
from crowlib.methods.crow_plus.recipe import Recipe


@dataclass(frozen=True)
class Trial:
    problem: Problem
    seed: int
    _labels: dict[tuple[Recipe, int], Ints] = field(default_factory=dict)

    def task(self, n_classes: int) -> Task:
        p = self.problem
        return Task(Domain(p.source), p.labels, Domain(p.target), n_classes, self.seed)

    def count(self, recipe: Recipe) -> int:
        p = self.problem
        return count_by_tree(p.source, p.labels, p.target, recipe, self.seed).n_classes

    def counts(self, recipes: Sequence[Recipe]) -> list[int]:
        """Count by recipes that differ only in how they score cuts, and so share trees."""
        p = self.problem
        tree = cache(
            lambda n: build_hierarchy(
                p.source, p.labels, p.target, n, Recipe(), self.seed
            )
        )
        with patch.object(
            class_count, "build_hierarchy", lambda *given: tree(given[3])
        ):
            return [self.count(recipe) for recipe in recipes]

    def labels(self, recipe: Recipe, n_classes: int) -> Ints:
        """Run crow-plus, or recall an earlier run."""
        if (recipe, n_classes) not in self._labels:
            method = CrowPlus()
            method.recipe = recipe
            self._labels[recipe, n_classes] = method.fit(self.task(n_classes)).labels
        return self._labels[recipe, n_classes]


def score(trials: Sequence[Trial], found: Sequence[Ints]) -> float:
    """Average each accuracy within a split, take the H-score, and average the splits."""
    splits = defaultdict(list)
    for trial, labels in zip(trials, found, strict=True):
        p = trial.problem
        splits[p.split].append(discovery_accuracies(p.truth, labels, p.n_seen))
    return float(np.mean([h_score(*np.mean(a, axis=0)) for a in splits.values()]))
