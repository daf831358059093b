"""The CSV files of predictions that the commands write."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from crowlib.artifacts.model import Model
from crowlib.data.csvfiles import write_csv
from crowlib.methods.model import Predictions


def write_predictions(
    path: Path,
    columns: Sequence[str],
    images: list[str],
    model: Model,
    found: Predictions,
) -> None:
    """Write a row for each image, with the chosen columns."""
    cells: dict[str, Iterable[object]] = {
        "path": images,
        "label": (model.classes[code] for code in found.labels),
        "novel": (found.labels >= model.classifier.n_seen).tolist(),
        "confidence": (f"{value:.4f}" for value in found.confidence),
        "novelty": (f"{value:.6f}" for value in found.novelty),
        "unfamiliar": found.unfamiliar.tolist(),
    }
    write_csv(path, columns, zip(*(cells[name] for name in columns), strict=True))
