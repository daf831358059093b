"""The scores from which the class count was chosen, as points on the page.

Across, places are percentages, so the chart fits any width and its text keeps its size.
"""

from dataclasses import dataclass

import numpy as np

from crowlib.methods.base import CountEstimate

LEFT, RIGHT, TOP, BOTTOM = 2, 97, 36, 200
MAX_TICKS = 6


@dataclass(frozen=True)
class Curve:
    """``points`` hold x, y, the count and its score; ticks hold a position and a text."""

    points: list[tuple[float, float, int, float]]
    chosen: float
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def make_curve(estimate: CountEstimate) -> Curve | None:
    tried = zip(map(int, estimate.candidates), map(float, estimate.scores), strict=True)
    pairs = sorted((count, score) for count, score in tried if np.isfinite(score))
    if len(pairs) < 2:
        return None
    counts = [*(count for count, _ in pairs), estimate.n_classes]
    low, high = min(score for _, score in pairs), max(score for _, score in pairs)

    def x(count: int) -> float:
        return _scale(
            np.log(count), np.log(min(counts)), np.log(max(counts)), LEFT, RIGHT
        )

    def y(score: float) -> float:
        return _scale(score, low, high, BOTTOM, TOP)

    ticks = np.geomspace(min(counts), max(counts), MAX_TICKS).round().astype(int)
    return Curve(
        [(x(count), y(score), count, score) for count, score in pairs],
        x(estimate.n_classes),
        [(x(count), str(count)) for count in sorted(set(ticks.tolist()))],
        [(y(score), f"{score:.3g}") for score in sorted({low, (low + high) / 2, high})],
    )


def _scale(value: float, low: float, high: float, start: int, end: int) -> float:
    share = (value - low) / (high - low) if high > low else 0.5
    return round(float(start + share * (end - start)), 1)
