"""From features to a reusable classifier: what the command and the estimators share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from crowlib.arrays import Floats, Ints
from crowlib.classifier import Classifier
from crowlib.clustering.count import CountEstimate, estimate_class_count
from crowlib.copies import first_copies
from crowlib.errors import CrowError
from crowlib.methods.base import Domain, Task
from crowlib.methods.registry import method_class
from crowlib.settings import Settings


@dataclass(frozen=True)
class Fit:
    """A method's result, with the class count that it worked from.

    ``estimate`` is None if the count was given.
    """

    classifier: Classifier
    labels: Ints
    confidence: Floats
    arrays: Mapping[str, Any]
    notes: Sequence[str]
    n_classes: int
    estimate: CountEstimate | None


def check_class_count(n_classes: object, n_images: int, name: str) -> None:
    """Refuse a count that the target cannot hold; ``name`` is the user's word for it."""
    if n_classes is None:
        return
    whole = isinstance(n_classes, Integral) and not isinstance(n_classes, bool)
    if not whole or not 1 <= int(n_classes) <= n_images:  # type: ignore[call-overload]
        raise CrowError(
            f"{name} is {n_classes!r}, but must be a whole number from 1 to "
            f"{n_images}, the number of target images. It counts all the classes in "
            "the target, known and new; leave it out to have it estimated."
        )


def fit_method(
    method: str,
    source: Floats,
    labels: Ints,
    target: Floats,
    *,
    n_classes: int | None,
    seed: int,
    settings: Settings,
    device: str = "cpu",
) -> Fit:
    """Run ``crow`` or ``crow-plus`` on unit rows, estimating a missing class count."""
    estimate = None
    if n_classes is None:
        # The copies of one picture would pass for a tight class of their own.
        rows = np.unique(first_copies(target))
        distinct = target[rows] if len(rows) < len(target) else target
        estimate = estimate_class_count(
            source, labels, distinct, rule="estimate", seed=seed
        )
        n_classes = estimate.n_classes
    task = Task(
        Domain(source),
        labels,
        Domain(target),
        int(n_classes),
        seed,
        settings,
        device=device,
    )
    result = method_class(method)().fit(task)
    assert result.classifier is not None
    return Fit(
        result.classifier,
        result.labels,
        result.confidence,
        result.arrays,
        result.notes,
        task.n_classes,
        estimate,
    )
