"""Find the pairs of classes that are hardest to tell apart.

Two parts of one class are more likely here than elsewhere, but most such pairs are
different things that look alike. Only a person can say which.
"""

import numpy as np
from scipy import sparse

from crowlib.core.arrays import Floats, Ints, unit_rows

MEMBERS, NEIGHBOURS, NEAR_CLASSES = 32, 20, 8
LEAST_MINGLING = 0.01


def mingled_pairs(points: Floats, labels: Ints) -> list[tuple[int, int]]:
    """List pairs of labels, first those whose images have most neighbours in each other.

    ``points`` are unit rows. Each class is represented by a sample, and compared with the
    few that have the nearest means, so the cost does not grow with the number of images.
    """
    shuffled = np.random.default_rng(0).permutation(len(labels))
    rows = shuffled[np.argsort(labels[shuffled], kind="stable")]
    classes, starts = np.unique(labels[rows], return_index=True)
    if len(classes) < 2:
        return []
    samples = [points[members[:MEMBERS]] for members in np.split(rows, starts[1:])]
    links, sizes = _links(samples), np.array([*map(len, samples)])
    both = sparse.triu(links + links.T, k=1).tocoo()
    smaller = np.minimum(sizes[both.row], sizes[both.col])
    mingling = both.data / (2 * NEIGHBOURS * smaller)
    order = np.argsort(-mingling, kind="stable")[: (mingling >= LEAST_MINGLING).sum()]
    ends = classes[both.row[order]].tolist(), classes[both.col[order]].tolist()
    return list(zip(*ends, strict=True))


def _links(samples: list[Floats]) -> sparse.csr_array:
    """Weigh, for each class, the neighbours that its images have in each other one.

    A neighbour counts by its cosine, since a small class must have some far ones.
    """
    means = unit_rows([sample.sum(axis=0) for sample in samples])
    starts, ends, weights = [], [], []
    for own, sample in enumerate(samples):
        near = np.argsort(-(means @ means[own]), kind="stable")[: NEAR_CLASSES + 1]
        owners = np.repeat(near, [len(samples[other]) for other in near])
        cosines = sample @ np.vstack([samples[other] for other in near]).T
        k = min(NEIGHBOURS + 1, len(owners))  # Each image also finds itself.
        found = np.argpartition(cosines, -k)[:, -k:]
        starts.append(np.full(found.size, own))
        ends.append(owners[found].ravel())
        weights.append(np.take_along_axis(cosines, found, axis=1).ravel().clip(0))
    pairs = np.concatenate(starts), np.concatenate(ends)
    return sparse.csr_array((np.concatenate(weights), pairs), (len(samples),) * 2)
