"""Count what correct steps do to other images, for a person who works class by class.

    python benchmarks/review_classes.py DATA [PROBLEM ...] [--record]

DATA is the folder of features that `problems.py` reads. The person gives each new class the
name of most of its images. Then, for each class and from that same state, they confirm its
right images, move its largest group of wrong ones, and set one image aside.
"""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from measurements import Table
from problems import PROBLEMS, Problem
from review import SPECIALISTS, arguments, start_project

from crowlib.project.api import Project

GROCERY = ["siglip-shops", "shops", "shops-coarse", "catalogue"]


def name_classes(project: Project, truth: np.ndarray) -> None:
    table = project.table()
    for name in table.label[table.novel].unique():
        project.merge(
            [name], into=str(np.bincount(truth[table.label == name]).argmax())
        )


def review(problem: Problem, folder: Path) -> dict[str, float | str]:
    project, truth = start_project(problem, folder), problem.truth.astype(str)
    name_classes(project, problem.truth)
    table, effects = project.table(), defaultdict(list)
    right = (table.label == truth).to_numpy()
    pictures = table.duplicate_of.fillna(table.path).to_numpy()

    def step(kind: str, rows: np.ndarray, name: str | None) -> None:
        project.label(dict.fromkeys(map(str, rows), name))
        changed = np.array(project.last_step.changed, int)
        if name is None:
            effects[kind].append((pictures[changed] != pictures[rows[0]]).sum())
        else:
            labels = project.table().label[changed] if len(changed) else truth[changed]
            effects[kind].append(
                [right[changed].sum(), np.sum(labels == truth[changed])]
            )
        project.undo()

    for name in table.label.unique():
        rows = np.flatnonzero(table.label == name)
        if right[rows].any():
            step("confirm", rows[right[rows]], name)
        if len(wrong := rows[~right[rows]]):
            true = np.bincount(problem.truth[wrong]).argmax()
            step("move", wrong[problem.truth[wrong] == true], str(true))
        step("aside", rows[:1], None)
    moves, confirmations = (
        np.array(effects[k] or [[0, 0]]) for k in ("move", "confirm")
    )
    losses = np.vstack([moves, confirmations]) @ [1, -1]
    return {
        "spoiled by a move": moves[:, 0].mean(),
        "mended by a move": moves[:, 1].mean(),
        "spoiled by a confirmation": confirmations[:, 0].mean(),
        "set aside beyond copies": np.mean(effects["aside"]),
        "worst net loss": str(losses.max()),
    }


def main() -> None:
    options = arguments(__doc__, [*GROCERY, *SPECIALISTS]).parse_args()
    table = Table("review", "class by class", options.data, record=options.record)
    for name in options.problems:
        problems = PROBLEMS[name].problems(options.data, 0)
        with tempfile.TemporaryDirectory() as folder:
            table.add(name, review(problems[len(problems) // 2], Path(folder)))


if __name__ == "__main__":
    main()
