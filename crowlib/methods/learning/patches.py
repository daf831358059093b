"""Cut a large target into patches of alike images, so that an answer's cost is bounded."""

import numpy as np

from crowlib.core.arrays import Floats, Ints, row_blocks, unit_rows

WHOLE_ROWS = 5000  # Up to here, the whole target is one patch.
PATCH_ROWS = 2048
# A row also teaches a second patch, if that is this near compared with its own.
REACH = 0.5


def cut_patches(rows: Floats, groups: Ints) -> tuple[Ints, Ints]:
    """Return each row's patch, and the second one that it teaches (or its own again).

    A group stays in one patch unless it is larger than a patch.
    """
    homes = np.zeros(len(rows), np.int64)
    if len(rows) <= WHOLE_ROWS:
        return homes, homes
    pieces = [
        members[half]
        for members in (np.flatnonzero(groups == group) for group in np.unique(groups))
        for half in _halve(rows[members], np.ones(len(members)))
    ]
    means = unit_rows([rows[piece].mean(axis=0) for piece in pieces])
    patch_of = np.empty(len(pieces), np.int64)
    for patch, chosen in enumerate(_halve(means, np.array([*map(len, pieces)]))):
        patch_of[chosen] = patch
        homes[np.concatenate([pieces[piece] for piece in chosen])] = patch
    seconds = homes.copy()
    for block in row_blocks(len(rows)):
        cosines = rows[block] @ means.T
        best = cosines.max(axis=1)
        cosines[homes[block, None] == patch_of] = -1
        near = cosines.max(axis=1) >= REACH * best
        seconds[block][near] = patch_of[cosines.argmax(axis=1)[near]]
    return homes, seconds


def _halve(points: Floats, sizes: Floats | Ints) -> list[Ints]:
    """Halve the points across their widest direction, until each part fits a patch."""
    if sizes.sum() <= PATCH_ROWS or len(points) == 1:
        return [np.arange(len(points))]
    sample = points[:: len(points) // PATCH_ROWS + 1]
    sample = sample - sample.mean(axis=0)
    direction = sample[:1]
    for _ in range(8):  # Power iteration; a rough direction will do.
        direction = unit_rows(direction @ sample.T @ sample)
    order = np.argsort(points @ direction[0], kind="stable")
    middle = np.searchsorted(sizes[order].cumsum(), sizes.sum() / 2)
    halves = np.split(order, [np.clip(middle, 1, len(order) - 1)])
    return [half[part] for half in halves for part in _halve(points[half], sizes[half])]
