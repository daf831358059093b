"""Small and lopsided targets, cut from a problem, and how to score them."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator
from problems import Problem

from crowlib.core.arrays import Ints

N_MINOR = 5


def one_image(problem: Problem, rng: Generator, copies: int = 1) -> Problem:
    """One image of a known class."""
    row = rng.choice(np.flatnonzero(problem.truth < problem.n_seen))
    return problem.keep(np.repeat(row, copies))


def one_class(problem: Problem, rng: Generator, *, known: bool) -> Problem:
    code = rng.choice(problem.truth[(problem.truth < problem.n_seen) == known])
    return problem.keep(np.flatnonzero(problem.truth == code))


def dominated(problem: Problem, rng: Generator) -> Problem:
    """One whole class, and five others with a tenth as many images each, or four."""
    major = np.flatnonzero(problem.truth == rng.choice(problem.truth))
    others = rng.permutation(np.setdiff1d(problem.truth, problem.truth[major]))
    size = max(len(major) // 10, 4)
    minor = [np.flatnonzero(problem.truth == code)[:size] for code in others[:N_MINOR]]
    return problem.keep(np.concatenate([major, *minor]))


def share_right(problem: Problem, labels: Ints) -> float:
    """Return the share of the largest class that has its name, or one new class's."""
    code = np.bincount(problem.truth).argmax()
    sizes = np.bincount(labels[problem.truth == code], minlength=problem.n_seen + 1)
    right = sizes[code] if code < problem.n_seen else sizes[problem.n_seen :].max()
    return right / sizes.sum()


CASES: dict[str, Callable[[Problem, Generator], Problem]] = {
    "one image": one_image,
    "300 copies": partial(one_image, copies=300),
    "known class": partial(one_class, known=True),
    "new class": partial(one_class, known=False),
    "dominant": dominated,
}
