"""Array types, and the few operations that every step shares."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crowlib.core import limits
from crowlib.core.errors import CrowError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def row_blocks(n_rows: int, size: int = 8192) -> Iterator[slice]:
    """Cover the rows in slices, so that no temporary array grows with their number."""
    return (slice(start, start + size) for start in range(0, n_rows, size))


def unit_rows(rows: ArrayLike) -> Floats:
    """Scale each row to length 1, in float32. A zero row stays zero."""
    rows = np.asarray(rows, dtype=np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return rows / np.maximum(lengths, 1e-12)[:, None]


def check_size(shape: tuple[int, ...], name: str) -> None:
    """Refuse features past the limits, before they take any memory."""
    limits.ROWS.check(shape[0] if shape else 0, name)
    if len(shape) == 2:
        limits.FEATURE_WIDTH.check(
            shape[1], name, "give a row for each image, or reduce them with PCA"
        )
    limits.ARRAY_BYTES.check(4 * math.prod(shape), name)


def checked_features(features: ArrayLike, name: str) -> Floats:
    """Turn a user's features into unit rows, or say what is wrong with them."""
    rows = np.asarray(features)
    if rows.ndim != 2 or 0 in rows.shape or rows.dtype.kind not in "fiub":
        raise CrowError(
            f"{name} must be a non-empty 2D array of numbers, one row per image; "
            f"got shape {rows.shape} and type {rows.dtype}"
        )
    check_size(rows.shape, name)
    result = np.empty(rows.shape, np.float32)
    for block in row_blocks(len(rows), 2**22 // rows.shape[1]):
        values = rows[block].astype(np.float64)
        largest = np.abs(values).max(axis=1, keepdims=True)
        for bad, fault in (
            (~np.isfinite(largest), "non-finite values (NaN or infinity)"),
            (largest == 0, "only zeros, which have no direction"),
        ):
            if bad.any():
                raise CrowError(f"{name}: row {block.start + bad.argmax()} has {fault}")
        result[block] = unit_rows(values / largest)
    return result


def nearest(features: Floats, prototypes: Floats) -> Ints:
    """Find, for each row, the prototype with the largest dot product."""
    blocks = row_blocks(len(features))
    return np.concatenate([(features[b] @ prototypes.T).argmax(axis=1) for b in blocks])


def top_k(scores: Floats, k: int) -> Ints:
    """Find the ``k`` highest of each row, in order, and the earlier among equals."""
    if not (k := min(k, scores.shape[-1])):
        return np.zeros((*scores.shape[:-1], 0), np.int64)
    least = np.partition(scores, -k)[..., -k, None]
    above, tied = scores > least, scores == least
    chosen = above | (tied & (tied.cumsum(-1) <= k - above.sum(-1, keepdims=True)))
    best = np.nonzero(chosen)[-1].reshape(*scores.shape[:-1], k)
    order = np.argsort(-np.take_along_axis(scores, best, -1), kind="stable")
    return np.take_along_axis(best, order, -1)


def best_cosines(probes: Floats, blocks: Iterable[Floats], k: int) -> Floats:
    """Return each probe's ``k`` largest products with the blocks' rows, in no order."""
    best = np.full((len(probes), k), -np.inf, np.float32)
    for block in blocks:
        cosines = (block @ probes.T).T
        better = np.flatnonzero(cosines.max(axis=1) > best.min(axis=1))
        both = np.hstack([best[better], cosines[better]])
        best[better] = np.partition(both, -k)[:, -k:]
    return best


def members_of(groups: Ints, n_groups: int = 0) -> list[Ints]:
    """List the rows of each group, in order."""
    ends = np.cumsum(np.bincount(groups, minlength=n_groups))
    return np.split(np.argsort(groups, kind="stable"), ends[:-1])


def group_sums(features: Floats, groups: Ints, n_groups: int) -> Floats:
    """Sum the rows in each group, giving shape (n_groups, d)."""
    sums = np.zeros((n_groups, features.shape[1]), np.float32)
    for group, rows in enumerate(members_of(groups, n_groups)):
        sums[group] = features[rows].sum(axis=0)
    return sums


def group_means(features: Floats, groups: Ints) -> Floats:
    """Average the rows in each group. No group may be empty."""
    if not len(groups):
        return features
    sizes = np.bincount(groups).astype(np.float32)
    return group_sums(features, groups, len(sizes)) / sizes[:, None]


def left_out_cosines(rows: Floats, shares: Floats, extra: Floats | float = 0) -> Floats:
    """Compare each unit row with each group's sum, from which it is left out.

    A group sums the rows, weighted by its column of ``shares``, and its row of ``extra``.
    """
    sums = shares.T @ rows + extra
    products = rows @ sums.T
    squares = (sums**2).sum(axis=1) - 2 * shares * products + shares**2
    return (products - shares) / np.sqrt(squares.clip(1e-4))


def nearest_other(rows: Floats) -> Floats:
    """Return each unit row's largest cosine to another row, or -1 if there is none."""
    cosines = rows @ rows.T
    np.fill_diagonal(cosines, -1)
    return cosines.max(axis=1)


def batches(n_rows: int, size: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Endless batches of row numbers, reshuffled after each pass."""
    size = min(size, n_rows)
    while True:
        order = rng.permutation(n_rows)
        yield from order[: n_rows - n_rows % size].reshape(-1, size)
