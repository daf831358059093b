"""Fit a method. The command, the estimators and the workflow all come through here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from crowlib.core import limits
from crowlib.core.arrays import Floats, Ints
from crowlib.core.errors import CrowError
from crowlib.methods.base import Domain, Result, Task
from crowlib.methods.registry import method_class
from crowlib.methods.settings import Settings

if TYPE_CHECKING:
    from crowlib.classifier import Classifier
    from crowlib.core.novelty import NoveltyScorer
    from crowlib.methods.class_count import CountEstimate
    from crowlib.methods.doubts import Doubt


@dataclass(frozen=True)
class Fit:
    """A method's result, with the class count that it worked from.

    ``estimate`` is None if the count was given, and ``doubts`` is empty if every check
    of the result passed.
    """

    classifier: Classifier
    labels: Ints
    confidence: Floats
    arrays: Mapping[str, Any]
    notes: Sequence[str]
    n_classes: int
    estimate: CountEstimate | None
    scorer: NoveltyScorer
    doubts: Sequence[Doubt]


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
    limits.CLASSES.check(int(n_classes), name)  # type: ignore[call-overload]


def count_classes(
    source: Floats,
    labels: Ints,
    target: Floats,
    *,
    rule: Literal["estimate", "paper"] = "estimate",
    seed: int,
) -> CountEstimate:
    """Estimate how many classes the target holds."""
    from crowlib.methods.class_count import estimate_class_count  # Slow to import.

    return estimate_class_count(source, labels, target, rule=rule, seed=seed)


def fit_task(
    method: str, task: Task, options: Mapping[str, Any] | None = None
) -> Result:
    """Run a method by its name, and check that it labels every target image."""
    result = method_class(method)(**options or {}).fit(task)
    labels, confidence = np.asarray(result.labels), np.asarray(result.confidence)
    one_each = labels.shape == confidence.shape == (len(task.target),)
    if not (one_each and labels.dtype.kind in "iu" and labels.min() >= 0):
        raise CrowError(
            "a method must return one non-negative integer label and one "
            f"confidence for each of the {len(task.target)} target images"
        )
    return replace(result, labels=labels, confidence=confidence)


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
    from crowlib.methods.doubts import find_doubts
    from crowlib.methods.novelty import fit_novelty  # Slow to import.

    estimate = None
    if n_classes is None:
        estimate = count_classes(source, labels, target, seed=seed)
        n_classes = estimate.n_classes
    sides = Domain(source), labels, Domain(target)
    task = Task(*sides, int(n_classes), seed, settings, device=device)
    result = fit_task(method, task)
    assert result.classifier is not None
    scorer = fit_novelty(source, labels, target, result.labels, seed)
    doubts = find_doubts(
        result.labels,
        scorer.novelty(target),
        result.arrays["matches"],
        result.arrays.get("rediscovered"),
    )
    return Fit(
        result.classifier,
        result.labels,
        result.confidence,
        result.arrays,
        result.notes,
        task.n_classes,
        estimate,
        scorer,
        doubts,
    )
