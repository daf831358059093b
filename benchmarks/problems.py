"""Discovery problems cut from labelled features, for the accuracy benchmarks.

`PROBLEMS` names each kind of problem, the data set that it is cut from, and a function
from a folder of features and a random generator to the problems of one seed.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import permutations, product
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from crowlib.artifacts.features import read_features, read_paths
from crowlib.core.arrays import Floats, Ints
from crowlib.core.errors import CrowError
from crowlib.data.csvfiles import read_own_csv
from crowlib.data.files import ImageFiles
from crowlib.data.precomputed import list_npz, read_npz_features

Domain = tuple[Floats, NDArray[np.str_]]  # Features, and each row's class.
Pair = tuple[Domain, Domain]
Pairs = Callable[[Path], Sequence[Pair]]
N_SUBSETS = 12


@dataclass(frozen=True)
class Problem:
    """Only scoring reads ``truth``. Accuracies are averaged within a ``split``."""

    source: Floats
    labels: Ints
    target: Floats
    truth: Ints
    split: str = ""

    @property
    def n_seen(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def n_classes(self) -> int:
        return len(np.unique(self.truth))

    def keep(self, rows: Ints) -> "Problem":
        return replace(self, target=self.target[rows], truth=self.truth[rows])


@cache
def read_domain(folder: Path, name: str) -> Domain:
    """Read ``NAME.npz``, or ``NAME.h5`` as the workflow makes it from class folders."""
    if (path := folder / f"{name}.npz").exists():
        return read_npz_features(path), np.array(list_npz(path).labels)
    if (path := folder / f"{name}.h5").exists():
        classes = [Path(image).parent.name for image in read_paths(path)]
        return read_features(path), np.array(classes)
    raise CrowError(f"{folder} holds neither {name}.npz nor {name}.h5")


def rows_of(files: ImageFiles, folder: Path, name: str) -> list[int]:
    """Find images among stored features, by their class folder and file name."""
    stored = folder / f"{name}.npz"
    paths = (
        list_npz(stored).files.paths
        if stored.exists()
        else read_paths(stored.with_suffix(".h5"))
    )
    row_of = {Path(path).parts[-2:]: row for row, path in enumerate(paths)}
    return [row_of[Path(path).parts[-2:]] for path in files.paths]


def one_pair(folder: str, source: str, target: str) -> Pairs:
    return lambda data: [
        (read_domain(data / folder, source), read_domain(data / folder, target))
    ]


def every_pair(folder: str, *names: str) -> Pairs:
    return lambda data: list(
        permutations((read_domain(data / folder, name) for name in names), 2)
    )


def specialists(name: str, backbone: str) -> Pairs:
    return one_pair(f"{name}-{backbone}", "source", "target")


def by_family(pairs: Pairs) -> Pairs:
    """Rename the grocery products to their kinds."""

    def renamed(data: Path) -> list[Pair]:
        rows = read_own_csv(data / "grocery/families.csv")
        rename = np.vectorize({row["class"]: row["family"] for row in rows}.get)
        return [
            ((source, rename(labels)), (target, rename(truth)))
            for (source, labels), (target, truth) in pairs(data)
        ]

    return renamed


def mixed(data: Path) -> list[Pair]:
    """Office objects, kinds of groceries and every fifth Tiny ImageNet class in one."""
    parts = [OFFICE(data)[1], COARSE(data)[0], TINY(data)[0]]
    return _joined(parts, np.delete(np.unique(parts[2][0][1]), np.s_[::5]).tolist())


def mixed_specialists(data: Path) -> list[Pair]:
    """Plankton, steel and waste in one: classes of very different breadth."""
    names = "plankton", "steel-defects", "waste"
    return _joined([specialists(name, "siglip-base")(data)[0] for name in names], [])


def _joined(parts: Sequence[Pair], unused: Sequence[str]) -> list[Pair]:
    def joined(side: int) -> Domain:
        features, names = map(
            np.concatenate, zip(*(p[side] for p in parts), strict=True)
        )
        kept = ~np.isin(names, unused)
        return features[kept], names[kept]

    return [(joined(0), joined(1))]


def cut(pair: Pair, classes: Sequence[str], n_seen: int, rng: Generator) -> Problem:
    """Keep ``classes``, of which the source has the first ``n_seen``, and shuffle."""
    code_of = {name: code for code, name in enumerate(classes)}
    sides = []
    for (features, names), kept in zip(pair, (classes[:n_seen], classes), strict=True):
        rows = rng.permutation(np.flatnonzero(np.isin(names, kept)))
        sides += [features[rows], np.array([code_of[name] for name in names[rows]])]
    source, labels, target, truth = sides
    return Problem(source, labels, target, truth)


def _classes(pair: Pair) -> list[str]:
    return np.intersect1d(pair[0][1], pair[1][1]).tolist()


def random_split(
    pairs: Sequence[Pair], rng: Generator, known: float = 0.5
) -> Iterator[Problem]:
    """A random share of the classes, rounded up, is known."""
    for pair in pairs:
        classes = rng.permutation(_classes(pair)).tolist()
        yield cut(pair, classes, int(np.ceil(known * len(classes))), rng)


def given_split(pairs: Sequence[Pair], rng: Generator) -> Iterator[Problem]:
    """The source's classes are the known ones, and the target has others too."""
    for pair in pairs:
        known = _classes(pair)
        yield cut(
            pair, known + np.setdiff1d(pair[1][1], known).tolist(), len(known), rng
        )


