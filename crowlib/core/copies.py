"""Find rows that come from copies of one picture."""

import numpy as np

from crowlib.core.arrays import Floats, Ints, row_blocks

COPY_COSINE = 0.99999


def first_copies(features: Floats) -> Ints:
    """Find, for each unit row, the first row that equals it.

    Copies that were encoded in different batches differ by rounding, so rows are
    grouped by their signs, and then compared.
    """
    mean, blocks = features.mean(axis=0), list(row_blocks(len(features)))
    signs = np.concatenate([np.packbits(features[b] > mean, axis=1) for b in blocks])
    whole = np.ascontiguousarray(signs).view(f"V{signs.shape[1]}")[:, 0]
    _, firsts, groups = np.unique(whole, return_index=True, return_inverse=True)
    result = firsts[groups]
    later = np.flatnonzero(result != np.arange(len(features)))
    for rows in (later[block] for block in row_blocks(len(later))):
        cosines = (features[rows] * features[result[rows]]).sum(1)
        result[rows] = np.where(cosines >= COPY_COSINE, result[rows], rows)
    return result
