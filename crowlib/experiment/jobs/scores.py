"""Jobs that turn predictions into lists, scores and tables."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from crowlib.artifacts.features import read_paths
from crowlib.artifacts.stages import read_stage
from crowlib.core.names import novel_names
from crowlib.data.csvfiles import read_own_csv, write_csv
from crowlib.evaluation import scores as scoring
from crowlib.experiment.jobs.loading import row_labels


def list_predictions(output: Path, predictions: Path, target: Path) -> None:
    saved, paths = read_stage(predictions, "predictions"), read_paths(target)
    seen = saved.shared["classes"]

    def rows() -> Iterator[list[Any]]:
        for seed, found in saved.seeds.items():
            codes, confidence = found["labels"].tolist(), found["confidence"].tolist()
            names = seen + novel_names(max(max(codes) + 1 - len(seen), 0), seen)
            for row, code, p in zip(
                saved.shared["rows"], codes, confidence, strict=True
            ):
                yield [seed, paths[row], names[code], code >= len(seen), round(p, 4)]

    write_csv(output, ["seed", "path", "label", "novel", "confidence"], rows())


def evaluate(
    output: Path,
    predictions: list[Path],
    cases: list[dict[str, str]],
    targets: list[str],
    features: list[Path],
    manifests: list[Path],
    names_classes: bool,
    notes: list[str],
) -> None:
    """Score one method on one data set: a row for each case and seed."""
    labels = dict(zip(targets, map(row_labels, features, manifests), strict=True))
    rows = []
    for path, case in zip(predictions, cases, strict=True):
        saved = read_stage(path, "predictions")
        truth = np.array(labels[case["target"]])[saved.shared["rows"]]
        for seed, found in saved.seeds.items():
            figures = scoring.score(
                truth,
                found["labels"],
                saved.shared["classes"],
                protocol=case["protocol"],
                names_classes=names_classes,
            )
            caveats = scoring.join_notes([*notes, *found["notes"]])
            rows.append({**case, "seed": seed, **figures, "notes": caveats})
    _write(output, scoring.PAIR_COLUMNS, rows)


def tables(
    pairs: Path, tables: Path, scores: list[Path], n_pairs: dict[str, int]
) -> None:
    rows = [row for path in scores for row in read_own_csv(path)]
    typed = [scoring.parse_figures(row) for row in rows]
    _write(pairs, scoring.PAIR_COLUMNS, typed)
    _write(tables, scoring.TABLE_COLUMNS, scoring.summarise(typed, n_pairs))


def _write(path: Path, columns: list[str], rows: list[dict[str, Any]]) -> None:
    write_csv(path, columns, ([row[column] for column in columns] for row in rows))
