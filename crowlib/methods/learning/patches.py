"""Cut a large target into patches of alike images, so that an answer's cost is bounded."""

from dataclasses import dataclass

import numpy as np

from crowlib.core.arrays import (
    Floats,
    Ints,
    group_sums,
    members_of,
    row_blocks,
    unit_rows,
)

WHOLE_ROWS = 5000  # Up to here, the whole target is one patch.
PATCH_ROWS = 2048
GROWTH = 1.5  # Later batches may make a patch this many times as large.
# A row also teaches a second patch, if that is this near compared with its own.
REACH = 0.5


@dataclass(frozen=True)
class Patches:
    """Where each row belongs. A piece is a group, or a part of one that is too large.

    Attributes
    ----------
    homes, seconds : each row's patch, and the second one that it teaches (or its own again)
    means, groups, patch_of : each piece's direction, group and patch
    """

    homes: Ints
    seconds: Ints
    means: Floats
    groups: Ints
    patch_of: Ints

    def extended(self, rows: Floats, groups: Ints) -> "Patches | None":
        """Place further rows and move no other, or return None if it is time to cut anew.

        A row joins the nearest piece of its group, and a new group the nearest patch.
        """
        if is_whole(len(self.homes)):
            return None
        new = np.setdiff1d(groups, self.groups)
        sums = group_sums(rows, groups, groups.max() + 1)[new]
        near = (sums @ self.means.T).argmax(axis=1)
        means, owners = (
            np.vstack([self.means, unit_rows(sums)]),
            np.r_[self.groups, new],
        )
        patch_of, homes = (
            np.r_[self.patch_of, self.patch_of[near]],
            np.empty_like(groups),
        )
        for block in row_blocks(len(rows)):
            cosines = np.where(groups[block, None] == owners, rows[block] @ means.T, -2)
            homes[block] = patch_of[cosines.argmax(axis=1)]
        if (
            np.bincount(everyone := np.r_[self.homes, homes]).max()
            > GROWTH * PATCH_ROWS
        ):
            return None
        seconds = np.r_[self.seconds, _seconds(rows, homes, means, patch_of)]
        return Patches(everyone, seconds, means, owners, patch_of)


def is_whole(n_rows: int) -> bool:
    return n_rows <= WHOLE_ROWS


def cut_patches(rows: Floats, groups: Ints) -> Patches:
    """A group stays in one patch unless it is larger than a patch."""
    homes = np.zeros(len(rows), np.int64)
    if is_whole(len(rows)):
        return Patches(homes, homes, rows[:0], homes[:0], homes[:0])
    pieces = [
        members[half]
        for members in members_of(groups)
        if len(members)
        for half in _halve(rows[members], np.ones(len(members)))
    ]
    means = unit_rows([rows[piece].mean(axis=0) for piece in pieces])
    patch_of = np.empty(len(pieces), np.int64)
    for patch, chosen in enumerate(_halve(means, np.array([*map(len, pieces)]))):
        patch_of[chosen] = patch
        homes[np.concatenate([pieces[piece] for piece in chosen])] = patch
    owners = groups[[piece[0] for piece in pieces]]
    return Patches(
        homes, _seconds(rows, homes, means, patch_of), means, owners, patch_of
    )


def _seconds(rows: Floats, homes: Ints, means: Floats, patch_of: Ints) -> Ints:
    seconds = homes.copy()
    for block in row_blocks(len(rows), 1024):
        cosines = rows[block] @ means.T
        best = cosines.max(axis=1)
        cosines[homes[block, None] == patch_of] = -1
        near = cosines.max(axis=1) >= REACH * best
        seconds[block][near] = patch_of[cosines.argmax(axis=1)[near]]
    return seconds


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
