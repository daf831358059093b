"""`crowlib.CROW` and `crowlib.CROWPlus`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from crowlib import CROW, CrowError, CROWPlus

both = pytest.mark.parametrize("estimator", [CROW, CROWPlus])


def domain(sizes, shift):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    rows = np.eye(32)[codes] + 0.3 * np.eye(32)[20 + shift]
    return rows + 0.05 * np.random.default_rng(shift).standard_normal(rows.shape), codes


SOURCE, CODES = domain([20, 20, 20], 0)
TARGET, TRUTH = domain([20, 20, 20, 16, 26], 1)
EXPECTED = np.array([0, 1, 2, 4, 3])[TRUTH]  # The larger novel class comes first.


@both
@pytest.mark.parametrize("n_classes", [5, None])
def test_known_and_novel_classes_are_found(estimator, n_classes):
    labels = np.array(["ant", "bee", "novel_1"])[CODES]
    model = estimator(n_classes=n_classes, random_state=0).fit(SOURCE, labels, TARGET)
    assert model.classes_.tolist() == ["ant", "bee", "novel_1"]
    assert model.label_names_.tolist() == [
        "ant",
        "bee",
        "novel_1",
        "novel_2",
        "novel_3",
    ]
    assert model.n_classes_ == 5
    assert model.n_classes == n_classes
    np.testing.assert_array_equal(model.labels_, EXPECTED)
    np.testing.assert_array_equal(model.predict(TARGET), EXPECTED)
    np.testing.assert_array_equal(model.predict(TARGET[-1:]), EXPECTED[-1:])
    probabilities = model.predict_proba(TARGET)
    assert probabilities.shape == (len(TARGET), 5)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), EXPECTED)


@both
def test_integer_labels_are_sorted_as_numbers(estimator):
    labels = np.array([10, 2, -1])[CODES].tolist()
    model = estimator(5).fit(SOURCE.tolist(), labels, 1000 * TARGET)
    assert model.classes_.tolist() == [-1, 2, 10]
    assert model.label_names_[model.labels_[[0, 20, 40]]].tolist() == ["10", "2", "-1"]


@both
def test_tables_are_accepted_and_left_unchanged(estimator):
    source, labels = (
        pd.DataFrame(SOURCE),
        pd.Series(CODES.astype(str), dtype="category"),
    )
    target = TARGET.astype(np.float32)
    codes = estimator(np.int64(5)).fit_predict(source, labels, target)
    np.testing.assert_array_equal(codes, EXPECTED)
    np.testing.assert_array_equal(target, TARGET.astype(np.float32))


@both
def test_clone_and_pickle(estimator):
    model = estimator(7, random_state=3).fit(SOURCE, CODES, TARGET)
    fresh = clone(model)
    assert fresh.get_params().items() >= {"n_classes": 7, "random_state": 3}.items()
    with pytest.raises(NotFittedError):
        fresh.predict(TARGET)
    for other in (fresh.fit(SOURCE, CODES, TARGET), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(
            other.predict_proba(TARGET), model.predict_proba(TARGET)
        )


@both
def test_a_target_with_nothing_new_and_a_class_missing(estimator):
    # CROW's seed matters here: an absent class shares a cluster, and may keep a part.
    seed = 0 if estimator is CROW else None
    model = estimator(random_state=seed).fit(SOURCE, CODES, TARGET[TRUTH < 2])
    np.testing.assert_array_equal(model.labels_, TRUTH[TRUTH < 2])
    assert model.label_names_.tolist() == ["0", "1", "2"]


@both
@pytest.mark.parametrize(
    ("source_rows", "target_rows"),
    [
        ([0], [0]),
        ([0, 20, 40], [0, 20, 40, 60, 80]),
        (range(20), range(102)),
        (range(60), [0, 80]),
        (range(60), [0] * 40),
    ],
)
def test_tiny_and_repetitive_input(estimator, source_rows, target_rows):
    source, target = list(source_rows), list(target_rows)
    model = estimator().fit(SOURCE[source], CODES[source], TARGET[target])
    assert model.labels_[0] == 0
    assert 1 <= model.n_classes_ <= len(target)
    assert np.isfinite(model.predict_proba(TARGET)).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"source": SOURCE[0]}, "source must be a non-empty 2D array"),
        ({"target": TARGET[:0]}, "target must be a non-empty 2D array"),
        ({"target": TARGET[:, :5]}, "5 features per row, but the source has 32"),
        ({"target": TARGET * np.nan}, "target: row 0 has non-finite"),
        ({"source_labels": CODES[1:]}, "each of the 60 source rows"),
        ({"source_labels": ["a"] * 59 + [np.nan]}, "row 59 is nan"),
        ({"source_labels": [None] * 60}, "row 0 is None"),
        ({"source_labels": CODES + 0.5}, "all strings or all integers"),
    ],
)
def test_bad_data_is_explained(change, cause):
    data = {"source": SOURCE, "source_labels": CODES, "target": TARGET}
    with pytest.raises(CrowError, match=cause):
        CROW(5).fit(**data | change)


@pytest.mark.parametrize(
    "setting",
    [
        *({"n_classes": value} for value in (0, 103, 2.5, "5", True)),
        {"threshold": 1.5},
        {"clustering": "dbscan"},
        {"finetune": "blocks"},
        {"random_state": -1},
    ],
)
def test_a_bad_setting_is_named_by_fit(setting):
    model = CROW(**setting)
    with pytest.raises(CrowError, match=f"^{next(iter(setting))}"):
        model.fit(SOURCE, CODES, TARGET)


def test_settings_reach_the_method():
    def fit(**settings):
        return CROW(5, **settings).fit(SOURCE, CODES, TARGET)

    assert (
        fit(finetune="none").predict_proba(TARGET) != fit().predict_proba(TARGET)
    ).any()
    # Half of class 0 lies in each of two clusters, so each gets a share of 0.5.
    labels = np.repeat([0, 0, 1], 20)
    loose, strict = (
        CROW(5, threshold=t).fit(SOURCE, labels, TARGET) for t in (0.3, 0.6)
    )
    assert (loose.labels_[:40] == 0).all()
    assert (strict.labels_[:40] > 1).any()


def test_copies_do_not_raise_the_estimate():
    thrice = np.repeat(TARGET, 3, axis=0)
    thrice += 1e-8 * np.random.default_rng(0).standard_normal(thrice.shape)
    assert CROWPlus().fit(SOURCE, CODES, thrice).n_classes_ == 5


def test_new_rows_must_have_the_same_width():
    with pytest.raises(CrowError, match="same backbone"):
        CROW(5).fit(SOURCE, CODES, TARGET).predict(TARGET[:, :5])


@both
def test_predict_labels_gives_labels_where_codes_would_pass_for_them(estimator):
    with pytest.raises(NotFittedError):
        estimator().predict_labels(TARGET)
    model = estimator(5).fit(SOURCE, np.array([3, 1, 2])[CODES], TARGET)
    expected = np.array(["3", "1", "2", "novel_2", "novel_1"])[TRUTH]
    assert model.predict_labels(TARGET).tolist() == expected.tolist()


@pytest.mark.parametrize("columns", [range(32), [f"f{i}" for i in range(32)]])
def test_columns_in_another_order_are_refused(columns):
    source, target = (pd.DataFrame(rows, columns=columns) for rows in (SOURCE, TARGET))
    shuffled, model = target[target.columns[::-1]], CROW(5)
    with pytest.raises(CrowError, match=r"(?s)columns of target.*same order"):
        model.fit(source, CODES, shuffled)
    with pytest.raises(NotFittedError):
        model.predict(target)
    for first in source, SOURCE:
        model.fit(first, CODES, target)
        assert model.predict(target).tolist() == EXPECTED.tolist()
        for method in "predict", "predict_labels", "predict_proba", "novelty":
            with pytest.raises(CrowError, match="same order"):
                getattr(model, method)(shuffled)
    assert not hasattr(model.fit(SOURCE, CODES, TARGET), "feature_names_in_")


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: pd.DataFrame(rows).astype("Float64"),
        lambda rows: pd.DataFrame(rows).astype(object),
        lambda rows: pd.DataFrame(rows).astype(pd.SparseDtype(float)),
        sparse.csr_matrix,
        sparse.coo_array,
        lambda rows: sparse.csr_matrix(rows).todense(),
        np.ndarray.tolist,
    ],
)
def test_nullable_sparse_and_listed_features(form):
    model = CROW(5).fit(form(SOURCE), pd.Series(CODES, dtype="Int64"), form(TARGET))
    assert model.predict(form(TARGET)).tolist() == EXPECTED.tolist()


def test_missing_ragged_and_textual_features_are_explained():
    gappy = pd.DataFrame(TARGET).astype("Float64")
    gappy.iloc[7, 3] = pd.NA
    for target, cause in (
        (gappy, "target: row 7 has non-finite"),
        ([[1.0, 2.0], [3.0]], "target must be .* rows of one length"),
        (pd.DataFrame(TARGET).assign(path="a.jpg").to_numpy(), "array of numbers"),
    ):
        with pytest.raises(CrowError, match=cause):
            CROW(5).fit(SOURCE, CODES, target)
