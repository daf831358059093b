"""Fit a method. The command, the estimators and the workflow all come through here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from crowlib.core import limits
from crowlib.core.arrays import Floats, Ints
from crowlib.core.errors import CrowError
from crowlib.methods.base import CountEstimate, Domain, Result, Task
from crowlib.methods.registry import method_class
from crowlib.methods.settings import Settings

if TYPE_CHECKING:
    from crowlib.classifier import Classifier
    from crowlib.core.novelty import NoveltyScorer
    from crowlib.methods.doubts import Doubt


@dataclass(frozen=True)
class Fit:
    """A method's result, with the class count that it worked from.

    ``estimate`` is None if the count was given, and ``doubts`` is empty if every check
    of the result passed. ``suspects`` maps each source row whose label looks wrong to
    the class that it seems to show.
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
    suspects: Mapping[int, int] = field(default_factory=dict)
    known_only: bool = False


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
    known_only: bool = False,
) -> Fit:
    """Run ``crow`` or ``crow-plus`` on unit rows, estimating a missing class count.

    crow-plus can do without a source, and with ``known_only`` finds no new class.
    """
    from crowlib.methods.crow_plus.discovery import discover  # Slow to import.
    from crowlib.methods.crow_plus.method import as_result
    from crowlib.methods.doubts import doubt_count, find_doubts
    from crowlib.methods.novelty import novelty_in

    given = n_classes and int(n_classes)
    found = discover(
        source, labels, target, n_classes=given, known_only=known_only, seed=seed
    )
    count, mixing = given or found.estimate.n_classes, None
    if method == "crow-plus":
        result, mixing = as_result(found, source, labels), found.mixing
    else:
        sides = Domain(source), labels, Domain(target)
        result = fit_task(method, Task(*sides, count, seed, settings, device=device))
    assert result.classifier is not None
    scorer = novelty_in(found.space, target, result.labels)
    said = result.labels, result.confidence, scorer.novelty(target)
    doubts = find_doubts(*said, result.arrays["matches"], mixing)
    doubts += doubt_count(count, found.estimate.n_classes)
    suspects = np.flatnonzero(found.likelier != labels).tolist()
    return Fit(
        result.classifier,
        result.labels,
        result.confidence,
        result.arrays,
        result.notes,
        count,
        None if given else found.estimate,
        scorer,
        doubts if len(source) else (),
        {row: int(found.likelier[row]) for row in suspects},
        known_only,
    )
