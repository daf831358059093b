"""Measure how well a project labels a second batch, and how it groups without a source.

    python benchmarks/batches.py DATA

A project holds part of one domain, without a fifth of the classes, and has had 150 answers.
The batch is the rest of that domain, or another domain, with all the classes.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from problems import Problem, read_domain
from review import answer, start_project
from sklearn.metrics import normalized_mutual_info_score

from crowlib.methods.grouping import group_images

SETS = {
    "grocery-dinov2-small": ("shops-b", "shops-a"),
    "office31-dinov2-small": ("amazon", "webcam"),
    "tiny-dinov2-small": ("many", "few"),
}


def measure(data: Path, name: str, folder: Path) -> None:
    rng = np.random.default_rng(0)
    (features, names), (others, other_names) = (
        read_domain(data / name, d) for d in SETS[name]
    )
    classes = np.unique(names)
    order = rng.permutation(len(classes))
    truth, other_truth = (
        order[np.searchsorted(classes, n)] for n in (names, other_names)
    )
    n_old, lots = int(0.8 * len(classes)), rng.random(len(truth))
    source = (lots < 0.15) & (truth < n_old // 2)
    first, later = ~source & (lots < 0.65) & (truth < n_old), lots >= 0.65
    problem = Problem(features[source], truth[source], features[first], truth[first])
    project = start_project(problem, folder)
    for _ in range(15):
        answer(project, problem, project.ask(10))
    batches = (features[later], truth[later]), (others, other_truth)
    for domain, (rows, codes) in zip(SETS[name], batches, strict=True):
        np.savez(folder / "batch.npz", features=rows)
        new_classes = project.add(folder / "batch.npz").new_classes
        labels = project.table().label[-len(rows) :]
        right = (labels == codes.astype(str))[codes < n_old].mean()
        found = labels.isin(new_classes)[codes >= n_old].mean()
        counts = f"{len(new_classes)} for {len(classes) - n_old}"
        print(
            f"| {name} | {domain} | {right:.0%} | {found:.0%} | {counts} |", flush=True
        )
        project.undo()
    fit = group_images(features, None, 0)
    score = normalized_mutual_info_score(truth, fit.labels)
    print(f"{name} alone: {fit.n_classes} groups for {len(classes)}, NMI {score:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print("| Set | Batch | Old classes right | New ones set apart | New classes |")
    for name in SETS:
        with tempfile.TemporaryDirectory() as folder:
            measure(data, name, Path(folder))


if __name__ == "__main__":
    main()
