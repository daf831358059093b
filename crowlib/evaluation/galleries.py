"""Each class's most confident images, and mistakes (the paper's Figures 4 and 6)."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import ImageOps

from crowlib.core.arrays import Bools, Floats, Ints
from crowlib.core.names import novel_names
from crowlib.data.decoding.scales import Scales
from crowlib.data.images import load_image
from crowlib.evaluation.plots import COLOURS, STYLE, save, shown
from crowlib.evaluation.scores import judge

PER_CLASS = 4
ACROSS = 3
MAX_CLASSES = 24  # Of each kind, seen and novel.
MAX_FAILURES = 6
THUMBNAIL = 128


@dataclass(frozen=True)
class Outcome:
    """A target's images, true class names, predicted codes and confidences, each (n,)."""

    files: Sequence[Path]
    truth: np.ndarray
    predicted: Ints
    confidence: Floats
    seen: Sequence[str]
    protocol: str
    scales: Scales | None = None

    @property
    def names(self) -> list[str]:
        n_novel = max(int(self.predicted.max()) + 1 - len(self.seen), 0)
        return [*self.seen, *novel_names(n_novel, self.seen)]

    def right(self) -> Bools:
        """Mark the images that the protocol's scores count as correct."""
        sides = self.truth, self.predicted, self.seen
        return judge(*sides, protocol=self.protocol, names_classes=True)[1]

    def most_confident(self, among: Bools, count: int) -> Ints:
        rows = np.flatnonzero(among)
        return rows[np.argsort(-self.confidence[rows], kind="stable")[:count]]


@dataclass(frozen=True)
class Tile:
    file: Path
    caption: str
    marked: bool = False


Strip = tuple[str, list[Tile]]


def gallery_strips(outcome: Outcome, examples: Mapping[str, Path]) -> list[Strip]:
    """Seen classes, each after one source image, then the novel ones by size."""
    sizes, right = np.bincount(outcome.predicted), outcome.right()
    names, n_seen = outcome.names, len(outcome.seen)
    novel = [code for code in np.argsort(-sizes, kind="stable") if code >= n_seen]
    novel = [code for code in novel if sizes[code]]
    strips = []
    for code in [*range(n_seen)[:MAX_CLASSES], *novel[:MAX_CLASSES]]:
        members = outcome.predicted == code
        tiles = [Tile(examples[names[code]], "(source)")] if code < n_seen else []
        for row in outcome.most_confident(members, PER_CLASS - len(tiles)):
            tiles.append(Tile(outcome.files[row], outcome.truth[row], not right[row]))
        strips.append((f"{shown(names[code])} ({members.sum():,})", tiles))
    return strips


def failure_strips(outcome: Outcome) -> list[Strip]:
    """Pick mistakes from the true classes with the most, worst first."""
    wrong, names = ~outcome.right(), outcome.names
    sizes = Counter(outcome.truth.tolist())
    misses = Counter(outcome.truth[wrong].tolist())
    strips = []
    for name in sorted(misses, key=lambda n: -misses[n] / sizes[n])[:MAX_FAILURES]:
        rows = outcome.most_confident(wrong & (outcome.truth == name), PER_CLASS)
        tiles = [
            Tile(outcome.files[row], names[outcome.predicted[row]]) for row in rows
        ]
        kind = "seen" if name in outcome.seen else "unseen"
        share = f"{misses[name]:,} of {sizes[name]:,} wrong"
        strips.append((f"{shown(name, 20)} ({kind}): {share}", tiles))
    return strips


@rc_context(STYLE)
def plot_strips(
    path: Path,
    strips: Sequence[Strip],
    title: str,
    key: str,
    scales: Scales | None = None,
) -> None:
    """Draw titled rows of thumbnails. Lengths are in thumbnails."""
    step, width, height = 1.05, PER_CLASS * 1.05 + 0.3, 1.65
    size = ACROSS * width, max(ceil(len(strips) / ACROSS), 1) * height + 0.8
    figure = Figure(figsize=(0.85 * size[0], 0.85 * size[1]))
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1))
    axes.axis("off")
    axes.text(0.15, 0.3, shown(title, 120), fontsize=11, weight="bold")
    axes.text(0.15, 0.55, key if strips else "No image is wrong.")
    for index, (heading, tiles) in enumerate(strips):
        left, top = 0.15 + index % ACROSS * width, 1.1 + index // ACROSS * height
        axes.text(left, top - 0.08, heading, weight="bold")
        for place, tile in enumerate(tiles):
            x = left + place * step
            square = ImageOps.pad(
                load_image(tile.file, THUMBNAIL, scales),
                (THUMBNAIL, THUMBNAIL),
                color="white",
            )
            axes.imshow(square, extent=(x, x + 1, top + 1, top))
            colour, line = (COLOURS[4], 2.5) if tile.marked else ("0.8", 0.5)
            axes.add_patch(Rectangle((x, top), 1, 1, fill=False, ec=colour, lw=line))
            axes.text(x + 0.5, top + 1.17, shown(tile.caption, 14), ha="center", size=7)
    axes.set(xlim=(0, size[0]), ylim=(size[1], 0))
    save(figure, path)


def plot_gallery(
    path: Path, outcome: Outcome, examples: Mapping[str, Path], title: str
) -> None:
    key = "Each class's most confident images, over their true classes. Frames mark errors."
    plot_strips(path, gallery_strips(outcome, examples), title, key, outcome.scales)


def plot_failures(path: Path, outcome: Outcome, title: str) -> None:
    key = "The worst classes' most confident errors, over the labels they were given."
    plot_strips(path, failure_strips(outcome), title, key, outcome.scales)
