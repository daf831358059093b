import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowlib.evaluation.metrics import (
    all_old_new,
    discovery_accuracies,
    h_score,
    novelty_auroc,
    unida_accuracies,
)
from crowlib.evaluation.scores import KEY, score, summarise


def discovery(truth, predicted, n_seen):
    return discovery_accuracies(np.array(truth), np.array(predicted), n_seen)


def test_an_unseen_image_with_a_seen_label_is_wrong():
    assert discovery([3, 3, 3, 4, 4, 4], [0, 0, 0, 5, 5, 5], 3).unseen == 50


def test_novel_classes_are_assigned_one_to_one_and_optimally():
    # Cluster 7 holds three of class 1 and two of class 2, and cluster 8 two of class 1.
    # Greedy matching finds 3, majority voting 5, and the Hungarian method 4.
    found = discovery([1, 1, 1, 2, 2, 1, 1], [7, 7, 7, 7, 7, 8, 8], 1)
    assert found.unseen == pytest.approx(400 / 7)


def test_seen_classes_are_not_reassigned():
    assert discovery([0, 0, 1, 1, 2], [1, 1, 0, 1, 0], 2) == (25, 0)


def test_the_two_protocols_by_hand():
    truth, predicted = np.array([0, 0, 0, 1, 2, 2, 3, 3]), np.array([0] * 4 + [2] * 4)
    assert discovery_accuracies(truth, predicted, 2) == (75, 50)
    assert unida_accuracies(truth, predicted, 2) == (50, 100)
    assert h_score(75, 50) == 60
    assert h_score(0, 0) == 0


def test_with_nothing_unknown_the_score_is_plain_accuracy():
    found = unida_accuracies(np.array([0, 0, 0, 1]), np.array([0, 0, 0, 5]), 2)
    assert np.isnan(found.unseen)
    assert h_score(*found) == 75


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1),
    st.permutations([2, 3, 4, 5]),
)
def test_renumbering_novel_classes_changes_nothing(rows, renumbered):
    truth, predicted = np.array(rows).T
    np.testing.assert_equal(
        discovery_accuracies(truth, np.array([0, 1, *renumbered])[predicted], 2),
        discovery_accuracies(truth, predicted, 2),
    )


def test_unnamed_clusters_share_one_assignment():
    truth, clusters = np.array(list("aaabbc")), np.array([2, 2, 2, 2, 2, 0])
    found = score(truth, clusters, ["a"], protocol="discovery", names_classes=False)
    assert (found["seen"], found["unseen"]) == (100, pytest.approx(100 / 3, abs=1e-3))


def test_the_table_averages_accuracies_before_taking_the_h_score():
    key = dict.fromkeys(KEY, "x") | {"target": "t", "notes": ""}
    figures = [(0, "a", 100, 20), (0, "b", 20, 100), (1, "a", 80, 80), (1, "b", 80, 80)]
    columns = ("seed", "source", "seen", "unseen")
    rows = [key | dict(zip(columns, values, strict=True)) for values in figures]
    (row,) = summarise(rows, {"x": 6})
    assert (row["seen"], row["h_score"], row["h_score_std"]) == (70, 70, 14.14)
    assert (row["n_pairs"], row["complete"]) == (2, False)


def test_all_old_new_forgive_a_seen_class_under_another_name():
    truth, predicted = (
        np.array([0, 0, 1, 1, 2, 2, 2, 2]),
        np.array([5, 5, 0, 0, 0, 6, 6, 7]),
    )
    assert all_old_new(truth, predicted, 2) == (75, 100, 50)
    assert discovery_accuracies(truth, predicted, 2) == (0, 50)


def test_auroc_counts_pairs_in_order():
    truth, novelty = np.array([0, 0, 1, 1]), np.array([0.1, 0.5, 0.5, 0.9])
    assert novelty_auroc(truth, novelty, 1) == 87.5  # Three pairs and a tie, of four.
    assert np.isnan(novelty_auroc(truth, novelty, 2))
