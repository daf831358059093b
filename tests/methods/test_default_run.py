"""The estimators' defaults on hard targets: look-alikes, few images and lopsided sizes."""

import warnings

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from workflow import REPOSITORY

from crowlib import CROW, CrowError, CROWPlus, UnsureWarning
from crowlib.core.arrays import unit_rows
from crowlib.core.novelty import evidence
from crowlib.evaluation.metrics import discovery_accuracies, h_score
from crowlib.methods.doubts import find_doubts

GROCERY = REPOSITORY.parent / "shared/data/grocery-dinov2-small"
AXES = np.eye(96)
both = pytest.mark.parametrize("estimator", [CROW, CROWPlus])


def look_alikes(classes, size, style):
    """Class c is of family c % 8. Its own part is half as strong as the family's.

    Images vary most along six directions, whatever their class.
    """
    rng = np.random.default_rng(style)
    codes = rng.permutation(np.repeat(classes, size))
    rows = AXES[codes % 8] + 0.5 * AXES[8 + codes] + AXES[-1] + 0.4 * AXES[-2 - style]
    rows += 0.25 * rng.standard_normal((len(codes), 6)) @ AXES[80:86]
    return unit_rows(rows + 0.05 * rng.standard_normal(rows.shape)), codes


def score(model, truth):
    return h_score(*discovery_accuracies(truth, model.labels_, len(model.classes_)))


