import sys
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from crowlib.clustering import kmeans as module
from crowlib.clustering.kmeans import choose_backend, kmeans
from crowlib.core.arrays import unit_rows
from crowlib.core.errors import CrowError


@pytest.mark.parametrize("n_rows", [300, 30_000])
def test_small_and_sampled_inputs_recover_their_classes(n_rows):
    rng = np.random.default_rng(0)
    labels = rng.integers(20, size=n_rows)
    rows = unit_rows(np.eye(20)[labels] + 0.05 * rng.standard_normal((n_rows, 20)))
    clusters = kmeans(rows, 20, seed=3)
    assert adjusted_rand_score(labels, clusters) == 1
    assert (kmeans(rows, 20, seed=3) == clusters).all()


@pytest.mark.parametrize("copies", [3, 60_000])
def test_duplicate_rows_leave_no_gaps_in_the_numbering(copies):
    assert set(kmeans(np.eye(2).repeat(copies, axis=0), 5, seed=0)) == {0, 1}


def test_more_clusters_than_images():
    with pytest.raises(CrowError, match="4 clusters from 3 images"):
        kmeans(np.eye(3), 4, seed=0)


def test_cuml_asked_for_by_name_never_falls_back():
    assert choose_backend("auto", "cpu") == "sklearn"
    with pytest.raises(CrowError, match="needs a CUDA GPU"):
        choose_backend("cuml", "cpu")


def test_cuml_gets_scikit_learns_settings(monkeypatch):
    """Against a stand-in; benchmarks/gpu.py checks the real library on a GPU."""
    asked = {}

    def fake(**settings):
        asked.update(settings)
        return SimpleNamespace(fit_predict=lambda rows: np.array([2, 0]))

    monkeypatch.setitem(sys.modules, "cupy", np)
    monkeypatch.setitem(sys.modules, "cuml.cluster", SimpleNamespace(KMeans=fake))
    assert kmeans(np.eye(2), 2, seed=5, backend="cuml").tolist() == [1, 0]
    assert asked["tol"] == pytest.approx(0.25 * module.TOLERANCE)
    assert (asked["init"], asked["n_init"], asked["random_state"]) == (
        "k-means++",
        10,
        5,
    )
