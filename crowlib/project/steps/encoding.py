"""Give features to the images that lack them, as after the repair of a project."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from crowlib.core.arrays import Floats
from crowlib.data.files import is_file, stamp_files
from crowlib.features.embedder import Embedder
from crowlib.methods.learning.duplicates import find_originals
from crowlib.methods.model import label_images
from crowlib.project.store.blobs import feature_keys
from crowlib.project.store.changes import Change
from crowlib.project.store.identity import true_files
from crowlib.project.store.state import State


def encode_missing(
    state: State, project: Path, embedder: Callable[[State], Embedder]
) -> tuple[Change, Floats] | None:
    """Return the change and the new features. An image that is gone stays without."""
    files = true_files(state, project)
    lacking = np.flatnonzero(~state.images.has_features).tolist()
    paths = [str(file) for row in lacking if (file := files[row]) and is_file(file)]
    if not (paths and state.backbone):
        return None
    listed = stamp_files(project, sorted(set(paths)))
    found = embedder(state).embed(listed, may_be_empty=True)
    encoded = dict(zip(found.files.paths, found.features, strict=True))
    if not (rows := [row for row in lacking if str(files[row]) in encoded]):
        return None
    features = np.array([encoded[str(files[row])] for row in rows])
    give_features(change := Change(), state, rows, features)
    return change, features


def give_features(
    change: Change, state: State, rows: list[int], features: Floats
) -> Floats:
    """Have a change write the rows' features, and what follows. Return all features."""
    everything = state.features.copy()
    everything[rows] = features
    novelty = label_images(state.found.model, features).novelty
    change.set("images", rows, features=feature_keys(features), novelty=novelty)
    change.set(
        "images", np.arange(len(everything)), original=find_originals(everything)
    )
    return everything
