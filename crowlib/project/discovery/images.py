"""The rows of images that are new to a project."""

from collections.abc import Sequence

import numpy as np

from crowlib.core.arrays import Floats, Ints
from crowlib.project.learning import DECIMALS
from crowlib.project.store.blobs import feature_keys
from crowlib.project.store.identity import Identity
from crowlib.project.store.tables import Assignments, Images


def new_images(
    paths: Sequence[str],
    identities: Sequence[Identity],
    given: Sequence[str],
    features: Floats,
    guesses: Ints,
    confidence: Floats,
    novelty: Floats,
) -> tuple[Images, Assignments]:
    """Describe images of the first batch and folder, which nobody has looked at."""
    n, confidence = len(paths), confidence.astype(float).round(DECIMALS)
    images = Images.of(
        n,
        path=paths,
        folder=0,
        file=paths,
        **identity_columns(identities),
        given=given,
        batch=1,
        features=feature_keys(features),
        cluster=guesses,
        novelty=novelty,
        original=np.arange(n),
    )
    return images, Assignments.of(
        n,
        label=guesses,
        confidence=confidence,
        guess=guesses,
        guess_confidence=confidence,
    )


def identity_columns(identities: Sequence[Identity]) -> dict[str, list[str]]:
    return {
        name: [getattr(one, name) for one in identities] for name in Identity._fields
    }


def distinct_paths(paths: list[str], prefix: str, taken: set[str]) -> list[str]:
    """Leave a batch's paths as they are or, if any is taken, put all under a prefix."""
    result, number = paths, 0
    while not taken.isdisjoint(result):
        number += 1
        folder = prefix if number == 1 else f"{prefix} ({number})"
        result = [f"{folder}/{path.lstrip('/')}" for path in paths]
    return result
