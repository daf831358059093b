"""crow-plus: its steps on cases worked by hand, and the whole on hard targets."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from workflow import REPOSITORY

from crowlib.clustering.graph import leiden, neighbours
from crowlib.core.arrays import unit_rows
from crowlib.core.errors import CrowError
from crowlib.evaluation.metrics import discovery_accuracies, h_score
from crowlib.methods.base import Domain, Task
from crowlib.methods.crow_plus.claims import claim_clusters, usual_match
from crowlib.methods.crow_plus.method import CrowPlus
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.regroup import choose_clusters
from crowlib.methods.crow_plus.space import align, whitening
from crowlib.methods.crow_plus.tree import Tree, smooth

OFFICE = REPOSITORY.parent / "shared/data/office31-dinov2-small"
AXES = np.eye(64, dtype=np.float32)


def domain(sizes, seed, offset=0.0):
    """A class on each axis, and noise."""
    codes = np.repeat(np.arange(len(sizes)), sizes)
    noise = 0.06 * np.random.default_rng(seed).standard_normal((len(codes), 64))
    return unit_rows(AXES[codes] + offset + noise), codes


def fit(source, labels, target, n_classes, seed=0, **changes):
    method = CrowPlus()
    method.recipe = replace(method.recipe, **changes)
    return method.fit(Task(Domain(source), labels, Domain(target), n_classes, seed))


def score(result, truth, n_seen):
    return h_score(*discovery_accuracies(truth, result.labels, n_seen))


def test_whitening_shrinks_only_the_direction_that_varies():
    matrix = whitening(np.array([[3.0, 0], [-3, 0]]))
    np.testing.assert_allclose(matrix, np.diag([128 / 129, 128]) ** 0.5, rtol=1e-6)


def test_alignment_lands_on_the_counterparts_and_not_on_the_novel_rows():
    # The source adds axis 3, which is also what the target's novel class lies on.
    means = 0.6 * AXES[:2] + 0.8 * AXES[3]
    stretch, shift = align(means, AXES[[0, 0, 1, 1, 3, 3]], 3)
    assert stretch == pytest.approx(1 / 0.6)
    np.testing.assert_allclose(stretch * means + shift, AXES[:2], atol=1e-6)


def test_smoothing_draws_neighbours_together_but_spares_classes_of_one():
    rows = unit_rows([[1, 0.2, 0], [1, -0.2, 0], [0, 0.2, 1], [0, -0.2, 1]])
    smoothed = smooth(rows, 2, 2)
    assert smoothed[0] @ smoothed[1] > 0.99 > rows[0] @ rows[1]
    assert smoothed[0, 2] == 0
    np.testing.assert_array_equal(smooth(rows, 4, 2), rows)


def test_a_tree_is_cut_and_split_in_the_order_of_its_merges():
    tree = Tree(np.arange(4), [(2, 3), (0, 1), (0, 2)], np.ones(4))
    cuts = [tree.cut(k).tolist() for k in (1, 2, 3, 9)]
    assert cuts == [[0, 0, 0, 0], [0, 0, 1, 1], [0, 1, 2, 2], [0, 1, 2, 3]]
    sides = [[np.flatnonzero(s).tolist() for s in pair] for pair in tree.splits(1)]
    assert sides == [[[0, 1], [2, 3]], [[0], [1]], [[2], [3]]]


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([20, 20, 2, 2], [0, 0, 1, 2]),
        ([4, 4, 2, 2], [0, 1, 2, 2]),  # Even sizes are left as Ward's rule made them.
        ([20, 20, 2, 1], [0, 1, 2, 2]),  # One row is not a class.
    ],
)
def test_uneven_targets_trade_a_split_class_for_two_small_ones(sizes, expected):
    fragments = np.repeat(np.arange(4), sizes)
    rows = unit_rows([[1, 0.3, 0, 0], [1, -0.3, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    tree = Tree(fragments, [(2, 3), (0, 1), (0, 2)], np.ones(4))
    found = choose_clusters(rows[fragments], tree, 3, 0.5)
    wanted = np.array(expected)[fragments]
    np.testing.assert_array_equal(found[:, None] == found, wanted[:, None] == wanted)


def test_claims():
    cosines = np.array(
        [
            [0.8, 0.1, 0.0, 0.5],  # Class 0's best, and class 3's.
            [0.7, 0.0, 0.1, 0.0],  # Also like class 0.
            [0.1, 0.8, 0.0, 0.0],
            [0.5, 0.0, 0.3, 0.0],  # Class 2's best, but too unlike it.
        ]
    )
    assert usual_match(cosines) == pytest.approx(0.8)
    claims = claim_clusters(cosines, Recipe())
    assert np.argwhere(claims).tolist() == [[0, 0], [0, 3], [1, 0], [2, 1]]
    assert not claim_clusters(cosines / 10, Recipe()).any()


def test_absent_classes_match_nothing_and_can_still_be_predicted():
    source, labels = domain([20] * 6, 0)
    target, truth = domain([20, 0, 20, 0, 20, 0, 20, 20], 1)
    result = fit(source, labels, target, 5)
    assert score(result, truth, 6) == 100
    assert result.arrays["matches"].sum(axis=0).tolist() == [1, 0, 1, 0, 1, 0]
    later, codes = domain([3] * 6, 2)
    np.testing.assert_array_equal(result.classifier.predict(later), codes)


def test_a_source_whose_style_resembles_a_novel_class():
    source, labels = domain([20] * 3, 0, offset=2 * AXES[5])
    target, truth = domain([20] * 6, 1)
    assert score(fit(source, labels, target, 6), truth, 3) == 100
    assert score(fit(source, labels, target, 6, alignment=False), truth, 3) < 50


def test_the_source_shows_which_differences_do_not_matter():
    def two_looks(n_classes, seed):
        looks = np.resize([1.5, -1.5], 20 * n_classes)[:, None] * AXES[-1]
        return domain([20] * n_classes, seed, offset=looks)

    (source, labels), (target, truth) = two_looks(2, 0), two_looks(5, 1)
    assert score(fit(source, labels, target, 5), truth, 2) == 100
    assert score(fit(source, labels, target, 5, whitening=False), truth, 2) < 80


@pytest.mark.parametrize(
    "sizes", [[1] * 5, [2] * 4, [5] * 4, [9, 1, 3, 2], [200, 9, 80, 5]]
)
def test_a_given_count_is_honoured_on_small_and_uneven_targets(sizes):
    target, truth = domain(sizes, 1, offset=AXES[-1])
    result = fit(*domain([5, 5], 0, offset=AXES[-1]), target, len(sizes))
    assert len(np.unique(result.arrays["clusters"])) == len(sizes)
    assert score(result, truth, 2) == 100


def test_the_result_is_consistent_and_repeats():
    source, labels = domain([10, 20, 30], 0)
    target, truth = domain([20] * 5, 1)
    result, again = (fit(source, labels, target, 5, seed=4) for _ in range(2))
    np.testing.assert_array_equal(result.confidence, again.confidence)
    np.testing.assert_array_equal(result.classifier.predict(target), result.labels)
    homes = [result.arrays["clusters"][truth == code][0] for code in range(3)]
    arrays = {name: array[homes].tolist() for name, array in result.arrays.items()}
    assert arrays["cooccurrence"] == np.diag([10, 20, 30]).tolist()
    assert arrays["distribution"] == arrays["matches"] == np.eye(3).tolist()


def test_large_domains_are_sampled_and_need_no_square_matrix():
    source, labels = domain([9000, 9000, 5], 0)
    target, truth = domain([6000] * 5, 1)
    fit(*domain([5, 5], 0), target[:50], 2)  # Imports are not to be counted.
    tracemalloc.start()
    result = fit(source, labels, target, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score(result, truth, 3) > 99.9
    assert peak < 8192**2  # Less than a byte for each pair of sampled rows.


def test_neighbours_hold_cosines_and_leave_out_the_row_itself():
    rows = unit_rows([[1, 0], [0.8, 0.6], [0, 1]])
    expected = [[0, 0.8, 0], [0.8, 0, 0], [0, 0.6, 0]]
    np.testing.assert_allclose(neighbours(rows, 1).toarray(), expected, atol=1e-6)
    assert neighbours(rows, 9).nnz == 6


@pytest.mark.parametrize("n_clusters", [2, 4, 7])
def test_leiden_gives_the_count_and_keeps_classes_apart_or_whole(n_clusters):
    rows, truth = domain([30] * 4, 0)
    clusters = leiden(rows, n_clusters, seed=0)
    assert set(clusters) == set(range(n_clusters))
    assert len(set(zip(clusters, truth, strict=True))) == max(n_clusters, 4)
    with pytest.raises(CrowError, match="7 clusters from 3 images"):
        leiden(rows[:3], 7, seed=0)


@pytest.fixture(scope="module")
def office():
    """The first 16 Amazon classes, and every webcam image."""
    if not OFFICE.exists():
        pytest.skip("needs the Office-31 features in ../shared")
    sides = []
    for name, n_classes in (("amazon", 16), ("webcam", 31)):
        with np.load(OFFICE / f"{name}.npz") as file:
            codes = np.unique(file["labels"], return_inverse=True)[1]
            kept = codes < n_classes
            sides += [unit_rows(file["features"][kept]), codes[kept]]
    return sides


def test_row_order_matters_no_more_than_the_seed(office):
    source, labels, target, truth = office
    in_order, shuffled = [], []
    for seed in range(5):
        in_order.append(score(fit(source, labels, target, 31, seed), truth, 16))
        a, b = map(np.random.default_rng(seed).permutation, (len(source), len(target)))
        shuffled.append(score(fit(source[a], labels[a], target[b], 31), truth[b], 16))
    assert min(in_order + shuffled) > 90
    assert abs(np.mean(in_order) - np.mean(shuffled)) <= max(np.ptp(in_order), 0.5)


def test_errors_gather_among_the_less_confident_images(office):
    source, labels, target, truth = office
    result = fit(source, labels, target, 31)
    wrong = np.minimum(result.labels, 16) != np.minimum(truth, 16)
    confident = result.confidence > np.median(result.confidence)
    assert wrong[confident].sum() < wrong[~confident].sum() / 2
