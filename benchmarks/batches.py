"""Measure how well a project labels a second batch, and how it groups without a source.

    python benchmarks/batches.py DATA

A project holds part of one domain, without a fifth of the classes, and has had 150 answers.
The batch is the rest of that domain, or another domain, with all the classes. For
comparison, a first run is given the project's images with their true labels, and the batch.
"""

import tempfile
from pathlib import Path

import numpy as np
from measurements import Table, recording_parser
from problems import Problem, read_domain
from review import answer, start_project
from sklearn.metrics import normalized_mutual_info_score

from crowlib.methods.crow_plus.discovery import discover

SETS = {
    "grocery-dinov2-small": ("shops-b", "shops-a"),
    "office31-dinov2-small": ("amazon", "webcam"),
    "tiny-dinov2-small": ("many", "few"),
}


def measure(data: Path, name: str, folder: Path, table: Table) -> None:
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
        old, earlier = codes < n_old, source | first
        afresh = discover(features[earlier], truth[earlier], rows).labels
        figures = {
            "old classes right": 100 * (labels == codes.astype(str))[old].mean(),
            "new ones set apart": 100 * labels.isin(new_classes)[~old].mean(),
            "by a first run": 100 * (afresh >= n_old)[~old].mean(),
            "new classes": f"{len(new_classes)} for {len(classes) - n_old}",
        }
        table.add(f"{name} {domain}", figures)
        project.undo()
    groups = discover(features[:0], truth[:0], features).labels
    score = normalized_mutual_info_score(truth, groups)
    counts = f"{groups.max() + 1} for {len(classes)}"
    table.add(f"{name} alone", {"groups": counts, "NMI": f"{score:.2f}"})


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("data", type=Path)
    asked = parser.parse_args()
    table = Table("accuracy", "batches", asked.data, record=asked.record)
    for name in SETS:
        with tempfile.TemporaryDirectory() as folder:
            measure(asked.data, name, Path(folder), table)


if __name__ == "__main__":
    main()
