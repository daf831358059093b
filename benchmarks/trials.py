"""Run a method on a kind of problem, and score it. Only this reads the target's labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from problems import PROBLEMS, Problem

from crowlib.core.arrays import Bools, Ints
from crowlib.evaluation.metrics import assign_clusters, discovery_accuracies, h_score
from crowlib.methods.base import Domain, Task
from crowlib.methods.crow_plus.discovery import discover
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.fitting import Fit, fit_method
from crowlib.methods.settings import Settings


@dataclass(frozen=True)
class Trial:
    """``seed`` drew the problem. crow-plus always has its default seed, as for a user."""

    problem: Problem
    seed: int = 0

    def task(self, n_classes: int) -> Task:
        p = self.problem
        return Task(Domain(p.source), p.labels, Domain(p.target), n_classes, self.seed)

    def fit(self, n_classes: int | None = None, *, known_only: bool = False) -> Fit:
        p = self.problem
        return fit_method(
            "crow-plus",
            p.source,
            p.labels,
            p.target,
            n_classes=n_classes,
            seed=0,
            settings=Settings(),
            known_only=known_only,
        )

    def labels(self, recipe: Recipe) -> Ints:
        p = self.problem
        return discover(p.source, p.labels, p.target, recipe=recipe).labels

    def right(self, labels: Ints) -> Bools:
        """Mark the labels that the H-score counts as right."""
        truth, n_seen = self.problem.truth, self.problem.n_seen
        named, new = (
            np.where(labels < n_seen, labels, -1),
            (labels >= n_seen) & (truth >= n_seen),
        )
        named[new] = assign_clusters(truth[new], labels[new])
        return named == truth


def read_trials(name: str, data: Path, seeds: int, limit: int | None) -> list[Trial]:
    trials = [
        Trial(problem, seed)
        for seed in range(seeds)
        for problem in PROBLEMS[name].problems(data, seed)
    ]
    drawn = np.random.default_rng(0).permutation(len(trials))[:limit]
    return [trials[number] for number in sorted(drawn)]


def score(trials: Sequence[Trial], found: Sequence[Ints]) -> float:
    """Average each accuracy within a split, take the H-score, and average the splits."""
    splits = defaultdict(list)
    for trial, labels in zip(trials, found, strict=True):
        p = trial.problem
        splits[p.split].append(discovery_accuracies(p.truth, labels, p.n_seen))
    return float(np.mean([h_score(*np.mean(a, axis=0)) for a in splits.values()]))
