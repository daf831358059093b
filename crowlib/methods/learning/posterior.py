"""Gaussian process regression of each class, from the answers in one patch."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.special import expit

from crowlib.core.arrays import Bools, Floats, Ints, top_k
from crowlib.methods.learning.kernel import VARIANCE, Kernel

NO_CLASS = 0  # The class of the images that belong to none.
NOISE = 0.08
SOURCE_WEIGHT, GUESS_WEIGHT = 0.8, 0.07
# A first guess has this lead, which fades with this power of the unexplained variance.
# So a new name takes its look-alikes, and leaves alone what it only faintly resembles.
HOLD, FADING = 0.25, 3
NO_CLASS_HANDICAP = 0.25  # Such images leave the exports, so it takes more to draw one.
NAMED_MARGIN = 0.15  # What a person's naming a whole group adds to its images' margins.
DOUBT_SCALE, CONFIDENCE_SCALE = 0.3, 0.2
CANDIDATES = 100
RIVALS = 6


@dataclass(frozen=True)
class Evidence:
    """What is known of each image, in arrays of shape (n,). Classes are numbers.

    Attributes
    ----------
    guesses, confidence : the class from before any answer, and its probability
    answers : the class that a person gave, or a negative number
    bonus : a score for the guess that does not fade, from a split or a merge
    reviewed : whether a person named or merged the image's group as a whole
    named : whether the guess is a class with a real name
    """

    guesses: Ints
    confidence: Floats
    answers: Ints
    bonus: Floats
    reviewed: Bools
    named: Bools

    def take(self, rows: Ints) -> "Evidence":
        return Evidence(*(array[rows] for array in vars(self).values()))

    def equals(self, other: "Evidence") -> bool:
        return all(map(np.array_equal, vars(self).values(), vars(other).values()))


class Posterior:
    """Each image's class, and the doubt that is left.

    Attributes
    ----------
    labels, confidence, scores : arrays of shape (n,)
        The best class, roughly the chance that it is right, and its score.
    rivals : array of shape (n, up to RIVALS)
        The best few classes, in order.
    """

    def __init__(
        self, kernel: Kernel, evidence: Evidence, known: Ints, from_source: Floats
    ) -> None:
        """``from_source`` has a column of scores for each of the ``known`` classes."""
        self.kernel, self.evidence = kernel, evidence
        asked = np.flatnonzero(evidence.answers >= 0)
        answers, rows = evidence.answers[asked], np.arange(len(evidence.answers))
        classes = np.unique(np.concatenate([known, evidence.guesses, answers]))
        guessed = rows, np.searchsorted(classes, evidence.guesses)
        scores = np.zeros((len(rows), len(classes)), np.float32)
        np.add.at(
            scores.T, np.searchsorted(classes, known), SOURCE_WEIGHT * from_source.T
        )
        scores[guessed] += GUESS_WEIGHT
        behind = scores.max(axis=1) - scores[guessed]
        self._explained = np.zeros((0, len(rows)), np.float32)
        if len(asked):
            scores += self._learn(asked, (answers[:, None] == classes) - scores[asked])
        self._variance = (VARIANCE - (self._explained**2).sum(axis=0)).clip(1e-4)
        spread, untouched = (
            np.sqrt(self._variance),
            (self._variance / VARIANCE) ** FADING,
        )
        scores[guessed] += evidence.bonus

        # A class without a name is wrong until it has one, so it settles no doubt.
        named = [known, answers, evidence.guesses[evidence.named]]
        margins = _margins(scores[:, np.isin(classes, np.concatenate(named))])
        margins += NAMED_MARGIN * evidence.reviewed * untouched
        self._doubt = np.exp(-margins / (DOUBT_SCALE * spread))

        scores[:, classes == NO_CLASS] -= NO_CLASS_HANDICAP
        scores[guessed] += (behind + HOLD) * untouched
        self.labels, self.scores = classes[scores.argmax(axis=1)], scores.max(axis=1)
        self.rivals = classes[top_k(scores, RIVALS)]
        learned = expit(_margins(scores) / (CONFIDENCE_SCALE * spread) - 1)
        kept = untouched * (self.labels == evidence.guesses)
        self.confidence = kept * evidence.confidence + (1 - kept) * learned

    def _learn(self, asked: Ints, errors: Floats) -> Floats:
        """Spread the errors at the answered rows over all rows."""
        covariances = self.kernel.covariances(asked, self.evidence.guesses)
        gram = covariances[:, asked].astype(float)
        gram[np.diag_indices_from(gram)] += NOISE
        root = linalg.cholesky(gram, lower=True).astype(np.float32)
        self._explained = linalg.solve_triangular(root, covariances, lower=True)
        return self._explained.T @ linalg.solve_triangular(root, errors, lower=True)

    def questions(self, n: int, open_rows: Bools) -> list[tuple[float, int]]:
        """Choose up to ``n`` open rows in turn; return each one's gain and number.

        The gain is the variance that its answer would remove from the doubtful images,
        after the answers for those chosen before it.
        """
        doubt = self._doubt * open_rows
        order = np.argsort(-doubt * self._variance, kind="stable")
        rows = order[open_rows[order]][: max(CANDIDATES, 2 * min(n, CANDIDATES))]
        left = self.kernel.covariances(rows, self.evidence.guesses)
        left -= self._explained[:, rows].T @ self._explained
        chosen, free = [], np.ones(len(rows), bool)
        for _ in range(min(n, len(rows), CANDIDATES)):
            variances = left[np.arange(len(rows)), rows].clip(0) + NOISE
            gains = np.where(free, left**2 @ doubt / variances, -1)
            best = gains.argmax()
            chosen.append((float(gains[best]), int(rows[best])))
            left -= np.outer(left[:, rows[best]] / variances[best], left[best])
            free[best] = False
        # Past so many, the rest simply follow in order of doubt.
        rest = order[open_rows[order] & ~np.isin(order, rows[~free])][: n - len(chosen)]
        return chosen + [(float(doubt[row]) - 1, int(row)) for row in rest]


def _margins(scores: Floats) -> Floats:
    """Return how far each row's best score is above its second, and above zero."""
    top = np.partition(np.pad(scores, ((0, 0), (0, 2))), -2, axis=1)
    return top[:, -1] - top[:, -2]
