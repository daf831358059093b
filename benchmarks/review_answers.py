"""Score a project after 100 answers, beside the scikit-learn baseline of `review.py`.

    python benchmarks/review_answers.py DATA [PROBLEM ...] [--record]

DATA is the folder of features that `problems.py` reads. The project gets two thirds of the
target, and ``crow predict`` the rest. The same questions are also answered by a person who
names a random other class for one image in twenty. Figures are in %, over three seeds.
"""

import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from measurements import Table
from problems import PROBLEMS, Problem
from review import ROUND, SPECIALISTS, arguments, baseline, start_project

from crowlib.project.api import Project
from crowlib.project.browse.snapshot import SURE
from crowlib.project.predict import predict

SEEDS, ANSWERS, SLIPS = (0, 1, 2), 100, 0.05


def with_slips(truth: np.ndarray, seed: int) -> np.ndarray:
    rng, n_classes = np.random.default_rng(seed), truth.max() + 1
    others = (truth + rng.integers(1, n_classes, len(truth))) % n_classes
    return np.where(rng.random(len(truth)) < SLIPS, others, truth)


def give(project: Project, answers: np.ndarray, n: int) -> None:
    project.label({path: str(answers[int(path)]) for path in project.ask(n)})


def likely_right(project: Project, problem: Problem) -> np.ndarray:
    """Say of each unconfirmed label that is called likely right whether it is.

    A group without a name stands for the new class of most of its images, if there is one.
    """
    table = project.table()
    right = np.array(table.label == problem.truth.astype(str))
    for name in {*table.label} - {*problem.truth.astype(str)}:
        truth = problem.truth[table.label == name]
        right[table.label == name] = (truth == np.bincount(truth).argmax()) & (
            truth >= problem.n_seen
        )
    return right[(table.confidence >= SURE) & ~table.confirmed]


def accuracies(right: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Return the share of right labels, and the same if each class counts equally."""
    return right.mean(), pd.Series(right).groupby(truth).mean().mean()


def review(whole: Problem, seed: int, folder: Path) -> dict[str, np.ndarray | float]:
    rows = np.arange(len(whole.truth))
    problem, unseen = map(whole.keep, np.split(rows, [2 * len(rows) // 3]))
    project, truth = start_project(problem, folder), problem.truth
    found: dict[str, np.ndarray | float] = {}
    give(project, truth, 1)
    found["likely right after 1"] = likely_right(project, problem)
    project.undo()
    for who, answers in (("with slips, ", with_slips(truth, seed)), ("", truth)):
        while len(project.history()) > 1:
            project.undo()
        for given in range(ROUND, ANSWERS + 1, ROUND):
            give(project, answers, ROUND)
            if not who and given in (ROUND, ANSWERS):
                found[f"likely right after {given}"] = likely_right(project, problem)
        right = np.array(project.table().label == truth.astype(str))
        found[f"{who}crow"], found[f"{who}crow by class"] = accuracies(right, truth)
        rounds = baseline(problem, seed, answers)
        right, model = next(islice(rounds, ANSWERS // ROUND, None))
        found[f"{who}baseline"], found[f"{who}baseline by class"] = accuracies(
            right, truth
        )
    np.savez(folder / "unseen.npz", features=unseen.target)
    predict(project.folder, folder / "unseen.npz", folder / "unseen.csv")
    labels = pd.read_csv(folder / "unseen.csv", dtype=str).label
    found["unseen, crow"] = np.mean(labels == unseen.truth.astype(str))
    found["unseen, baseline"] = np.mean(model.predict(unseen.target) == unseen.truth)
    return found


def main() -> None:
    options = arguments(__doc__, SPECIALISTS).parse_args()
    table = Table("review", f"{ANSWERS} answers", options.data, record=options.record)
    for name in options.problems:
        runs = []
        for seed in SEEDS:
            with tempfile.TemporaryDirectory() as folder:
                problem = PROBLEMS[name].problems(options.data, seed)[0]
                runs.append(review(problem, seed, Path(folder)))
        pooled = {key: np.hstack([run[key] for run in runs]) for key in runs[0]}
        figures: dict[str, float | str] = {
            key: 100 * values.mean() if len(values) else "none"
            for key, values in pooled.items()
        }
        leads = [run["unseen, crow"] - run["unseen, baseline"] for run in runs]
        table.add(name, figures | {"unseen, least lead": 100 * np.min(leads)})


if __name__ == "__main__":
    main()
