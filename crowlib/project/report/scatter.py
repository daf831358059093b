"""A 2-D map of a sample of both domains."""

from dataclasses import dataclass

import numpy as np

from crowlib.core.arrays import Floats, Ints
from crowlib.project.findings import Findings

SOURCE_POINTS = 300
TARGET_POINTS = 700
MIN_POINTS_FOR_TSNE = 20
MAX_CAPTIONS = 45
WIDTH, HEIGHT, MARGIN = 1000, 640, 40
LETTER_WIDTH, LINE_HEIGHT, CAPTION_LETTERS = 7, 15, 20

Point = tuple[float, float]


@dataclass(frozen=True)
class Group:
    """One class's points, and the place of its caption if there is room for one."""

    code: int
    name: str
    source: list[Point]
    target: list[Point]
    caption: Point | None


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
        name = found.names[code]
        caption = _place_caption(name, theirs if len(theirs) else ours, groups)
        groups.append(Group(code, name, ours.tolist(), theirs.tolist(), caption))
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
    return (MARGIN + shares * (np.array([WIDTH, HEIGHT]) - 2 * MARGIN)).round(1)


def _place_caption(name: str, points: Floats, earlier: list[Group]) -> Point | None:
    """Just above or below the class's middle point, clear of the other captions."""
    taken = [(group.name, group.caption) for group in earlier if group.caption]
    if len(taken) >= MAX_CAPTIONS:
        return None
    x, y = points[np.abs(points[:, None] - points).sum(axis=(1, 2)).argmin()].tolist()
    x = min(max(x, _half_width(name)), WIDTH - _half_width(name))
    for place in (y - 16, y + 24, y - 31):
        if all(
            abs(x - other_x) > _half_width(name) + _half_width(other)
            or abs(place - other_y) >= LINE_HEIGHT
            for other, (other_x, other_y) in taken
        ):
            return x, round(place, 1)
    return None


def _half_width(name: str) -> float:
    return LETTER_WIDTH * min(len(name), CAPTION_LETTERS) / 2 + 4
