"""Check a result without target labels, and say in plain words where it is unsure."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crowlib.core.arrays import Bools, Floats, Ints
from crowlib.core.novelty import NOVEL
from crowlib.core.wording import counted
from crowlib.methods.crow_plus.dominance import DOMINANT_CLASSES, DOMINANT_SHARE

SMALL_TARGET = 30
# Each limit is a share: of the hidden classes' images that come back, of the matched
# classes that share a cluster, and of the images in known classes that look new.
LEAST_REDISCOVERED = 0.87
MOST_SHARING = 1 / 3
MOST_HIDING = 0.15


@dataclass(frozen=True)
class Doubt:
    """A reason not to trust a result, and the next step."""

    reason: str
    advice: str

    def text(self, count_option: str) -> str:
        """``count_option`` is the user's word for the number of classes."""
        return f"{self.reason} {self.advice.format(count=count_option)}"


def find_doubts(
    labels: Ints,
    novelty: Floats,
    matches: Bools,
    rediscovered: Floats | None,
) -> list[Doubt]:
    """Run every check.

    Parameters
    ----------
    labels, novelty : arrays of shape (n_target,)
    matches : array of shape (n_clusters, n_seen)
    rediscovered : array of shape (n_seen,), as from `rediscover`, if the method has it
    """
    known = labels < matches.shape[1]
    if len(labels) < SMALL_TARGET:
        reason = (
            f"With only {counted(len(labels), 'target image')}, the classes are a rough "
            "guess, and a new class is easily taken for a known one."
        )
        return [Doubt(reason, "Check every label, or add images.")]
    return [
        *_coverage(labels, known),
        *_rediscovery(rediscovered),
        *_sharing(matches),
        *_hiding(novelty[known]),
    ]


def _coverage(labels: Ints, known: Bools) -> Iterator[Doubt]:
    if not known.any():
        yield Doubt(
            "No image was given one of your classes. Either the target has none of them, "
            "or its images look too different from your examples.",
            "If you expected some, add a few labelled images of the target's kind.",
        )
    second, largest = np.sort(np.bincount(labels, minlength=2))[-2:]
    if largest >= max(DOMINANT_SHARE * len(labels), DOMINANT_CLASSES * second):
        yield Doubt(
            f"One class was given {largest / len(labels):.0%} of the images. Several "
            "classes that look alike would give the same result.",
            "Look through it; if it mixes things, give the number of classes with {count}.",
        )


def _rediscovery(shares: Floats | None) -> Iterator[Doubt]:
    if shares is None or np.isnan(shares).all():
        return
    if (share := np.nanmean(shares)) < LEAST_REDISCOVERED:
        yield Doubt(
            "Classes look alike here. As a test, crow hid your classes and looked for "
            f"them as if they were new: only {share:.0%} of their images came back in "
            "the right group. New classes may be mixed up, split or missed likewise.",
            "Review each class. A stronger backbone may help, and so may {count} if you "
            "know the number of classes.",
        )


def _sharing(matches: Bools) -> Iterator[Doubt]:
    matched = matches.any(axis=0).sum()
    sharing = matches[matches.sum(axis=1) > 1].any(axis=0).sum()
    if sharing > MOST_SHARING * matched:
        yield Doubt(
            f"{sharing} of your classes share a cluster with another. Either some are "
            "not in the target, or its clusters are too coarse, and hide new classes too.",
            "Try crow-plus, or a larger {count}.",
        )


def _hiding(novelty: Floats) -> Iterator[Doubt]:
    if len(novelty) and (share := np.mean(novelty > NOVEL)) > MOST_HIDING:
        yield Doubt(
            f"Of the images that were given one of your classes, {share:.0%} look new.",
            "Sort them by novelty to see whether new classes hide there; if so, run "
            "again with a larger {count}.",
        )
