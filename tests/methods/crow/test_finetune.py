import numpy as np
import pytest
from scipy.optimize import approx_fprime

from crowlib.classifier import Classifier
from crowlib.core.arrays import unit_rows
from crowlib.core.errors import CrowError
from crowlib.methods import Domain, Task
from crowlib.methods.crow.finetune import finetune_head
from crowlib.methods.crow.objective import Objective, logit_balance_loss, source_loss
from crowlib.methods.crow.prototypes import head_gradient, train_prototypes
from crowlib.methods.settings import Finetune, Settings

SOURCE = np.log([[0.5, 0.5], [0.2, 0.8]])
TARGET = np.log([[0.9, 0.1], [0.6, 0.4]])
LABELS = np.array([0, 1])


def test_source_loss_by_hand():
    # -(ln 0.5 + ln 0.8) / 2
    assert source_loss(SOURCE, LABELS)[0] == pytest.approx(0.458145, abs=1e-6)


def objective(target, **settings):
    """An objective whose target has the rows, which are also its head's logits."""
    rows = np.eye(np.shape(target)[1], dtype=np.float32)
    head = Classifier(rows, np.arange(len(rows)), len(rows), 20)
    return Objective(Finetune(**settings), head, unit_rows(target))


@pytest.mark.parametrize("balance", ["target", "batch"])
def test_objective_by_hand_when_the_batch_is_the_whole_target(balance):
    found = objective(np.eye(2), balance=balance)
    found(np.concatenate([SOURCE, TARGET]), LABELS)
    # 0.75 ln 0.75 + 0.25 ln 0.25; the mean of the entropies would give -0.499.
    assert found.losses == pytest.approx([0.458145 - 0.0562335], abs=1e-6)


def test_an_uneven_batch_of_an_even_target_is_not_made_vague():
    def push(balance):
        found = objective(np.eye(2).repeat(500, axis=0), balance=balance)
        return found(np.concatenate([SOURCE, TARGET]), LABELS)[2, 0]

    # 0.1 x 0.9 x 0.1 x ln(m / (1 - m)) / 2, with the mean m at 0.75 and at 0.505.
    assert push("batch") == pytest.approx(0.0045 * np.log(3))
    assert push("target") == pytest.approx(0.0045 * np.log(0.505 / 0.495), rel=1e-4)


def test_the_authors_balance_is_of_the_positive_mean_logits():
    loss, _ = logit_balance_loss(np.array([[1.0, -3], [3, 1]]))
    assert loss == pytest.approx(2 * np.log(2), abs=1e-6)


@pytest.mark.parametrize("balance", ["target", "batch", "logits"])
@pytest.mark.parametrize("seed", range(3))
def test_written_gradients_match_finite_differences(seed, balance):
    rng = np.random.default_rng(seed)
    weights, batch = rng.standard_normal((3, 4)), rng.standard_normal((7, 4))
    found = objective(np.eye(3), source_weight=0.7, balance_weight=2, balance=balance)

    def evaluate(flat):
        rows = flat.reshape(3, 4)
        logits = 2 * batch @ (rows / np.linalg.norm(rows, axis=1, keepdims=True)).T
        gradient = found(logits[:6], np.array([0, 1, 1]))
        return found.losses[-1], gradient

    written = head_gradient(weights, batch[:6], evaluate(weights)[1], 2)
    numeric = approx_fprime(weights.ravel(), lambda flat: evaluate(flat)[0])
    assert written.ravel() == pytest.approx(numeric, abs=1e-5)


def test_a_non_finite_loss_is_an_error():
    with pytest.raises(CrowError, match="non-finite loss"):
        objective(np.eye(2))(np.full((4, 2), np.nan), LABELS)


def trained(head, rows, labels, **changes):
    settings = Settings(finetune=Finetune(steps=300, **changes))
    task = Task(Domain(rows), labels, Domain(rows), 2, settings=settings)
    return finetune_head(head, task).head


def test_each_loss_moves_the_head_its_own_way():
    rows = unit_rows([[1, 0, 0], [0, 1, 0]])
    head = Classifier(unit_rows([[1, 1, 1], [1, 1.1, 0]]), np.arange(2), 2, 20)
    assert head.predict(rows).tolist() == [1, 1]
    taught = trained(head, rows, LABELS[::-1], balance_weight=0)
    assert taught.predict(rows).tolist() == [1, 0]
    balanced = trained(head, rows, LABELS, source_weight=0, balance_weight=1)
    assert balanced.probabilities(rows).mean(axis=0) == pytest.approx(0.5, abs=0.01)


def test_novel_prototypes_can_be_frozen():
    rows = unit_rows([[1, 0, 0], [0, 1, 0]])
    head = Classifier(unit_rows([[1, 1, 1], [1, 1.1, 0]]), np.arange(2), 1, 20)
    for frozen in True, False:
        found = trained(head, rows, 0 * LABELS, freeze_novel=frozen).prototypes
        assert np.isclose(found, head.prototypes).all(axis=1).tolist() == [
            False,
            frozen,
        ]


def test_only_a_head_that_trains_alone_has_momentum_by_default():
    assert [Finetune(train=t).sgd_momentum for t in ("head", "blocks")] == [0.9, 0]
    assert Finetune(train="blocks", momentum=0.5).sgd_momentum == 0.5


@pytest.mark.parametrize("full_batch", [False, True])
def test_prototypes_learn_from_one_image_per_class(full_batch):
    rows = unit_rows(np.random.default_rng(1).normal(0.5, 1, (5, 256)))
    prototypes = train_prototypes(
        rows, np.arange(5), 5, scale=20, seed=0, full_batch=full_batch
    )
    assert (rows @ prototypes.T).argmax(axis=1).tolist() == [0, 1, 2, 3, 4]
    assert np.linalg.norm(prototypes, axis=1) == pytest.approx(1)
