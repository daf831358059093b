"""A 2-D map of a sample of both domains.

Across, places are percentages, so the map fits any width and its text keeps its size.
"""

from dataclasses import dataclass

import numpy as np

from crowlib.core.arrays import Floats, Ints
from crowlib.project.report.findings import Findings

SOURCE_POINTS = 300
TARGET_POINTS = 700
MIN_POINTS_FOR_TSNE = 20
MAX_CAPTIONS = 45
HEIGHT = 560
FRAME = (3, 40), (97, HEIGHT - 36)  # The corners within which the points lie.
# The map's least width in each of the style sheet's layouts, which has its own captions.
WIDTHS = {"narrow": 290, "medium": 560, "wide": 940}
LETTER_WIDTH, LINE_HEIGHT, CAPTION_LETTERS = 7.5, 16, 32

Point = tuple[float, float]


@dataclass(frozen=True)
class Group:
    """One class's points."""

    code: int
    name: str
    source: list[Point]
    target: list[Point]


@dataclass(frozen=True)
class Caption:
    code: int
    text: str
    x: float
    y: float


def make_map(found: Findings) -> list[Group]:
    rng = np.random.default_rng(found.seed)
    source = _sample(found.source_labels, SOURCE_POINTS, rng)
    target = _sample(found.fit.labels, TARGET_POINTS, rng)
    rows = [found.source.features[source], found.target.features[target]]
    points = _fit_to_frame(_project(np.concatenate(rows), found.seed))
    codes = np.concatenate([found.source_labels[source], found.fit.labels[target]])
    in_target = np.arange(len(codes)) >= len(source)
    groups: list[Group] = []
    for code in sorted(set(codes.tolist()), key=lambda code: -found.sizes[code]):
        ours, theirs = (points[(codes == code) & m] for m in (~in_target, in_target))
        groups.append(Group(code, found.names[code], ours.tolist(), theirs.tolist()))
    return groups


def _sample(labels: Ints, size: int, rng: np.random.Generator) -> Ints:
    """Rows taken from each class in turn, so that small classes show too."""
    shuffled = rng.permutation(len(labels))
    rows = shuffled[np.argsort(labels[shuffled], kind="stable")]
    turn = np.arange(len(rows)) - np.searchsorted(labels[rows], labels[rows])
    return rows[np.argsort(turn, kind="stable")[:size]]


def _project(features: Floats, seed: int) -> Floats:
    """t-SNE from the principal plane, or that plane alone for a handful of images."""
    centred = features - features.mean(axis=0)
    left, spread, _ = np.linalg.svd(centred, full_matrices=False)
    plane = left[:, :2] * spread[:2]
    if len(features) < MIN_POINTS_FOR_TSNE or spread[1] < 1e-3:
        return plane
    from sklearn.manifold import TSNE

    return TSNE(
        perplexity=min(20, len(features) / 4),
        init=1e-4 * plane / plane[:, 0].std(),
        max_iter=400,
        angle=0.8,
        random_state=seed,
    ).fit_transform(features)


def _fit_to_frame(points: Floats) -> Floats:
    low, high = points.min(axis=0), points.max(axis=0)
    shares = (points - (low + high) / 2) / np.maximum(high - low, 1e-3) + 0.5
    first, last = np.array(FRAME)
    return (first + shares * (last - first)).round(1)


def place_captions(groups: list[Group], width: int) -> list[Caption]:
    """Name the groups in turn, as far as there is room on a map so many pixels wide."""
    placed: list[Caption] = []
    for group in groups:
        if len(placed) < MAX_CAPTIONS and (caption := _place(group, width, placed)):
            placed.append(caption)
    return placed


def _place(group: Group, width: int, taken: list[Caption]) -> Caption | None:
    """Just above or below the class's middle point, clear of the other captions."""

    def half(text: str) -> float:
        return 100 * (LETTER_WIDTH * len(text) / 2 + 4) / width

    text, points = shortened(group.name, CAPTION_LETTERS), group.target or group.source
    pixels = np.array(points) * (width / 100, 1)
    x, y = points[np.abs(pixels[:, None] - pixels).sum(axis=(1, 2)).argmin()]
    x = min(max(x, half(text)), 100 - half(text))
    for place in (y - 14, y + 22):
        if all(
            abs(x - other.x) > half(text) + half(other.text)
            or abs(place - other.y) >= LINE_HEIGHT
            for other in taken
        ):
            return Caption(group.code, text, round(x, 1), round(place, 1))
    return None


def shortened(text: str, letters: int) -> str:
    return text if len(text) <= letters else f"{text[: letters - 1]}…"
