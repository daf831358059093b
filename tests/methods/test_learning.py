"""The learner by hand and in patches, and duplicates in a large target."""

import numpy as np
import pytest
from scipy.special import expit

from crowlib.core.arrays import unit_rows
from crowlib.core.vocabulary import Vocabulary
from crowlib.methods.learning import duplicates, patches
from crowlib.methods.learning.following import News, followers
from crowlib.methods.learning.kernel import Kernel, source_scores
from crowlib.methods.learning.learner import Learner
from crowlib.methods.learning.posterior import (
    Belief,
    Evidence,
    Posterior,
    cosines_to_means,
)
from crowlib.methods.learning.vocabulary import best_images, suitable_names

RNG = np.random.default_rng(0)
TRUTH = np.arange(12).repeat(30)
ROWS = unit_rows(np.eye(32)[TRUTH] + 0.07 * RNG.standard_normal((360, 32)))
AXES = np.eye(4, dtype=np.float32)


def evidence(labels, answers, guesses=None, unnamed=(), sure=0.9):
    labels = np.array(labels)
    guesses = labels if guesses is None else np.array(guesses)
    named = ~np.isin(labels, unnamed)
    return Evidence(
        labels, named, guesses, np.full(len(labels), sure), np.array(answers)
    )


def posterior(rows, seen):
    """There is no source, and each image is its own neighbourhood."""
    return Posterior(Kernel(rows, rows), seen, TRUTH[:0], np.zeros((len(rows), 0)))


def test_the_kernel_by_hand():
    rows = np.array([[1, 0], [0.6, 0.8], [0, 1]], np.float32)
    found = Kernel(rows, rows).covariances(np.array([0]), np.array([1, 1, 2]))
    # 0.5 (e^c - 1) / (e - 1) + 0.2 e^(4 (c - 1)) + 0.1 for the same guess
    assert found[0] == pytest.approx([0.8, 0.2392 + 0.0404 + 0.1, 0.0037], abs=1e-4)


def test_the_sources_scores_by_hand():
    classes, scores = source_scores(AXES[[1, 2]], AXES[:2], np.array([7, 5]))
    assert classes.tolist() == [5, 7]
    assert scores == pytest.approx(np.array([[1 / 1.05, 0], [0, 0]]), abs=1e-6)


def test_an_image_is_left_out_of_its_own_mean():
    found = cosines_to_means(AXES[[0, 0, 1, 2]], np.array([0, 0, 0, 1]), 2)
    expected = [[0.5**0.5, 0], [0.5**0.5, 0], [0, 0], [0, 0]]
    assert found == pytest.approx(np.array(expected), abs=1e-4)


def test_one_answer_by_hand():
    """Images 0 and 1 are the same and 2 is unrelated. All were guessed to be of class 1."""
    seen = evidence([2, 1, 1], [2, -1, -1], guesses=[1, 1, 1])
    found = posterior(AXES[[0, 0, 1]], seen)
    # The covariances with the answer are 0.8 and 0.1037, and its variance is 0.8 + 0.05.
    twin, other = 0.8 / 0.85, 0.10366 / 0.85
    untouched = (1 - twin) ** 2, (1 - other * 0.10366 / 0.8) ** 2
    expected = [[0.1 * untouched[0], twin + 0.5], [0.1 * untouched[1], other]]
    assert found.scores[1:] == pytest.approx(np.array(expected), abs=1e-4)
    assert found.belief.lead[1] == pytest.approx(np.diff(expected[0])[0], abs=1e-4)
    assert found.belief.nearer[1] == pytest.approx(1)
    odds = np.exp(np.array([*expected[1], 0.4]) / 0.13)
    confidence = untouched[1] * 0.9 + (1 - untouched[1]) * odds[0] / odds.sum()
    assert found.belief.confidence[2] == pytest.approx(confidence, abs=1e-4)


def test_an_image_that_is_set_aside_draws_nothing():
    found = posterior(AXES[[0, 0, 0]], evidence([0, 1, 1], [0, -1, -1], [1, 1, 1]))
    assert found.belief.best[1:].tolist() == [1, 1]


def test_questions_go_to_the_larger_unnamed_group_and_then_to_the_other():
    labels = [1, 1, 2, 2, 2, 3, 3]
    found = posterior(AXES[labels], evidence(labels, [-1] * 7, unnamed=[2, 3]))
    assert [labels[row] for _, row in found.questions(2, np.ones(7, bool))] == [2, 3]


def follow(
    leads,
    replaced=1,
    answered=1,
    together=False,
    borders=(),
    rest=40,
    nearer=1,
    **first,
):
    """Class 1 has images that would go to class 2 by these leads, and ``rest`` others."""
    n = len(leads) + rest
    seen = evidence(
        [1] * n + [2] * answered, [-1] * n + [2] * answered, **{"sure": 0} | first
    )
    lead = np.pad(leads, (0, rest + answered))
    belief = Belief(np.where(lead > 0, 2, seen.labels), lead, nearer * lead, lead, lead)
    news = News(*(np.full(answered, value) for value in (2, replaced, together)))
    pairs = np.array(borders, int).reshape(-1, 2)
    return followers(belief, seen, news, pairs).tolist()


