"""Our estimate of the number of classes, and the paper's."""

import numpy as np
import pytest
from workflow import REPOSITORY

from crowlib.core.arrays import unit_rows
from crowlib.methods import class_count as count
from crowlib.methods.class_count import estimate_class_count

OFFICE = REPOSITORY.parent / "shared/data/office31-dinov2-small"
AXES = np.eye(128)


def domain(sizes, style):
    """A class on each axis, plus a direction that all share and one for the domain."""
    codes = np.repeat(np.arange(len(sizes)), sizes)
    noise = 0.04 * np.random.default_rng(style).standard_normal((len(codes), 128))
    return unit_rows(AXES[codes] + AXES[-1] + 0.4 * AXES[-2 - style] + noise), codes


def estimate(n_seen, sizes, rule="estimate"):
    target = domain(sizes, 1)[0]
    return estimate_class_count(*domain([12] * n_seen, 0), target, rule=rule, seed=0)


@pytest.mark.parametrize(
    ("n_seen", "sizes"),
    [
        pytest.param(6, [20] * 9, id="most known"),
        pytest.param(2, [150] * 7, id="two known"),
        pytest.param(1, [20] * 4, id="one known"),
        pytest.param(2, [8] * 90, id="far more than the first guess"),
        pytest.param(3, [80, 60, 40, 30, 20], id="uneven"),
        pytest.param(5, [20] * 5, id="nothing new"),
        pytest.param(6, [20, 0, 20, 0, 0, 0], id="fewer than are known"),
        pytest.param(2, [0, 0, 20, 20, 20], id="nothing known"),
        pytest.param(3, [0, 40], id="one class"),
        pytest.param(2, [3] * 4, id="three images each"),
        pytest.param(3, [1] * 5, id="five images"),
        pytest.param(3, [0, 0, 0, 1], id="one image"),
    ],
)
def test_the_count_is_found(n_seen, sizes):
    found = estimate(n_seen, sizes)
    assert found.n_classes == np.count_nonzero(sizes)
    assert found.n_classes in found.candidates
    assert np.isfinite(found.scores).all()


def test_the_papers_score_counts_each_cluster_for_one_class():
    source, labels = AXES[[0, 0, 0, 1, 1]], np.array([0, 0, 1, 1, 2])
    # Cluster 0 goes to class 0, which has two rows there; cluster 1 has one of each.
    assert count._source_accuracy(source, labels, AXES[:2], np.arange(2)) == 3 / 5


def test_the_papers_rule_needs_few_clusterings():
    found = estimate(12, [20] * 14, "paper")
    assert 12 <= found.n_classes <= 14
    assert found.scores.max() == 1
    assert len(found.candidates) <= 12
    assert found.candidates[[0, -1]].tolist() == [12, 48]


def test_the_papers_rule_stops_short_when_few_classes_are_known():
    assert estimate(2, [20] * 10, "paper").n_classes < 10
    assert estimate(2, [20] * 10).n_classes == 10


@pytest.mark.skipif(not OFFICE.exists(), reason="needs ../shared")
@pytest.mark.parametrize(("n_seen", "n_classes"), [(16, 31), (3, 8), (10, 10), (8, 1)])
def test_office_31(n_seen, n_classes):
    sides = []
    for name, limit in (("amazon", n_seen), ("webcam", n_classes)):
        with np.load(OFFICE / f"{name}.npz") as file:
            codes = np.unique(file["labels"], return_inverse=True)[1]
            sides += [unit_rows(file["features"][codes < limit]), codes[codes < limit]]
    found = estimate_class_count(*sides[:3], rule="estimate", seed=0)
    assert found.n_classes == pytest.approx(n_classes, rel=0.15)
