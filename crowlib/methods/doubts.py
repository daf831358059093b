"""Check a result without target labels, and say in plain words where it is unsure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from crowlib.core.arrays import Bools, Floats, Ints
from crowlib.core.novelty import NOVEL
from crowlib.core.wording import counted, quoted

SMALL_TARGET = 30
LEAST_CONFIDENCE = 0.72  # The mean, which is about the share of labels that are right.
# One class dominates with this share of the images, and this many times the next's.
DOMINANT_SHARE, DOMINANT_CLASSES = 0.4, 3
# Shares: of the matched classes that share a cluster, and of known images that look new.
MOST_SHARING = 1 / 3
MOST_HIDING = 0.15
NAMED_CLASSES = 5
FEWER = 1.5  # A given count is doubted if the estimate is over this many times it.


@dataclass(frozen=True)
class Doubt:
    """A reason not to trust a result, the next step, and any classes to look at first."""

    reason: str
    advice: str
    mixed: tuple[int, ...] = ()

    def explain(self, names: Sequence[str]) -> str:
        """Give the reason, with the classes under their ``names``."""
        if not self.mixed:
            return self.reason
        listed = quoted(names[code] for code in self.mixed)
        return f"{self.reason} Likeliest to mix two things: {listed}."

    def text(self, count_option: str, names: Sequence[str]) -> str:
        """``count_option`` is the user's word for the number of classes."""
        return f"{self.explain(names)} {self.advice.format(count=count_option)}"


def find_doubts(
    labels: Ints,
    confidence: Floats,
    novelty: Floats,
    matches: Bools,
    mixing: Floats | None,
) -> list[Doubt]:
    """Run every check.

    Parameters
    ----------
    labels, confidence, novelty : arrays of shape (n_target,)
    matches : array of shape (n_clusters, n_seen)
    mixing : array of shape (n_codes,), as from `discover`
        None for another method, whose confidence is no estimate of its accuracy.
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
        *_accuracy(confidence, mixing),
        *_sharing(matches),
        *_hiding(novelty[known]),
    ]


def doubt_count(given: int, estimated: int) -> list[Doubt]:
    """Question a given number of classes that is far below crow's own estimate."""
    reason = (
        f"You gave {counted(given, 'class')}, but crow sees about {estimated}. Some "
        "classes may hold several things."
    )
    return [Doubt(reason, "If so, raise {count}, or leave it out.")] * (
        estimated > FEWER * given
    )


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


def _accuracy(confidence: Floats, mixing: Floats | None) -> Iterator[Doubt]:
    if mixing is None or (share := confidence.mean()) >= LEAST_CONFIDENCE:
        return
    order = np.argsort(-mixing, kind="stable")[:NAMED_CLASSES]
    yield Doubt(
        f"Classes look alike here, so crow expects only about {round(share, 1):.0%} of its "
        "labels to be right. Classes may be mixed up, split or missed.",
        "Review each class. A stronger backbone may help, and so may {count} if you "
        "know the number of classes.",
        tuple(order[mixing[order] > 0].tolist()),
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
