"""Find the images that may belong to a name which no class has yet."""

import numpy as np

from crowlib.core.arrays import Bools, Floats, Ints, top_k
from crowlib.core.vocabulary import Vocabulary
from crowlib.methods.naming.suggestions import MARGIN, MAX_SUGGESTIONS, discounted

MOST_NAMES = 1000  # A longer list is a dictionary, and no list of the expected classes.
MOST_SCORES = 4_000_000  # A large target is sampled, to score no more pairs than this.
BACKGROUND = 256  # So many images show which names suit everything.


def best_images(features: Floats, vocabulary: Vocabulary) -> tuple[Ints, Ints]:
    """Return the names that suit some image best of all, and the clearest such image.

    The names go by their numbers, and the clearest case comes first.
    """
    if (n_names := len(vocabulary.names)) > MOST_NAMES:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    stride = len(features) * n_names // MOST_SCORES + 1
    scores, fits = _scores(features[::stride], vocabulary)
    padded = np.pad(scores, ((0, 0), (0, 1)), constant_values=scores.min())
    leads = np.diff(np.partition(padded, -2)[:, -2:])[:, 0]
    rows, best = np.argsort(-leads, kind="stable"), scores.argmax(axis=1)
    rows = rows[fits[rows, best[rows]]]
    rows = rows[np.sort(np.unique(best[rows], return_index=True)[1])]
    return best[rows], stride * rows


def suitable_names(
    features: Floats, rows: Ints, vocabulary: Vocabulary
) -> list[list[str]]:
    """List the few names that suit each of some rows, the best first."""
    background = features[:: len(features) // BACKGROUND + 1]
    scores, fits = _scores(np.vstack([features[rows], background]), vocabulary)
    fits &= scores >= scores.max(axis=1, keepdims=True) - MARGIN
    return [
        [vocabulary.names[name] for name in best if fit[name]]
        for best, fit in zip(
            top_k(scores[: len(rows)], MAX_SUGGESTIONS), fits, strict=False
        )
    ]


def _scores(features: Floats, vocabulary: Vocabulary) -> tuple[Floats, Bools]:
    cosines = features @ vocabulary.embeddings.astype(np.float32).T
    return discounted(cosines), cosines > (features @ vocabulary.generic)[:, None]
