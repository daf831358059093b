"""Make a project of an output folder from version 0.1, which has no database."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from crowlib.artifacts.changes import Change, Class, Start
from crowlib.core.errors import CrowError
from crowlib.data.files import stamp_files
from crowlib.data.sheets import read_pairs
from crowlib.features.embedder import Embedder
from crowlib.methods.learning.duplicates import find_originals
from crowlib.methods.model import label_images
from crowlib.project import output
from crowlib.project.intake import content_digests, new_images
from crowlib.project.places import find_folder
from crowlib.project.state import State


def adopt(folder: Path) -> Change:
    """Describe the run as it was written. Its features wait until they are needed."""
    model, target = output.open_model(folder)
    n_seen, place = model.classifier.n_seen, [target.root, target.relative_root]
    classes = {
        code + 1: Class(name, [name] * (code < n_seen), named=code < n_seen)
        for code, name in enumerate(model.classes)
    }
    root = find_folder(folder, place, target.paths) or Path(target.root)
    images = new_images(
        target.paths,
        content_digests(root, target.paths),
        np.zeros((len(target.paths), 0), np.float32),
        target.labels + 1,
        _written_confidence(folder / output.PREDICTIONS, target.paths),
        (target.labels >= n_seen).astype(float),
    )
    # The model's first centres are the means of the source's classes.
    start = Start(model, model.outliers.centres[:n_seen], np.arange(n_seen) + 1)
    return Change("discover", "discover", start, [place], classes, images)


def encode(state: State, folder: Path, embedder: Embedder) -> Change:
    """Give an adopted project its features. An image that is gone keeps its label."""
    paths = state.images.files.tolist()
    if not (root := find_folder(folder, state.folders[0], paths)):
        raise CrowError(
            f"to learn, crow needs the images, which are no longer in "
            f"{state.folders[0][0]}; run crow discover with their new place as TARGET "
            f"and {folder} as --out"
        )
    found = embedder.embed(stamp_files(root, paths))
    rows = np.array([state.rows[path] for path in found.files.paths])
    features = np.zeros((len(paths), found.features.shape[1]), np.float32)
    features[rows] = found.features
    said = label_images(state.start.model, found.features)
    updates: list[dict[str, Any]] = [
        {"rows": None, "features": features},
        {"rows": rows, "confidence": said.confidence, "novelty": said.novelty},
    ]
    originals = find_originals(features)
    return Change("encode", "encode", updates=updates, originals=originals, held=True)


def _written_confidence(file: Path, paths: list[str]) -> np.ndarray:
    """Zero where the column, or the row, did not survive the user's editing."""
    written = {}
    with suppress(CrowError):  # Reading the edits reports a real fault.
        for row in read_pairs(file, ("path", "confidence")):
            with suppress(ValueError):
                written[row.key] = float(row.value.replace(",", "."))
    return np.nan_to_num([written.get(path, 0.0) for path in paths]).clip(0, 1)
