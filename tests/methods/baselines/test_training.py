"""The parts that the baselines share."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from pytest import approx
from workflow import REPOSITORY

from crowlib.core.errors import CrowError
from crowlib.data.csvfiles import read_own_csv
from crowlib.methods import Domain, Task
from crowlib.methods.baselines.glc import Glc
from crowlib.methods.baselines.ovanet import Ovanet
from crowlib.methods.baselines.training.layers import Bottleneck, CosineHead
from crowlib.methods.baselines.training.loop import Run
from crowlib.methods.baselines.training.optimiser import Optimiser
from crowlib.methods.baselines.training.options import Training
from crowlib.methods.baselines.training.rejection import count_novel, discover
from crowlib.methods.registry import METHODS, method_class
from crowlib.methods.settings import Finetune, Settings

ROWS = np.eye(10, dtype=np.float32)
TASK = Task(Domain(ROWS), np.array([0] * 9 + [1]), Domain(ROWS[:4]), n_classes=5)
SCORES = np.tile([0.3, 0.7], (4, 1))


def test_rejecting_nothing_keeps_the_seen_labels():
    result = discover(TASK, ROWS[:4], SCORES, np.zeros(4, bool))
    assert result.labels.tolist() == [1] * 4
    assert result.confidence == approx(0.7)


def test_fewer_rejected_rows_than_clusters_get_one_each():
    labels = discover(TASK, ROWS[:4], SCORES, np.array([1, 0, 1, 0], bool)).labels
    assert labels[1::2].tolist() == [1, 1]
    assert sorted(labels[::2]) == [2, 3]


def test_rejected_rows_stay_unknown_where_nothing_is_novel():
    task = replace(TASK, n_novel=0)
    assert discover(task, ROWS[:4], SCORES, np.ones(4, bool)).labels.tolist() == [2] * 4


def test_count_novel():
    assert count_novel(TASK) == 3
    assert count_novel(replace(TASK, n_novel=4)) == 4  # A seen class is absent.
    assert count_novel(replace(TASK, n_classes=1)) == 1
    assert count_novel(replace(TASK, n_classes=50)) == 4


def test_optimiser_equals_torch_sgd():
    ours = torch.nn.Linear(3, 2)
    theirs, inputs = deepcopy(ours), torch.randn(5, 3)
    optimiser = Optimiser([(ours, 0.2)], momentum=0.9, weight_decay=0.1)
    reference = torch.optim.SGD(theirs.parameters(), 0.1, 0.9, weight_decay=0.1)
    for _ in range(3):
        optimiser.descend(ours(inputs).square().mean(), 0.5)
        reference.zero_grad()
        theirs(inputs).square().mean().backward()
        reference.step()
    assert ours.weight.allclose(theirs.weight, atol=1e-6)


def test_the_adapter_starts_as_the_identity_and_rows_stay_unit():
    run, head = Run(TASK, Training(steps=20)), CosineHead(10, 2)
    assert run.embed_source().equal(torch.eye(10))
    for step in run.loop(head):
        step.descend(head(*run.encode(run.source(run.source_rows()))).mean())
    assert not run.embed_source().allclose(torch.eye(10))
    assert head.weight.norm(dim=1).tolist() == approx([1, 1])


def test_source_batches_are_balanced():
    rows = Run(TASK, Training(batch_size=2000)).source_rows()
    assert TASK.labels[rows].mean() == approx(0.5, abs=0.05)
    assert set(rows) == set(range(10))


def test_blocks_follow_with_the_papers_recipe():
    finetune = Finetune(train="blocks", steps=2, batch_size=7)
    tail = torch.nn.Linear(10, 10)
    task = replace(TASK, settings=Settings(finetune=finetune), new_tail=lambda: tail)
    run = Run(task, Training(steps=3, batch_size=5))
    steps = [
        (run.encode.live, run.batch_size, [rate for _, rate in step.optimiser.groups])
        for step in run.loop(CosineHead(10, 2))
    ]
    assert steps == [(False, 5, [0.001, 0.03])] * 3 + [(True, 7, [1e-4, 1e-3])] * 2


def test_only_the_default_run_grows_with_the_classes():
    assert [Training().count_steps(n) for n in (2, 25, 250)] == [500, 500, 5000]
    assert Training(steps=1000).count_steps(250) == 1000


def test_glc_spares_its_classifier_in_the_second_stage():
    method, bottleneck, classifier = (
        Glc(steps=5),
        Bottleneck(10),
        torch.nn.Linear(256, 2),
    )
    before = bottleneck[0].weight.clone(), classifier.weight.clone()
    method.adapt(
        Run(TASK, method.options), bottleneck, classifier.requires_grad_(False)
    )
    assert not bottleneck[0].weight.equal(before[0])
    assert classifier.weight.equal(before[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"steps": 0}, "steps can be 0 only"), ({"head_lr": 1e38}, "diverged")],
)
def test_useless_training_is_refused(options, message):
    with pytest.raises(CrowError, match=message):
        Ovanet(**options).fit(TASK)


def test_the_default_rates_are_those_that_were_chosen():
    chosen = read_own_csv(REPOSITORY / "benchmarks/measured/recipes.csv")
    chosen = {
        (r["row"], r["measure"]): r["value"] for r in chosen if r["row"] in METHODS
    }
    assert chosen == {
        (name, option): str(value)
        for name in METHODS
        for option, value in method_class(name).Options()
        if option.endswith("_lr")
    }
