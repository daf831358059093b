"""crow-plus: its steps on cases worked by hand, and the whole on hard targets."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from workflow import REPOSITORY

from crowlib.core.arrays import unit_rows
from crowlib.evaluation.metrics import discovery_accuracies, h_score
from crowlib.methods.base import Domain, Task
from crowlib.methods.crow_plus.fragments import smooth
from crowlib.methods.crow_plus.method import CrowPlus
from crowlib.methods.crow_plus.presence import present_classes, usual_match
from crowlib.methods.crow_plus.space import align, flattening, whitening
from crowlib.methods.crow_plus.tree import Tree, agglomerate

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
    # The ridge is 0.2 / 2 dimensions + 0.2 / 2 rows.
    matrix = whitening(np.diag([3.0, 0]), 2)
    np.testing.assert_allclose(matrix @ matrix.T, np.diag([1 / 1.2, 1 / 0.2]))


def test_flattening_shrinks_the_strongest_direction_most():
    rows = np.eye(2)[[0, 0, 0, 1]]  # The variances are 1.5 and 0.5 times their mean.
    matrix = flattening(rows, power=0.5, noise=0, trust=1)
    np.testing.assert_allclose(matrix @ matrix.T, np.diag([1 / 2.5, 1 / 1.5]))


def test_alignment_lands_on_the_counterparts_and_not_on_the_novel_rows():
    # The source adds axis 3, which is also what the target's novel class lies on.
    means = 0.6 * AXES[:2] + 0.8 * AXES[3]
    stretch, shift = align(means, AXES[[0, 0, 1, 1, 3, 3]], 3)
    assert stretch == pytest.approx(1 / 0.6)
    np.testing.assert_allclose(stretch * means + shift, AXES[:2], atol=1e-6)


def test_smoothing_draws_neighbours_together():
    rows = unit_rows([[1, 0.2, 0], [1, -0.2, 0], [0, 0.2, 1], [0, -0.2, 1]])
    smoothed = smooth(rows, 1, 3)
    assert smoothed[0] @ smoothed[1] > 0.99 > rows[0] @ rows[1]
    assert smoothed[0, 2] == 0


def test_fragments_merge_around_anchors_which_never_join():
    # Three fragments, then the anchors of classes 0 and 2, which are nearly the same.
    sums = unit_rows([[1, 0, 0], [1, 0.5, 0], [0, 0, 1], [1, -0.1, 0], [1, 0.3, 0]])
    merges, costs = agglomerate(sums, np.ones(5), 2, 1)
    assert merges.tolist() == [[3, 0], [4, 1], [3, 2]]
    assert costs[0] == pytest.approx(np.log((1 - 1 / 1.01**0.5 + 0.05) / 2))
    tree = Tree(sums, np.ones(5), np.array([0, 2]), 3, merges, costs)
    assert tree.counts.tolist() == [3, 3, 3, 2]
    assert [tree.cut(k).tolist() for k in (3, 2)] == [[0, 2, 3], [0, 2, 0]]


def test_a_class_is_present_if_its_match_is_near_the_usual_one():
    cosines = np.array(
        [
            [0.8, 0.1, 0.0, 0.3],  # Class 0's best, and class 3's.
            [0.1, 0.8, 0.0, 0.0],
            [0.0, 0.0, 0.6, 0.0],
            [0.0, 0.0, 0.0, 0.1],
        ]
    )
    assert usual_match(cosines) == pytest.approx(0.8)
    assert present_classes(cosines, 0.58).tolist() == [0, 1, 2]
    assert present_classes(cosines / 10, 0.58).tolist() == []


def test_a_large_class_stays_whole_beside_small_ones():
    sizes = [120, 110, 100, 9, 9, 9, 9]
    (source, labels), (target, truth) = domain([20] * 2, 0), domain(sizes, 1)
    assert score(fit(source, labels, target, 7), truth, 2) == 100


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
    names = "cooccurrence", "distribution", "matches"
    arrays = {name: result.arrays[name][homes].tolist() for name in names}
    assert result.arrays["rediscovered"].tolist() == [1, 1, 1]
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
