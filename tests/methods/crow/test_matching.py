import numpy as np
import pytest

from crowlib.methods.crow.matching import (
    count_cooccurrence,
    join_prototypes,
    match_prototypes,
)

# The situation of the paper's Figure 3: class 1 is split over prototypes 1 and 2,
# classes 2 and 3 share prototype 4, and prototypes 3 and 5 draw only strays.
FIGURE_3 = np.array([[10, 0, 0], [10, 1, 0], [1, 0, 2], [0, 20, 18], [0, 0, 1]])


def test_figure_3():
    found = match_prototypes(FIGURE_3, threshold=0.3)
    assert found.matches.astype(int).tolist() == [
        [1, 0, 0],
        [1, 0, 0],
        [0, 0, 0],
        [0, 1, 1],
        [0, 0, 0],
    ]
    assert found.distribution[:, 0] == pytest.approx([0.5, 0.5, 0, 0, 0], abs=1e-3)
    seen, target = np.eye(8)[:3], np.eye(8)[3:]
    head = join_prototypes(seen, target, found, 20)
    assert head.prototypes.argmax(axis=1).tolist() == [0, 1, 2, 5, 7]


@pytest.mark.parametrize(
    ("counts", "threshold", "expected"),
    [
        ([5, 4, 0], 0.3, [1, 0, 0]),  # The runner-up gets 1 / (1 + e + e^-4) = 0.268.
        ([5, 4, 0], 0.25, [1, 1, 0]),
        ([7, 7], 0.5, [1, 1]),
        ([3, 3, 3, 3], 0.3, [0, 0, 0, 0]),
        ([9000, 8000], 0.3, [1, 0]),
    ],
)
def test_threshold_on_the_softmax_of_counts(counts, threshold, expected):
    found = match_prototypes(np.array(counts)[:, None], threshold=threshold)
    assert found.matches[:, 0].tolist() == expected


def test_counts_go_to_the_nearest_prototype():
    source = np.array([[1, 0], [0.8, 0.6], [0.6, 0.8], [0, 1]])
    prototypes = np.array([[1, 0], [0, 1], [-1, 0]])
    counts = count_cooccurrence(source, np.array([0, 0, 0, 1]), 2, prototypes)
    assert counts.tolist() == [[2, 0], [1, 1], [0, 0]]
