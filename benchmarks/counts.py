"""Measure how often the intervals of `Project.counts` hold the truth, and their width.

    python benchmarks/counts.py DATA [PROBLEM ...] [--record]

DATA is the folder of features that `problems.py` reads. A simulated person names the new
classes and answers a spot check of 150, before and after 100 questions. The width is a
ratio to that of Wilson's intervals from 150 random answers alone. A rare class has at most
2% of the images. One that has no row counts as missed. The four sites each
have images of their own kind.
"""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from measurements import Table
from problems import PROBLEMS, Problem
from review import ROUND, SPECIALISTS, answer, arguments, start_project
from review_classes import name_classes
from scipy.stats import binomtest

from crowlib.project.api import Project

SEEDS, CHECKS, SIZE, ANSWERS, SITES, RARE = (0, 1, 2), 10, 150, 100, 4, 0.02


def sites(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    centred = problem.target - problem.target.mean(axis=0)
    return (centred @ rng.choice(centred, SITES).T).argmax(axis=1).astype(str)


def plain_width(truth: pd.Series, rng: np.random.Generator) -> float:
    drawn = truth.sample(SIZE, random_state=rng)
    tests = (binomtest(int((drawn == name).sum()), SIZE) for name in truth.unique())
    intervals = [test.proportion_ci(method="wilson") for test in tests]
    return len(truth) * float(np.diff(intervals).mean())


def check(project: Project, problem: Problem, seed: int) -> dict[str, list[float]]:
    """Answer one spot check, compare the results with the truth, and take it back."""
    truth = pd.Series(problem.truth.astype(str), name="label")
    labelled = project.counts().set_index("label").images
    project.rename("0", "0")  # Undoing this also drops the sample.
    right = answer(project, problem, project.audit(SIZE, seed=seed))
    true, accuracy = truth.value_counts(), project.accuracy()
    listed = project.counts().set_index("label")
    found = listed.reindex(true.index, fill_value=0)
    true_parts = truth.groupby(project.table().site).value_counts()
    parts = project.counts("site").set_index(["site", "label"])
    parts = parts.reindex(true_parts.index, fill_value=0)
    project.undo()
    project.undo()
    rare = true.index[true <= RARE * len(truth)]
    covered = 100 * true.between(found.low, found.high)
    width = (found.high - found.low).mean() / plain_width(
        truth, np.random.default_rng(seed)
    )
    return {
        "covered": [*covered],
        "rare classes covered": [*covered[rare]],
        "rare classes with a row": [*(100 * rare.isin(listed.index))],
        "covered by site": [*(100 * true_parts.between(parts.low, parts.high))],
        "width": [100 * width],
        "error of the labels": [*labelled.sub(true, fill_value=0).abs()[true.index]],
        "error of the estimates": [*(found.estimate - true).abs()],
        "accuracy covered": [100 * (accuracy.low <= right <= accuracy.high + 1e-9)],
    }


def main() -> None:
    options = arguments(__doc__, [*SPECIALISTS, "siglip-shops"]).parse_args()
    table = Table("counts", "spot check of 150", options.data, record=options.record)
    for name in options.problems:
        figures: dict[int, dict[str, list[float]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for seed in SEEDS:
            problem = PROBLEMS[name].problems(options.data, seed)[0]
            site = sites(problem, np.random.default_rng(seed))
            with tempfile.TemporaryDirectory() as folder:
                project = start_project(problem, Path(folder), site=site)
                name_classes(project, problem.truth)
                for given in 0, ANSWERS:
                    for _ in range(given // ROUND):
                        answer(project, problem, project.ask(ROUND))
                    for draw in range(CHECKS):
                        for key, values in check(
                            project, problem, CHECKS * seed + draw
                        ).items():
                            figures[given][key] += values
        for given, found in figures.items():
            means = {key: float(np.mean(v)) for key, v in found.items() if v}
            table.add(f"{name}, {given} answers", means)


if __name__ == "__main__":
    main()
