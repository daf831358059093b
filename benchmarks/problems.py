"""Discovery problems cut from labelled features, for benchmarks/accuracy.py."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crowlib.artifacts.features import read_features, read_paths
from crowlib.core.arrays import Floats, Ints
from crowlib.core.errors import CrowError
from crowlib.data.precomputed import list_npz, read_npz_features

Domains = Sequence[tuple[Floats, NDArray[np.str_]]]
N_SUBSETS = 24


@dataclass(frozen=True)
class Problem:
    """Only scoring reads ``truth``. Accuracies are averaged within a ``split``."""

    source: Floats
    labels: Ints
    target: Floats
    truth: Ints
    split: str
    surplus: int = 0  # By how much the method is told too many classes.

    @property
    def n_seen(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def n_classes(self) -> int:
        return len(np.unique(self.truth)) + self.surplus

    def keep(self, rows: Ints) -> "Problem":
        return replace(self, target=self.target[rows], truth=self.truth[rows])


def read_domains(folder: Path) -> Domains:
    """Read ``<domain>.npz`` files, or the workflow's features of class folders."""
    domains = [
        (read_npz_features(path), np.array(list_npz(path).labels))
        for path in sorted(folder.glob("*.npz"))
    ] or [
        (read_features(path), np.array([Path(p).parent.name for p in read_paths(path)]))
        for path in sorted(folder.glob("*.h5"))
    ]
    if len(domains) < 2:
        raise CrowError(f"{folder} must hold a .npz or .h5 file for 2 or more domains")
    return domains


def _classes(domains: Domains) -> list[str]:
    return sorted(set.intersection(*(set(names.tolist()) for _, names in domains)))


def _problem(pair: Domains, classes: Sequence[str], n_seen: int, split: str) -> Problem:
    sides = []
    for (features, names), kept in zip(pair, (classes[:n_seen], classes), strict=True):
        rows = np.isin(names, kept)
        sides += [features[rows], np.array([classes.index(n) for n in names[rows]])]
    source, labels, target, truth = sides
    return Problem(source, labels, target, truth, split)


def _splits(domains: Domains, order: Callable[[], list[str]]) -> Iterator[Problem]:
    """Every ordered pair, with two thirds, half and a third of the classes seen."""
    total = len(_classes(domains))
    seen = round(2 * total / 3), total - total // 2, round(total / 3)
    for n_seen, pair in product(seen, permutations(domains, 2)):
        yield _problem(pair, order(), n_seen, f"{n_seen}/{total - n_seen}")


def standard(domains: Domains, rng: np.random.Generator) -> Iterator[Problem]:
    """The last classes by name are the unseen ones."""
    return _splits(domains, lambda: _classes(domains))


def random_unseen(domains: Domains, rng: np.random.Generator) -> Iterator[Problem]:
    return _splits(domains, lambda: rng.permutation(_classes(domains)).tolist())


def unbalanced(domains: Domains, rng: np.random.Generator) -> Iterator[Problem]:
    """Target classes keep from all to a twentieth of their images, and at least 3."""
    for problem in standard(domains, rng):
        shares = rng.permutation(np.geomspace(1, 1 / 20, problem.n_classes))
        yield _thin(problem, np.maximum(np.bincount(problem.truth) * shares, 3), rng)


def absent(domains: Domains, rng: np.random.Generator) -> Iterator[Problem]:
    """Every second known class is missing from the target."""
    for problem in standard(domains, rng):
        truth = problem.truth
        yield problem.keep(np.flatnonzero((truth >= problem.n_seen) | (truth % 2 == 0)))


def nothing_novel(domains: Domains, rng: np.random.Generator) -> Iterator[Problem]:
    classes = _classes(domains)
    for pair in permutations(domains, 2):
        yield _problem(pair, classes, len(classes), "all")


def overcounted(domains: Domains, rng: np.random.Generator) -> Iterator[Problem]:
    """The count given is half as large again as the true one."""
    for problem in standard(domains, rng):
        yield replace(problem, surplus=problem.n_classes // 2)


def few_classes(domains: Domains, rng: np.random.Generator) -> Iterator[Problem]:
    """Random subsets of 7 to 10 classes, of which 2 to 5 are known."""
    pairs = list(permutations(domains, 2))
    for number in range(N_SUBSETS):
        classes = rng.permutation(_classes(domains))[: rng.integers(7, 11)].tolist()
        n_seen = int(rng.integers(2, 6))
        yield _problem(pairs[number % len(pairs)], classes, n_seen, "all")


def few_images(domains: Domains, rng: np.random.Generator) -> Iterator[Problem]:
    """The same subsets, with 4 target images of each class."""
    for problem in few_classes(domains, rng):
        yield _thin(problem, np.full(problem.n_classes, 4), rng)


def _thin(problem: Problem, sizes: Floats, rng: np.random.Generator) -> Problem:
    rows = [
        rng.permutation(np.flatnonzero(problem.truth == code))[: round(size)]
        for code, size in enumerate(sizes)
    ]
    return problem.keep(np.concatenate(rows))


CONDITIONS = {
    make.__name__.replace("_", "-"): make
    for make in (
        standard,
        random_unseen,
        unbalanced,
        absent,
        nothing_novel,
        overcounted,
        few_classes,
        few_images,
    )
}
