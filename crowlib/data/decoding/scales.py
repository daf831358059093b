"""Which values of a deep image become black and white.

An image is deep if its samples are signed, float or of more than 8 bits. Their level may
be what tells the classes apart, as a temperature does, so all frames of one size and
sample type share a scale. docs/sorting/images.md states the rules for users.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

Scale = tuple[float, float]
Scales = Mapping[str, Scale]  # By the kind of frame, as `Extent` names it.

SENSOR_WHITES = (255, 1023, 4095, 16383, 65535)
OVERSHOOT = 0.05
WILD_SHARE = 0.05  # At most this share of the frames, at either end, can be wild.
CLEAR_LEVELS = 16  # Of 256. A typical frame gives up no more to a wild one.
VISIBLE_LEVELS = 4


class Extent(NamedTuple):
    """The values that a deep frame uses, without its fill and its hot or dead pixels.

    ``kind`` is its longer side, shorter side, bands and type: ``640x480x1 uint16``.
    """

    kind: str
    low: float
    high: float

    def is_cut_by(self, scale: Scale) -> bool:
        """Tell whether most of the extent lies beyond black or white."""
        black, white = scale
        inside = min(self.high, white) - max(self.low, black)
        return inside < (self.high - self.low) / 2


def parse_scales(text: str | None) -> Scales | None:
    """Read scales back from JSON. None stands for scaling each image alone."""
    return {k: (s[0], s[1]) for k, s in json.loads(text).items()} if text else None


def extended(scales: Scales, extents: Iterable[Extent]) -> Scales:
    """Add a scale for each kind of frame that has none. No scale ever changes."""
    groups = defaultdict(list)
    for kind, low, high in extents:
        if kind not in scales:
            groups[kind].append((low, high))
    added = {}
    for kind, ranges in sorted(groups.items()):
        lows, highs = np.array(ranges).T
        typical = float(np.median(highs - lows))
        low, high = _common_range(lows, highs)
        own = fitting_scale(low, high, kind.partition(" ")[2])
        added[kind] = _borrowed(scales, kind, low, high, typical) or own
    return {**scales, **added}


def own_kinds(scales: Scales, before: Scales) -> set[str]:
    """Name the kinds whose scale is neither an earlier one nor their type's whole."""
    earlier = set(before.values())
    return {
        kind
        for kind, scale in scales.items()
        if scale not in earlier and scale != (0, declared_white(kind.partition(" ")[2]))
    }


def _common_range(lows: np.ndarray, highs: np.ndarray) -> Scale:
    """Span all frames but blank ones, and a few that would leave the rest no contrast."""
    if (varied := lows < highs).any():
        lows, highs = lows[varied], highs[varied]
    few = min(math.ceil(WILD_SHARE * len(lows)), (len(lows) - 1) // 2)
    low, high = np.sort(lows)[few], np.sort(highs)[-1 - few]
    widest = np.median(highs - lows) * 256 / CLEAR_LEVELS
    reach = max(widest - (high - low), (high - low) / 2) or math.inf
    tame = (lows >= low - reach) & (highs <= high + reach)
    return float(lows[tame].min()), float(highs[tame].max())


def _borrowed(
    scales: Scales, kind: str, low: float, high: float, typical: float
) -> Scale | None:
    """Find the narrowest scale of another size that shows these frames.

    So a crop or a binned frame from the same instrument keeps its level.
    """
    samples = kind.rpartition("x")[2]
    suitable = (
        (black, white)
        for other, (black, white) in scales.items()
        if other.endswith(f"x{samples}")
        and not Extent(kind, low, high).is_cut_by((black, white))
        and not 0 < typical * 256 < VISIBLE_LEVELS * (white - black)
    )
    return min(suitable, key=lambda scale: (scale[1] - scale[0], scale), default=None)


def declared_white(sample_type: str) -> int:
    """Return the largest value of a type such as ``uint12``, or 1 for floats."""
    family = sample_type.rstrip("0123456789")
    bits = int(sample_type.removeprefix(family))
    return 1 if family == "float" else 2 ** (bits - (family == "int")) - 1


def fitting_scale(low: float, high: float, sample_type: str) -> Scale:
    """Keep the first usual scale that holds the range and is filled well enough."""
    declared, is_float = declared_white(sample_type), sample_type.startswith("float")

    def share(black: float, white: float) -> float:
        slack = OVERSHOOT * (white - black) if is_float else 0
        inside = black - slack <= low and high <= white + slack
        return (high - low) / (white - black) if inside else -1

    if high >= 255 and math.log2(high + 1).is_integer() and share(0, high) >= 1 / 2:
        return 0, high  # A sensor that saturates at this depth.
    if share(0, declared) >= 1 / 4:
        return 0, declared
    for white in SENSOR_WHITES:
        if share(0, white) >= 1 / 2 and high >= 2 / 3 * white:
            return 0, white
    if share(*(signed := (-1 if is_float else -declared - 1, declared))) >= 2 / 3:
        return signed
    if low < high:
        return low, high
    # One plain colour has no range to stretch.
    return 0, next((w for w in (declared, *SENSOR_WHITES) if high <= w), high)
