"""What to export, and on which side of a split each image falls."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from crowlib.core.defaults import EXPORT_FORMATS
from crowlib.core.errors import CrowError, unknown
from crowlib.project.state import State

SIDES = ("train", "val", "test")


@dataclass(frozen=True)
class Options:
    """``shares`` has one for each side of the split, and is empty without a split."""

    format: str
    confirmed: bool
    shares: tuple[float, ...]
    link: bool
    names: Path | None
    target: Path | None


def parse_options(
    format: str,
    confirmed: bool,
    split: str | None,
    link: bool,
    names: Path | None = None,
    target: Path | None = None,
) -> Options:
    if format not in EXPORT_FORMATS:
        raise unknown("format", str(format), EXPORT_FORMATS)
    if split is None and format == "ultralytics":  # It cannot train without val.
        split = "80/20"
    shares: tuple[float, ...] = ()
    if split is not None:
        if re.fullmatch(r"\d+(\.\d+)?(/\d+(\.\d+)?){1,2}", str(split)):
            shares = tuple(float(part) / 100 for part in split.split("/"))
        if abs(sum(shares) - 1) > 1e-6 or not shares[0]:
            raise CrowError(
                f"the split {split!r} must be two or three percentages for train, val "
                "and test that add up to 100, such as 80/10/10"
            )
    return Options(format, confirmed, shares, link, names, target)


def assign_sides(
    state: State,
    labels: Mapping[int, str],
    shares: Sequence[float],
    before: Mapping[str, str],
) -> dict[int, str]:
    """Share out each class's rows, keeping duplicates together.

    An image whose digest is in ``before`` stays on that side, so that a model is never
    tested on what an earlier export trained it on.
    """
    digests, families = state.images.digests, defaultdict(list)
    for row in labels:
        families[state.originals[row]].append(row)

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
