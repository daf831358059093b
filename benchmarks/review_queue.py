"""Count the questions of ``crow review`` that a simulated person must answer.

    python benchmarks/review_queue.py DATA [PROBLEM ...] [--goal 0.95]

DATA is the folder of features that `problems.py` reads. The person makes no mistakes: they
untick the images of a group that differ from its first, and give the rest their true name.
The list of classes that may be one is scored too, before any answer.
"""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from measurements import Table
from problems import PROBLEMS, Problem
from review import SEEDS, arguments, start_project

from crowlib.project.api import Project

AHEAD = 2  # The app chooses a question before the one on the screen is answered.
FIRST_PAIRS = 10


def score_pairs(project: Project, truth: np.ndarray) -> Counter[str]:
    """Two classes are one if most of each one's images are of the same true class."""
    labels = project.table().label
    same = [
        len({np.bincount(truth[labels == name]).argmax() for name in pair}) == 1
        for pair in project.merge_proposals().to_numpy()[:FIRST_PAIRS]
    ]
    return Counter({f"of the first {FIRST_PAIRS} pairs are one class": sum(same)})


def answer_until(project: Project, truth: np.ndarray, goal: float) -> Counter[str]:
    counts, names = Counter[str](), truth.astype(str)
    while np.mean(project.table().label == names) < goal:
        now = project.snapshot()
        for question in now.questions(AHEAD):
            name = str(names[question.images[0]])
            ticked = [row for row in question.images if names[row] == name]
            project.label(dict.fromkeys(now.paths(ticked), name), asked=True)
            counts["questions"] += 1
            counts["need typing"] += name not in map(now.name, question.choices)
            counts["are groups"] += len(question.images) > 1
            counts["images shown"] += len(question.images)
            counts["unticked"] += len(question.images) - len(ticked)
    return counts


def review(problem: Problem, goal: float) -> Counter[str]:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(start_project(problem, Path(folder)).folder, cache=folder)
        pairs = score_pairs(project, problem.truth)
        return answer_until(project, problem.truth, goal) + pairs


def main() -> None:
    parser = arguments(__doc__, ["shops"])
    parser.add_argument("--goal", type=float, default=0.95)
    options = parser.parse_args()
    table = Table("review", "queue", options.data, record=options.record)
    for name in options.problems:
        for seed in SEEDS:
            counts = review(
                PROBLEMS[name].problems(options.data, seed)[0], options.goal
            )
            table.add(f"{name}, seed {seed}", {k: str(n) for k, n in counts.items()})


if __name__ == "__main__":
    main()