def fit(model, *data):
    """Return the model, and its warnings in one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UnsureWarning)
        model.fit(*data)
    return model, " ".join(
        str(w.message) for w in caught if w.category is UnsureWarning
    )


@pytest.fixture(scope="module")
def source():
    """Two of the four classes of each family."""
    return look_alikes(range(16), 15, 0)


def test_new_members_of_known_families_are_found(source):
    target, truth = look_alikes(range(32), 20, 1)
    model, warned = fit(CROWPlus(), *source, target)
    assert model.n_classes_ == pytest.approx(32, abs=1)
    assert score(model, truth) > 95
    assert not warned
    assert score(CROW().fit(*source, target), truth) > 60


def test_the_labels_set_how_fine_the_classes_are():
    source, fine = look_alikes([c for c in range(32) if c % 8 < 4], 15, 0)
    target, truth = look_alikes(range(32), 20, 1)
    assert CROWPlus().fit(source, fine, target).n_classes_ == pytest.approx(32, abs=4)
    coarse = CROWPlus().fit(source, fine % 8, target)
    assert coarse.n_classes_ == pytest.approx(8, abs=1)
    assert score(coarse, truth % 8) > 90


@both
def test_novelty_marks_new_classes_even_if_they_hide_in_known_ones(source, estimator):
    target, truth = look_alikes(range(32), 20, 1)
    model, warned = fit(estimator(16), *source, target)
    assert "n_classes" in warned
    later, truth = look_alikes(range(32), 21, 1)
    novelty = model.novelty(later)
    assert 0 <= novelty.min() < novelty.max() <= 1
    nearest = roc_auc_score(truth >= 16, -(later @ source[0].T).max(axis=1))
    assert roc_auc_score(truth >= 16, novelty) > max(nearest, 0.9)
    assert model.novelty(later[:1]) == pytest.approx(novelty[0], abs=1e-5)


def test_the_evidence_for_a_known_class():
    source, known = np.array([[0.6, 0.1]]), np.array([[0.9, 0.2]])
    assert evidence(source, known, np.array([[0.3]])) == pytest.approx(0.9)
    assert evidence(source, known, np.empty((1, 0))) == pytest.approx(1.05)


def test_a_few_new_classes_among_many_known_ones():
    target, truth = look_alikes(range(32), 20, 1)
    model = CROWPlus().fit(*look_alikes(range(26), 15, 0), target)
    assert score(model, truth) > 90


def test_nothing_new(source):
    target, truth = look_alikes(range(16), 20, 1)
    model, warned = fit(CROWPlus(), *source, target)
    assert (model.labels_ == truth).mean() > 0.95
    assert not warned


@both
@pytest.mark.parametrize("copies", [1, 300])
def test_one_known_picture(source, estimator, copies):
    for code in (0, 5, 12):
        target = look_alikes([code], 1, 1)[0].repeat(copies, axis=0)
        model, warned = fit(estimator(), *source, target)
        assert set(model.labels_ % 8) == {code % 8}
        assert model.labels_.max() < 16
        assert warned


def distinct(sizes, style):
    """Unrelated classes, which vary most along six directions."""
    rng = np.random.default_rng(style)
    codes = np.repeat(np.arange(len(sizes)), sizes)
    rows = AXES[codes] + AXES[-1] + 0.4 * AXES[-2 - style]
    rows += 0.15 * rng.standard_normal((len(codes), 6)) @ AXES[80:86]
    return unit_rows(rows + 0.05 * rng.standard_normal(rows.shape)), codes


@pytest.mark.parametrize(
    "sizes",
    [
        pytest.param([0, 0, 60], id="one known class"),
        pytest.param([0] * 5 + [60], id="one new class"),
        pytest.param([600, 15, 15, 15, 15, 15, 15], id="a known class dominates"),
        pytest.param([15, 15, 15, 15, 15, 600, 15], id="a new class dominates"),
    ],
)
def test_lopsided_targets(sizes):
    target, truth = distinct(sizes, 1)
    model = CROWPlus().fit(*distinct([15] * 5, 0), target)
    assert model.n_classes_ == np.count_nonzero(sizes)
    assert score(model, truth) > 98


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, None),
        (
            {"labels": np.arange(29) % 3, "novelty": np.zeros(29)},
            "only 29 target images",
        ),
        ({"labels": 2 + np.arange(60) % 2}, "No image was given one of your classes"),
        ({"labels": np.zeros(60, int)}, "given 100% of the images"),
        ({"confidence": np.full(60, 0.52)}, "about 50% of its labels"),
        ({"confidence": np.full(60, 0.52)}, 'mix two things: "c", "a".'),
        ({"matches": np.array([[True, True], [False, False]])}, "2 of your classes"),
        ({"novelty": np.repeat([0.9, 0.1], [15, 45])}, "25% look new"),
    ],
)
def test_each_check(change, words):
    sound = {
        "labels": np.arange(60) % 3,
        "novelty": np.zeros(60),
        "matches": np.eye(3, 2, dtype=bool),
        "confidence": np.full(60, 0.9),
        "mixing": np.array([0.1, 0, 0.2]),
    }
    texts = [doubt.text("--classes", "abc") for doubt in find_doubts(**sound | change)]
    assert [words in text for text in texts] == ([True] if words else [])


@pytest.fixture(scope="module")
def digits():
    """Handwritten digits, whose pixels serve as features: 8 examples each, and the rest."""
    rows, truth = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    chosen = np.concatenate(
        [rng.permutation(np.flatnonzero(truth == d))[:8] for d in range(10)]
    )
    rest = np.delete(np.arange(len(truth)), chosen)[::2]
    return unit_rows(rows[chosen]), truth[chosen], unit_rows(rows[rest]), truth[rest]


def test_a_floor_on_handwritten_digits(digits):
    source, labels, target, truth = digits
    model, _ = fit(CROWPlus(), source[labels < 5], labels[labels < 5], target)
    assert score(model, truth) > 85
    likely = (model.predict_proba(target).max(axis=1) >= 0.8) & (model.labels_ < 5)
    assert likely.sum() > (truth < 5).sum() / 2
    assert (model.labels_ == truth)[likely].mean() > 0.8


def test_a_dominant_known_digit_stays_whole(digits):
    source, labels, target, truth = digits
    rows = [np.flatnonzero(truth == d)[: None if d == 0 else 6] for d in range(10)]
    target, truth = target[np.concatenate(rows)], truth[np.concatenate(rows)]
    model, _ = fit(CROWPlus(), source[labels < 5], labels[labels < 5], target)
    assert np.mean((model.labels_ == 0) == (truth == 0)) > 0.9


def test_known_only_beats_logistic_regression_even_with_wrong_labels(digits):
    source, labels, target, truth = digits
    plain = LogisticRegression(C=100).fit(source, labels).score(target, truth)
    wrong = labels.copy()
    wrong[::10] = (wrong[::10] + 3) % 10
    model, _ = fit(CROWPlus(known_only=True), source, wrong, target)
    assert len(model.label_names_) == 10
    assert (model.labels_ == truth).mean() > plain
    assert np.isin(np.arange(0, 80, 10), model.suspects_).sum() >= 7


def test_known_only_refuses_a_count_and_anything_but_a_flag(source):
    with pytest.raises(CrowError, match="cannot go with n_classes"):
        CROWPlus(3, known_only=True).fit(*source, source[0])
    with pytest.raises(CrowError, match="must be True or False"):
        CROWPlus(known_only="no").fit(*source, source[0])


@pytest.mark.skipif(not GROCERY.exists(), reason="needs ../shared")
def test_supermarket_products():
    source, target = (np.load(GROCERY / f"shops-{side}.npz") for side in "ab")
    names = np.random.default_rng(0).permutation(np.unique(target["labels"]))
    code = np.vectorize(names.tolist().index)
    labels, truth = code(source["labels"]), code(target["labels"])
    known = source["features"][labels < 41], labels[labels < 41]
    model, warned = fit(CROWPlus(), *known, target["features"])
    assert score(model, truth) > 60
    assert "Classes look alike" in warned
