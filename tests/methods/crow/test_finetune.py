import numpy as np
import pytest
from scipy.optimize import approx_fprime

from crowlib.classifier import Classifier
from crowlib.core.arrays import unit_rows
from crowlib.core.errors import CrowError
from crowlib.methods.crow.finetune import (
    balance_loss,
    finetune_head,
    objective,
    source_loss,
)
from crowlib.methods.crow.prototypes import head_gradient, train_prototypes
from crowlib.methods.settings import Finetune

SOURCE = np.log([[0.5, 0.5], [0.2, 0.8]])
TARGET = np.log([[0.9, 0.1], [0.6, 0.4]])
LABELS = np.array([0, 1])


def test_source_loss_by_hand():
    # -(ln 0.5 + ln 0.8) / 2
    assert source_loss(SOURCE, LABELS)[0] == pytest.approx(0.458145, abs=1e-6)


def test_balance_loss_is_of_the_mean_probability():
    # 0.75 ln 0.75 + 0.25 ln 0.25; the mean of the entropies would give -0.499.
    assert balance_loss(TARGET)[0] == pytest.approx(-0.562335, abs=1e-6)


def test_objective_by_hand():
    loss, _ = objective(np.concatenate([SOURCE, TARGET]), LABELS, Finetune())
    assert loss == pytest.approx(0.458145 - 0.0562335, abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_written_gradients_match_finite_differences(seed):
    rng = np.random.default_rng(seed)
    weights, batch = rng.standard_normal((3, 4)), rng.standard_normal((7, 4))
    settings = Finetune(source_weight=0.7, balance_weight=2)

    def evaluate(flat):
        rows = flat.reshape(3, 4)
        logits = 2 * batch @ (rows / np.linalg.norm(rows, axis=1, keepdims=True)).T
        return objective(logits, np.array([0, 1, 1]), settings)

    written = head_gradient(weights, batch, evaluate(weights)[1], 2)
    numeric = approx_fprime(weights.ravel(), lambda flat: evaluate(flat)[0])
    assert written.ravel() == pytest.approx(numeric, abs=1e-5)


def test_a_non_finite_loss_is_an_error():
    with pytest.raises(CrowError, match="non-finite loss"):
        objective(np.full((4, 2), np.nan), LABELS, Finetune())


def test_each_loss_moves_the_head_its_own_way():
    rows = unit_rows([[1, 0, 0], [0, 1, 0]])
    head = Classifier(unit_rows([[1, 1, 1], [1, 1.1, 0]]), np.arange(2), 2, 20)
    assert head.predict(rows).tolist() == [1, 1]

    def train(labels, **weights):
        settings = Finetune(steps=300, **weights)
        return finetune_head(head, rows, labels, rows, settings, seed=0)

    assert train(LABELS[::-1], balance_weight=0).predict(rows).tolist() == [1, 0]
    balanced = train(LABELS, source_weight=0, balance_weight=1)
    assert balanced.probabilities(rows).mean(axis=0) == pytest.approx(0.5, abs=0.01)


def test_prototypes_learn_from_one_image_per_class():
    rows = unit_rows(np.eye(5, 64) + 0.2)
    prototypes = train_prototypes(rows, np.arange(5), 5, scale=20, seed=0)
    assert (rows @ prototypes.T).argmax(axis=1).tolist() == [0, 1, 2, 3, 4]
    assert np.linalg.norm(prototypes, axis=1) == pytest.approx(1)
