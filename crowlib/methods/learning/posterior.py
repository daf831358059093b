"""What the answers say about the images of one patch.

A class's score has two parts: Gaussian process regression on the answers, and the cosine
to the mean of the images that it has now. The second gives every class the same voice,
however many answers it has.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.special import softmax

from crowlib.core.arrays import Bools, Floats, Ints, group_sums
from crowlib.methods.learning.kernel import NOISE, VARIANCE, Kernel

NO_CLASS = 0  # The class of the images that belong to none.
SOURCE_WEIGHT, MEAN_WEIGHT = 0.8, 0.5
# A first guess has this lead, which fades with this power of the unexplained variance.
# So a new name takes its look-alikes, and leaves alone what it only faintly resembles.
HOLD, FADING = 0.1, 2
TEMPERATURE = 0.13  # Scores over this are log odds.
UNMET_SCORE = 0.4  # The score of a class that nobody has met yet.
CANDIDATES = 200
RARITY = (
    0.5  # Doubt counts for less, by this power, the more answers its class has had.
)


@dataclass(frozen=True)
class Evidence:
    """What is known of each image, in arrays of shape (n,). Classes are numbers.

    Attributes
    ----------
    labels, named : its class now, and whether that has a name or an answer
    guesses, confidence : its class before any learning, and the probability of that
    answers : the class that a person gave, or a negative number
    """

    labels: Ints
    named: Bools
    guesses: Ints
    confidence: Floats
    answers: Ints

    def take(self, rows: Ints) -> "Evidence":
        return Evidence(*(array[rows] for array in vars(self).values()))

    def equals(self, other: "Evidence") -> bool:
        return all(map(np.array_equal, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class Belief:
    """What the learner makes of each image, in arrays of shape (n,).

    Attributes
    ----------
    best, lead : the class of the highest score, and how far that is above its label's
    nearer : how much nearer it is to that class's mean than to its label's
    confidence, best_confidence : the probabilities of its label, and of the best class
    """

    best: Ints
    lead: Floats
    nearer: Floats
    confidence: Floats
    best_confidence: Floats

    @classmethod
    def unchanged(cls, evidence: Evidence) -> "Belief":
        """Believe what was believed before any answer."""
        lead, stated = np.zeros(len(evidence.labels)), evidence.confidence
        return cls(
            evidence.labels.copy(), lead, lead.copy(), stated.copy(), stated.copy()
        )


class Posterior:
    """The scores of a patch's images, and the doubt that is left.

    Attributes
    ----------
    classes, scores : arrays of shape (k,) and (n, k)
    """

    def __init__(
        self, kernel: Kernel, evidence: Evidence, known: Ints, from_source: Floats
    ) -> None:
        """``from_source`` has a column of scores for each of the ``known`` classes."""
        self.kernel, self.evidence = kernel, evidence
        labels, rows = evidence.labels, np.arange(len(evidence.labels))
        self.classes = classes = np.union1d(known, labels)
        own = np.searchsorted(classes, labels)
        self.scores = scores = np.zeros((len(rows), len(classes)), np.float32)
        columns = np.searchsorted(classes, known)
        np.add.at(scores.T, columns, SOURCE_WEIGHT * from_source.T)
        self._explained = np.zeros((0, len(rows)), np.float32)
        if len(asked := np.flatnonzero(evidence.answers >= 0)):
            errors = (labels[asked, None] == classes) - scores[asked]
            # An image may be set aside for being blurred, which says nothing of classes.
            scores += self._learn(asked, errors * (labels[asked, None] != NO_CLASS))
        self._variance = (VARIANCE - (self._explained**2).sum(axis=0)).clip(0)
        untouched = (self._variance / VARIANCE) ** FADING
        guessed = evidence.guesses[:, None] == classes
        cosines = cosines_to_means(kernel.rows, own, len(classes))
        scores += MEAN_WEIGHT * cosines + HOLD * untouched[:, None] * guessed
        scores[:, classes == NO_CLASS] = -1

        with_unmet = np.pad(scores, ((0, 0), (0, 1)), constant_values=UNMET_SCORE)
        chances = softmax(with_unmet / TEMPERATURE, axis=1)[:, :-1]
        # A class without a name is wrong until it has one.
        doubt = (1 - chances[rows, own] * evidence.named) * (labels != NO_CLASS)
        self._doubt = (
            doubt * (1 + np.bincount(own, evidence.answers >= 0)[own]) ** -RARITY
        )
        # Far from the answers, a label is as sure as the first guess was, and no surer.
        stated = evidence.confidence[:, None]
        stated = np.where(guessed, stated, np.minimum(stated, chances))
        chances += untouched[:, None] * (stated - chances)
        best = scores.argmax(axis=1)
        self.belief = Belief(
            classes[best],
            scores[rows, best] - scores[rows, own],
            cosines[rows, best] - cosines[rows, own],
            chances[rows, own],
            chances[rows, best],
        )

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
        doubt = (self._doubt * open_rows).astype(np.float32)
        order = np.argsort(-doubt * self._variance, kind="stable")
        rows = order[open_rows[order]][:CANDIDATES]
        left = self.kernel.covariances(rows, self.evidence.guesses)
        left -= self._explained[:, rows].T @ self._explained
        chosen, free = [], np.ones(len(rows), bool)
        for _ in range(min(n, len(rows))):
            variances = left[np.arange(len(rows)), rows].clip(0) + NOISE
            gains = np.where(free, left**2 @ doubt / variances, -1)
            best = gains.argmax()
            chosen.append((float(gains[best]), int(rows[best])))
            left -= np.outer(left[:, rows[best]] / variances[best], left[best])
            free[best] = False
        # Past so many, the rest simply follow in order of doubt.
        rest = order[open_rows[order] & ~np.isin(order, rows[~free])][: n - len(chosen)]
        return chosen + [(float(doubt[row]) - 2, int(row)) for row in rest]


def cosines_to_means(points: Floats, codes: Ints, n_codes: int) -> Floats:
    """Relate each unit row to each group's mean. It is left out of its own group's."""
    sums, own = group_sums(points, codes, n_codes), (np.arange(len(codes)), codes)
    products = points @ sums.T
    squares = np.tile((sums**2).sum(axis=1), (len(codes), 1))
    squares[own] += 1 - 2 * products[own]
    products[own] -= 1
    return (products / np.sqrt(squares.clip(1e-4))).clip(-1, 1)
