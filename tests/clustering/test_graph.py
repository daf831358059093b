"""Neighbour graphs, Leiden clustering and Ward's tree."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from crowlib.clustering.graph import leiden, neighbours
from crowlib.clustering.ward import components, ward_merges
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


@pytest.mark.parametrize("n_clusters", [1, 2, 17, 150, 300])
def test_wards_tree_is_scipys(n_clusters):
    rows = np.random.default_rng(0).standard_normal((300, 8))
    ours = components(ward_merges(rows)[: 300 - n_clusters], 300)
    theirs = fcluster(linkage(rows, "ward"), n_clusters, "maxclust")
    assert adjusted_rand_score(ours, theirs) == 1


def test_wards_tree_joins_equal_rows_first():
    rows = np.eye(3, dtype=np.float32)[[0, 1, 0, 0, 1, 2]]
    assert components(ward_merges(rows)[:3], 6).tolist() == [0, 1, 0, 0, 1, 2]
