"""crow-plus: its steps on cases worked by hand, and the whole on hard targets."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits
from workflow import REPOSITORY

from crowlib.core.arrays import left_out_cosines, unit_rows
from crowlib.evaluation.metrics import assign_clusters, discovery_accuracies, h_score
from crowlib.methods.crow_plus.discovery import discover
from crowlib.methods.crow_plus.groups import Groups
from crowlib.methods.crow_plus.method import as_result
from crowlib.methods.crow_plus.presence import find_presence
from crowlib.methods.crow_plus.recipe import RECIPE
from crowlib.methods.crow_plus.space import align, fit_space, flattening, whitening
from crowlib.methods.crow_plus.tree import Tree
from crowlib.methods.crow_plus.votes import match_codes, vote

OFFICE = REPOSITORY.parent / "shared/data/office31-dinov2-small"
AXES = np.eye(64, dtype=np.float32)


def domain(sizes, seed, offset=0.0):
    """A class on each axis, and noise."""
    codes = np.repeat(np.arange(len(sizes)), sizes)
    noise = 0.06 * np.random.default_rng(seed).standard_normal((len(codes), 64))
    return unit_rows(AXES[codes] + offset + noise), codes


def fit(source, labels, target, n_classes, seed=0, **changes):
    recipe = replace(RECIPE, **changes)
    found = discover(
        source, labels, target, n_classes=n_classes, seed=seed, recipe=recipe
    )
    return as_result(found, source, labels)


def score(result, truth, n_seen):
    return h_score(*discovery_accuracies(truth, result.labels, n_seen))


def test_whitening_shrinks_only_the_direction_that_varies():
    matrix = whitening(np.diag([3.0, 0]), ridge=0.2)
    np.testing.assert_allclose(matrix @ matrix.T, np.diag([1 / 1.2, 1 / 0.2]))


def test_flattening_shrinks_the_strongest_direction_most():
    rows = np.eye(2)[[0, 0, 0, 1]]  # The variances are 1.5 and 0.5 times their mean.
    axes, scales = flattening(rows, power=0.5, noise=0)
    np.testing.assert_allclose(axes * scales**2 @ axes.T, np.diag([1 / 2.5, 1 / 1.5]))


def test_a_row_is_left_out_of_its_own_class():
    shares = np.array([[1.0, 0], [1, 0], [0, 1]])
    cosines = left_out_cosines(unit_rows([[1, 0], [3, 4], [0, 1]]), shares)
    expected = [[0.6, 0], [0.6, 0.8], [0.2**0.5, 0]]
    np.testing.assert_allclose(cosines, expected, atol=1e-5)


def test_alignment_lands_on_the_counterparts_and_not_on_the_novel_rows():
    # The source adds axis 3, which is also what the target's novel class lies on.
    means = 0.6 * AXES[:2] + 0.8 * AXES[3]
    stretch, shift = align(
        means, AXES[[0, 0, 1, 1, 3, 3]], 1, replace(RECIPE, least_evidence=0)
    )
    assert stretch == pytest.approx(1 / 0.6)
    np.testing.assert_allclose(stretch * means + shift, AXES[:2], atol=1e-6)


def test_a_cut_counts_the_groups_that_hold_rows():
    # Fragments 0 to 2, then the anchors 3 and 4. An anchor's first merge joins no rows.
    merges, counts = np.array([[0, 4], [1, 2], [2, 4]]), np.array([3, 3, 2, 1])
    tree = Tree(np.array([0, 1, 2, 2]), 2, merges, counts, np.arange(4), -np.eye(4)[0])
    assert tree.best_count == 3
    cuts = [tree.cut(count).tolist() for count in (3, 2, 1)]
    assert cuts == [[1, 2, 3, 3], [1, 2, 2, 2], [1, 1, 1, 1]]


def test_merging_two_groups_is_the_same_as_starting_with_them_merged():
    space = fit_space(*domain([5, 5], 0), domain([10] * 3, 1)[0], RECIPE)
    fine = np.arange(30) // 5
    presence = find_presence(space, fine, 2, RECIPE)
    merged, start = (
        Groups(space, f, presence, 0, RECIPE) for f in (fine, fine.clip(1) - 1)
    )
    merged.merge(0, 1)
    # Crowding is measured on the fragments, and so differs a little.
    np.testing.assert_allclose(merged.affinities(1)[1:], start.affinities(0), atol=0.02)


def test_only_the_classes_in_the_target_are_present():
    target, truth = domain([20, 0, 20, 0, 20, 20], 1)
    space = fit_space(*domain([10] * 4, 0), target, RECIPE)
    fragments = np.unique(truth, return_inverse=True)[1]
    assert find_presence(space, fragments, 4, RECIPE).classes.tolist() == [1, 0, 1, 0]
    assert find_presence(space, fragments, 1, RECIPE).classes.sum() == 1


def test_votes_match_new_classes_and_leave_the_known_ones():
    first, renamed, split = np.array(
        [[0, 1, 1, 1, 2], [0, 2, 2, 2, 1], [3, 1, 1, 4, 2]]
    )
    assert match_codes(split, first, 1).tolist() == [-1, 1, 1, -1, 2]
    central, votes = vote([split, first, renamed], 1)
    assert central is first
    np.testing.assert_allclose(3 * votes.max(axis=1), [2, 3, 3, 2, 3])


def test_wrong_examples_are_found_and_do_no_harm():
    (source, labels), (target, truth) = domain([10] * 4, 0), domain([20] * 6, 1)
    assert (discover(source, labels, target).likelier == labels).all()
    wrong = labels.copy()
    wrong[[0, 11, 22, 33]] = 1, 2, 3, 0
    found = discover(source, wrong, target)
    assert (found.likelier == labels).all()
    assert score(found, truth, 4) == 100


def test_a_class_with_two_looks_stays_whole_and_its_examples_are_not_suspect():
    (source, looks), (target, truth) = domain([8, 2, 10, 10], 0), domain([30] * 6, 1)
    labels = looks.clip(1) - 1
    found = discover(source, labels, target)
    assert (found.likelier == labels).all()
    assert score(found, truth.clip(1) - 1, 3) == 100


def test_without_a_source_every_class_is_new():
    target, truth = domain([40, 30, 20, 20], 1)
    found = discover(target[:0], truth[:0], target)
    assert (
        len(set(zip(found.labels, truth, strict=True))) == found.estimate.n_classes == 4
    )
    assert discover(target[:0], truth[:0], target, n_classes=6).labels.max() == 5


def test_giving_the_estimated_count_changes_nothing():
    rows, digits = load_digits(return_X_y=True)
    rows, known = unit_rows(rows), np.flatnonzero(digits[:80] < 5)
    problem = rows[known], digits[known], rows[-400:]
    found = discover(*problem)
    again = discover(*problem, n_classes=found.estimate.n_classes)
    np.testing.assert_array_equal(again.confidence, found.confidence)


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


def test_the_source_shows_which_differences_do_not_matter():
    def two_looks(n_classes, seed):
        looks = np.resize([1.5, -1.5], 20 * n_classes)[:, None] * AXES[-1]
        return domain([20] * n_classes, seed, offset=looks)

    (source, labels), (target, truth) = two_looks(2, 0), two_looks(5, 1)
    assert score(fit(source, labels, target, 5), truth, 2) == 100
    assert score(fit(source, labels, target, 5, ridge=1e3), truth, 2) < 80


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
    named, new = result.labels.copy(), result.labels >= 16
    named[new] = assign_clusters(truth[new], named[new])
    wrong = (named != truth) | (new & (truth < 16))
    confident = result.confidence > np.median(result.confidence)
    assert wrong[confident].sum() < wrong[~confident].sum() / 2
