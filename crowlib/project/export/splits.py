"""On which side of a split each image falls."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import xxhash

from crowlib.project.store.state import Tables

SIDES = ("train", "val", "test")


def assign_sides(
    state: Tables,
    labels: Mapping[int, str],
    shares: Sequence[float],
    before: Mapping[str, str],
) -> dict[int, str]:
    """Share out each class's rows, keeping duplicates together.

    An image whose digest is in ``before`` stays on that side, so that a model is never
    tested on what an earlier export trained it on.
    """
    digests, families = state.images.digest, defaultdict(list)
    for row in labels:
        families[state.images.original[row]].append(row)

    def earlier(rows: list[int]) -> str:
        sides = {before.get(digests[row]) for row in rows}
        return next((side for side in SIDES if side in sides), "")

    def turn(rows: list[int]) -> tuple[bool, int, int]:
        return (
            not earlier(rows),
            -len(rows),
            xxhash.xxh3_64_intdigest(digests[rows[0]].encode()),
        )

    wanted, totals = np.array(shares), np.zeros(len(shares))
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(shares)))
    result: dict[int, str] = {}
    for rows in sorted(families.values(), key=turn):
        have = counts[labels[rows[0]]]
        # The side that the class lacks most; the whole set's lack settles near ties.
        lack = wanted * (have.sum() + len(rows)) - have
        lack += 0.2 * np.tanh(wanted * totals.sum() - totals) * have.any()
        side = (
            SIDES.index(earlier(rows))
            if earlier(rows)
            else np.where(wanted, lack, -np.inf).argmax()
        )
        have[side] += len(rows)
        totals[side] += len(rows)
        result |= dict.fromkeys(rows, SIDES[side])
    return result
