"""Neighbour graphs, smoothing and Leiden clustering."""

import numpy as np
import pytest

from crowlib.clustering.graph import leiden, mutual_graph, neighbours, smooth
from crowlib.core.arrays import unit_rows
from crowlib.core.errors import CrowError


def test_neighbours_hold_cosines_and_leave_out_the_row_itself():
    rows = unit_rows([[1, 0], [0.8, 0.6], [0, 1]])
    expected = [[0, 0.8, 0], [0.8, 0, 0], [0, 0.6, 0]]
    np.testing.assert_allclose(neighbours(rows, 1).toarray(), expected, atol=1e-6)
    assert neighbours(rows, 9).nnz == 6


@pytest.mark.parametrize("n_clusters", [2, 4, 7])
def test_leiden_gives_the_count_and_keeps_classes_apart_or_whole(n_clusters):
    truth = np.arange(4).repeat(30)
    noise = 0.06 * np.random.default_rng(0).standard_normal((120, 64))
    rows = unit_rows(np.eye(64)[truth] + noise)
    clusters = leiden(rows, n_clusters, seed=0)
    assert set(clusters) == set(range(n_clusters))
    assert len(set(zip(clusters, truth, strict=True))) == max(n_clusters, 4)
    with pytest.raises(CrowError, match="7 clusters from 3 images"):
        leiden(rows[:3], 7, seed=0)


def test_mutual_neighbours_weigh_more():
    rows = unit_rows([[1, 0], [0.8, 0.6], [0, 1]])
    expected = [[0, 1, 0], [1, 0, 0.25], [0, 0.25, 0]]
    np.testing.assert_allclose(mutual_graph(rows, 1, 0.25).toarray(), expected)


def test_smoothing_mixes_in_the_neighbours_values():
    graph = mutual_graph(unit_rows([[1, 0], [0.8, 0.6], [0, 1]]), 1, 0.25)
    smoothed = smooth(graph, np.array([[1.0], [0], [6]]), 0.5, steps=1)
    np.testing.assert_allclose(
        smoothed, [[0.5], [0.5 * (0.8 + 0.2 * 6)], [3]], rtol=1e-6
    )
