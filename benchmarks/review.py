"""Count the answers that a simulated person must give, beside a scikit-learn baseline.

    python benchmarks/review.py DATA [PROBLEM ...] [--plot FILE.png] [--record]

DATA is the folder of features that `problems.py` reads. After discovery with the defaults,
the person names ten images a round, until the share of right names reaches a goal.
"""

import argparse
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from measurements import Table, recording_parser
from problems import PROBLEMS, Problem
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from crowlib.project.api import Project
from crowlib.project.start import discover

SPECIALISTS = ["plankton", "plant-disease", "steel-defects", "waste"]
SEEDS = (0, 1)
ROUND = 10
SHOPS_GOAL = 0.95
SHORTFALL = 0.03


def arguments(about: str, problems: list[str]) -> argparse.ArgumentParser:
    parser = recording_parser(about)
    parser.add_argument("data", type=Path)
    parser.add_argument("problems", nargs="*", default=problems)
    return parser


def start_project(problem: Problem, folder: Path, **columns: np.ndarray) -> Project:
    source = pd.DataFrame({"features": [*problem.source], "label": problem.labels})
    target = pd.DataFrame({"features": [*problem.target], **columns})
    with warnings.catch_warnings(action="ignore"):
        return discover(source, target, folder / "found", cache=folder)


def answer(project: Project, problem: Problem, paths: list[str]) -> float:
    """Name the images, and return the share of all labels that are then right."""
    project.label({path: str(problem.truth[int(path)]) for path in paths})
    return float((project.table().label == problem.truth.astype(str)).mean())


def review(problem: Problem) -> Iterator[float]:
    """Yield the accuracy before each round."""
    with tempfile.TemporaryDirectory() as folder:
        project, paths = start_project(problem, Path(folder)), list[str]()
        for _ in range(len(problem.target) // ROUND):
            yield answer(project, problem, paths)
            paths = project.ask(ROUND)


def regress(
    problem: Problem, asked: list[int], answers: np.ndarray
) -> tuple[np.ndarray, np.ndarray, LogisticRegression]:
    """Return whether the baseline gets each image right, its margins, and itself."""
    features = np.vstack([problem.source, problem.target[asked]])
    labels = np.concatenate([problem.labels, answers[asked]])
    model = LogisticRegression(C=100, max_iter=200)
    with warnings.catch_warnings(action="ignore"):  # Of few examples for each class.
        shares = model.fit(features, labels).predict_proba(problem.target)
    found = model.classes_[shares.argmax(axis=1)]
    margins = np.diff(np.sort(shares)[:, -2:])[:, 0]
    found[asked], margins[asked] = answers[asked], np.inf
    return found == problem.truth, margins, model


def baseline(
    problem: Problem, seed: int, answers: np.ndarray
) -> Iterator[tuple[np.ndarray, LogisticRegression]]:
    """Ask for the image nearest each K-means centre, and then for the smallest margins."""
    distances = KMeans(problem.n_classes, random_state=seed).fit_transform(
        problem.target
    )
    centres, asked = distances.argmin(axis=0).tolist(), list[int]()
    while True:
        right, margins, model = regress(problem, asked, answers)
        yield right, model
        queue = dict.fromkeys([*asked, *centres, *np.argsort(margins).tolist()])
        asked = list(queue)[: len(asked) + ROUND]


def goals(name: str, problem: Problem) -> list[float]:
    """Three points under the baseline with half labelled: on the other half, and on all."""
    if name == "shops":
        return [SHOPS_GOAL]
    half = len(problem.target) // 2
    right = regress(problem, list(range(half)), problem.truth)[0]
    return [right[half:].mean() - SHORTFALL, right.mean() - SHORTFALL]


def until(curve: Iterator[float], goal: float) -> np.ndarray:
    points = [next(curve)]
    while points[-1] < goal:
        points.append(next(curve))
    return np.array(points)


def plot(curves: dict[str, dict[str, list[np.ndarray]]], file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((2.7 * len(curves), 2.9), layout="constrained")
    panels = figure.subplots(1, len(curves), squeeze=False, sharey=True)[0]
    for axes, (name, methods) in zip(panels, curves.items(), strict=True):
        for (method, runs), colour in zip(methods.items(), ("C0", "0.55"), strict=True):
            for seed, run in enumerate(runs):
                answers = ROUND * np.arange(len(run))
                axes.plot(answers, 100 * run, colour, label=None if seed else method)
        axes.set(title=name, xlabel="Answers", ylim=(20, 100))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Labels right (%)")
    panels[0].legend(loc="lower right")
    figure.savefig(file, dpi=100)


def main() -> None:
    parser = arguments(__doc__, ["shops", "shops-coarse", "catalogue", "tiny"])
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    curves: dict[str, dict[str, list[np.ndarray]]] = {}
    table = Table("review", "answers to a goal", options.data, record=options.record)
    for name in options.problems:
        runs = curves[name] = {"crow": [], "baseline": []}
        wanted = []
        for seed in SEEDS:
            problems = PROBLEMS[name].problems(options.data, seed)
            problem = problems[len(problems) // 2]
            wanted.append(goals(name, problem))
            runs["crow"].append(until(review(problem), max(wanted[-1])))
            curve = (
                right.mean() for right, _ in baseline(problem, seed, problem.truth)
            )
            runs["baseline"].append(until(curve, max(wanted[-1])))
        for number, levels in enumerate(np.transpose(wanted), 1):
            ours, theirs = (
                ROUND
                * np.mean(
                    [(r >= g).argmax() for r, g in zip(each, levels, strict=True)]
                )
                for each in runs.values()
            )
            counts = {"baseline": f"{theirs:.0f}", "crow": f"{ours:.0f}"}
            table.add(f"{name}, goal {number}", {"goal": 100 * levels.mean(), **counts})
    if options.plot:
        plot(curves, options.plot)


if __name__ == "__main__":
    main()