def wrong_labels(pairs: Sequence[Pair], rng: Generator) -> Iterator[Problem]:
    """Nothing is new, and a tenth of the source's labels are drawn anew."""
    for problem in random_split(pairs, rng, known=1):
        labels = problem.labels.copy()
        rows = rng.permutation(len(labels))[: round(len(labels) / 10)]
        labels[rows] = rng.integers(problem.n_seen, size=len(rows))
        yield replace(problem, labels=labels)


def two_looks(pairs: Sequence[Pair], rng: Generator) -> Iterator[Problem]:
    """Each known class is two unrelated classes under one name."""
    for problem in random_split(pairs, rng):
        half = problem.n_seen // 2
        codes = np.arange(problem.truth.max() + 1)
        codes = np.where(codes < 2 * half, codes // 2, codes - half)
        yield replace(problem, labels=codes[problem.labels], truth=codes[problem.truth])


def three_splits(pairs: Sequence[Pair], rng: Generator) -> Iterator[Problem]:
    """As in the paper, the first two thirds, half and third by name are known."""
    classes = _classes(pairs[0])
    total = len(classes)
    seen = round(2 * total / 3), total - total // 2, round(total / 3)
    for n_seen, pair in product(seen, pairs):
        yield replace(cut(pair, classes, n_seen, rng), split=str(n_seen))


def long_tail(pairs: Sequence[Pair], rng: Generator) -> Iterator[Problem]:
    """Target classes keep from all to a twentieth of their images, and at least 3."""
    for problem in three_splits(pairs, rng):
        shares = rng.permutation(np.geomspace(1, 1 / 20, problem.n_classes))
        sizes = np.maximum(np.bincount(problem.truth) * shares, 3).round()
        ranks = np.zeros(len(problem.truth))
        for code in range(problem.n_classes):
            members = problem.truth == code
            ranks[members] = np.arange(members.sum())
        yield problem.keep(np.flatnonzero(ranks < sizes[problem.truth]))


def absent(pairs: Sequence[Pair], rng: Generator) -> Iterator[Problem]:
    """Every second known class is missing from the target."""
    for problem in three_splits(pairs, rng):
        truth = problem.truth
        yield problem.keep(np.flatnonzero((truth >= problem.n_seen) | (truth % 2 == 0)))


def few_classes(pairs: Sequence[Pair], rng: Generator) -> Iterator[Problem]:
    """Random subsets of 5 to 10 classes, of which half, rounded up, are known."""
    for number in range(N_SUBSETS):
        pair, size = pairs[number % len(pairs)], 5 + number % 6
        classes = rng.permutation(_classes(pair))[:size].tolist()
        yield cut(pair, classes, size - size // 2, rng)


@dataclass(frozen=True)
class Kind:
    """A kind of problem. Kinds of one ``data_set`` share their images."""

    data_set: str
    pairs: Pairs
    split: Callable[[Sequence[Pair], Generator], Iterator[Problem]] = random_split

    def problems(self, data: Path, seed: int) -> list[Problem]:
        return list(self.split(self.pairs(data), np.random.default_rng(seed)))


SHOPS = one_pair("grocery-dinov2-small", "shops-a", "shops-b")
COARSE = by_family(SHOPS)
SIGLIP_SHOPS = one_pair("grocery-siglip-base", "shops-a", "shops-b")
TINY = one_pair("tiny-dinov2-small", "few", "many")
OFFICE = every_pair("office31-dinov2-small", "amazon", "dslr", "webcam")
OFFICE_CLIP = every_pair("office31-clip-b16", "amazon", "dslr", "webcam")
EMOJI = every_pair("emoji-dinov2-small", "openmoji", "outline", "twemoji")
all_known = partial(random_split, known=1)


def _specialists_problems() -> Iterator[tuple[str, Kind]]:
    backbones = {"": "siglip-base", "dinov2-": "dinov2-small"}
    names = "plankton", "plant-disease", "steel-defects", "waste"
    for (prefix, backbone), name in product(backbones.items(), names):
        pairs, half = (
            specialists(name, backbone),
            given_split if name == "waste" else random_split,
        )
        yield f"{prefix}{name}", Kind(name, pairs, half)
        yield f"nothing-new-{prefix}{name}", Kind(name, pairs, all_known)
        yield f"wrong-labels-{prefix}{name}", Kind(name, pairs, wrong_labels)


PROBLEMS = {
    **dict(_specialists_problems()),
    "mixed-specialists": Kind("mixed", mixed_specialists),
    "two-looks-office": Kind("office31", OFFICE, two_looks),
    "shops": Kind("grocery", SHOPS),
    "shops-coarse": Kind("grocery", COARSE),
    "catalogue": Kind(
        "grocery", one_pair("grocery-dinov2-small", "catalogue", "shops-b")
    ),
    "tiny": Kind("tiny", TINY),
    "siglip-shops": Kind("grocery", SIGLIP_SHOPS),
    "siglip-shops-coarse": Kind("grocery", by_family(SIGLIP_SHOPS)),
    "siglip-catalogue": Kind(
        "grocery", one_pair("grocery-siglip-base", "catalogue", "shops-b")
    ),
    "office": Kind("office31", OFFICE, three_splits),
    "office-tail": Kind("office31", OFFICE, long_tail),
    "office-absent": Kind("office31", OFFICE, absent),
    "clip-office": Kind("office31", OFFICE_CLIP, three_splits),
    "emoji": Kind("emoji", EMOJI, three_splits),
    "mixed": Kind("mixed", mixed),
    "few-shops": Kind("grocery", SHOPS, few_classes),
    "few-tiny": Kind("tiny", TINY, few_classes),
    "few-office": Kind("office31", OFFICE, few_classes),
    "few-emoji": Kind("emoji", EMOJI, few_classes),
    "mostly-known-shops": Kind("grocery", SHOPS, partial(random_split, known=0.8)),
    "mostly-known-tiny": Kind("tiny", TINY, partial(random_split, known=0.8)),
    "nothing-new-shops": Kind("grocery", SHOPS, all_known),
    "nothing-new-tiny": Kind("tiny", TINY, all_known),
    "nothing-new-office": Kind("office31", OFFICE, all_known),
    "nothing-new-emoji": Kind("emoji", EMOJI, all_known),
}