def test_the_safest_images_follow_while_the_budget_lasts():
    leads = [0.05, 0.4, 0.2, 0.1, 0.15]
    risks = expit(-np.array(leads) / 0.13)
    assert risks == pytest.approx([0.405, 0.044, 0.177, 0.317, 0.240], abs=1e-3)
    assert follow(leads) == [1, 2, 3, 4]  # They add up to 0.778, of 0.8.
    assert follow(leads, sure=0.3) == [1, 2]  # No risk is less than 0.3.


@pytest.mark.parametrize(
    ("case", "count"),
    [
        ({}, 10),
        ({"sure": 0.7}, 1),
        ({"nearer": -1}, 0),  # Nothing but the regression speaks against their class.
        ({"rest": 0}, 7),  # A class keeps more than half.
        ({"replaced": 2}, 0),  # A confirmation.
        ({"answered": 3, "together": True}, 0),  # They were left in place.
        ({"answered": 3, "together": True, "replaced": 3}, 10),
        ({"borders": [(2, 1)]}, 0),
        ({"unnamed": [1]}, 16),
        ({"unnamed": [1], "replaced": 3, "sure": 0.9}, 0),  # Nobody has looked at it.
        ({"unnamed": [1], "answered": 3, "together": True}, 16),
        ({"unnamed": [1], "answered": 3, "together": True, "replaced": 2}, 0),
    ],
)
def test_how_many_of_16_certain_images_follow(case, count):
    assert len(follow([9.0] * 16, **case)) == count


def test_each_name_finds_its_clearest_image():
    words = Vocabulary(["ant", "bee", "cat"], AXES[:3], AXES[3])
    images = unit_rows([[2, 1, 0, 0], [1, 0, 0, 0], [0, 3, 1, 0], [0, 0, 1, 2]])
    names, rows = best_images(images, words)
    assert (names.tolist(), rows.tolist()) == (
        [0, 1],
        [1, 2],
    )  # The last is any object.
    assert suitable_names(images, np.array([1, 3]), words) == [["ant"], []]


def test_an_answer_reaches_look_alikes_in_another_patch(monkeypatch):
    monkeypatch.setattr(patches, "WHOLE_ROWS", 20)
    monkeypatch.setattr(patches, "PATCH_ROWS", 20)
    guesses, answers = 20 + np.arange(360) // 15, np.full(360, -1)
    assert len(set(patches.cut_patches(ROWS, guesses).homes)) == 24
    learner, merged = Learner(ROWS, guesses, ROWS[:0], TRUTH[:0]), np.arange(50)
    learner.believe(evidence(guesses, answers), merged, answers < 0)
    answers[:3] = 1
    seen = evidence(np.where(answers < 0, guesses, 1), answers, guesses)
    reached = learner.reach(answers >= 0, answers >= 0)
    assert np.flatnonzero(reached).tolist() == [*range(30)]
    assert learner.believe(seen, merged, reached).best.tolist() == [1] * 30 + [
        *guesses[30:]
    ]
    asked = learner.ask(100, answers < 0, seen, merged, seen.confidence)
    assert len(set(asked) - {0, 1, 2}) == 100


def test_near_copies_are_found_among_landmarks(monkeypatch):
    monkeypatch.setattr(duplicates, "WHOLE_ROWS", 10)
    monkeypatch.setattr(duplicates, "ROWS_PER_LANDMARK", 20)
    copies = unit_rows(ROWS[::9] + 0.01 * RNG.standard_normal((40, 32)))
    found = duplicates.find_originals(np.vstack([ROWS, copies]))
    assert found.tolist() == [*range(360), *range(0, 360, 9)]


@pytest.mark.parametrize("n_new", [30, 300, 600], ids=["whole", "sketch", "landmarks"])
def test_new_rows_are_compared_with_the_earlier_and_each_other(monkeypatch, n_new):
    for name, value in [("SETTLED_ROWS", 9), ("WHOLE_ROWS", 400), ("MOST_PAIRS", 3)]:
        monkeypatch.setattr(duplicates, name, value)
    monkeypatch.setattr(duplicates, "ROWS_PER_LANDMARK", 50)
    rng = np.random.default_rng(0)
    rows = unit_rows(rng.standard_normal((900 + n_new, 200)))
    expected = np.arange(len(rows))
    rows[[3, -1]] = 0
    for copy, original, noise in [
        (8, 5, 0),
        (900, 8, 0),
        (901, 7, 0.02),
        (909, 902, 0.02),
    ]:
        rows[copy] = unit_rows([rows[original] + noise * rng.standard_normal(200)])
        expected[copy] = expected[original]
    # These two are no copies of each other, until a row arrives that lies between them.
    rows[21] = unit_rows([rows[20] + 0.5 * rows[21]])
    rows[910], expected[[21, 910]] = unit_rows([rows[20] + rows[21]]), 20
    earlier = duplicates.find_originals(rows[:900])
    assert earlier[[8, 21]].tolist() == [5, 21]
    found = duplicates.extend_originals(rows[:900], earlier, rows[900:])
    assert found.tolist() == expected.tolist()
