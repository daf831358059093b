"""Every registered method, on easy data."""

import re
from dataclasses import replace

import numpy as np
import pytest
import torch
import yaml
from workflow import REPOSITORY, Workflow, blobs, toy_config, write_npz

from crowlib.artifacts.stages import read_stage
from crowlib.core.arrays import unit_rows
from crowlib.core.errors import CrowError
from crowlib.evaluation import metrics
from crowlib.experiment.config import Config
from crowlib.experiment.plan import check_options
from crowlib.methods import Domain, Task
from crowlib.methods.base import Names
from crowlib.methods.baselines.training.loop import PERTURBED
from crowlib.methods.registry import METHODS, method_class, method_traits
from crowlib.methods.settings import Finetune, Settings

N_SEEN, N_CLASSES, WIDTH = 6, 9, 64
CENTRES = np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, WIDTH)))[0]
BASELINES = [name for name in METHODS if not name.startswith("crow")]
TUNABLE = [name for name in BASELINES if "finetune" in method_traits(name).uses]


def shifted(domain, n_classes, per_class):
    """Orthogonal classes, plus a direction that all share and one for the domain."""
    rng = np.random.default_rng(domain)
    labels = rng.permutation(np.arange(n_classes).repeat(per_class))
    features = CENTRES[labels] + 0.5 * CENTRES[-1] + 0.25 * CENTRES[-2 - domain]
    return unit_rows(features + 0.03 * rng.normal(size=features.shape)), labels


def easy_task(train="head", per_class=20):
    source, labels = shifted(0, N_SEEN, per_class)
    target, truth = shifted(1, N_CLASSES, per_class)
    names = Names(
        list("012345"),
        list("678"),
        lambda texts: unit_rows(CENTRES[[int(text[-2]) for text in texts]]),
    )
    settings = Settings(finetune=Finetune(train=train))
    sides = Domain(source), labels, Domain(target)
    return Task(*sides, N_CLASSES, settings=settings, names=names), truth


def brief(name, steps=10):
    """Options for a run that is too short to learn much."""
    return (
        {"steps": steps} if "steps" in method_class(name).Options.model_fields else {}
    )


def fit_briefly(name, task, **options):
    return method_class(name)(**brief(name) | options).fit(task)


def assert_labels_each_row(result, task):
    assert result.labels.shape == result.confidence.shape == (len(task.target),)
    assert result.labels.dtype.kind == "i" and result.labels.min() >= 0
    assert ((result.confidence >= 0) & (result.confidence <= 1)).all()


@pytest.mark.parametrize("name", METHODS)
def test_recovers_seen_and_novel_classes(name):
    task, truth = easy_task()
    result = method_class(name)().fit(task)
    assert_labels_each_row(result, task)
    traits = method_traits(name)
    named = traits.names_classes
    score = metrics.discovery_accuracies if named else metrics.clustering_accuracies
    assert min(score(truth, result.labels, N_SEEN)) >= 90
    if result.novelty is not None:
        assert metrics.novelty_auroc(truth, result.novelty, N_SEEN) >= 95
    assert (PERTURBED in result.notes) == bool(traits.target_views)


@pytest.mark.parametrize("name", METHODS)
def test_repeats_under_a_seed(name):
    task = easy_task()[0]
    first = fit_briefly(name, task)
    torch.rand(1), np.random.random()
    second = fit_briefly(name, task)
    assert np.array_equal(first.labels, second.labels)
    assert np.array_equal(first.confidence, second.confidence)
    if brief(name):
        other = fit_briefly(name, replace(task, seed=1))
        assert first.losses == second.losses != other.losses


def predictions_of_jobs(folder, target_labels):
    names = [name for name in METHODS if name not in ("crow", "zero-shot")]
    config = toy_config(folder) | {"methods": names, "seeds": [0]}
    config["options"] = {name: brief(name) for name in names}
    write_npz(folder / "my features", "the field", blobs(1)[0], target_labels)
    Workflow(folder, config).run_here(skip=["evaluate", "tables"])
    found = {}
    for path in folder.glob("results/predictions/**/*.h5"):
        seed = read_stage(path, "predictions").seeds[0]
        found[path.relative_to(folder)] = (
            seed["labels"].tolist(),
            seed["confidence"].tolist(),
        )
    assert len(found) == len(names)
    return found


def test_no_method_sees_target_labels(tmp_path):
    truth = blobs(1)[1]
    scrambled = np.random.default_rng(0).permutation(truth)
    assert predictions_of_jobs(tmp_path / "a", truth) == (
        predictions_of_jobs(tmp_path / "b", scrambled)
    )


class Tail(torch.nn.Linear):
    """Maps tokens to the cached features, until it is trained."""

    def __init__(self):
        super().__init__(WIDTH, WIDTH, bias=False)
        torch.nn.init.eye_(self.weight)

    def forward(self, tokens):
        return super().forward(tokens.float()[:, 0])


def with_tokens(domain, name, views, read):
    def tokens(rows):
        read.add(name)
        return torch.tensor(3 * domain.features[rows, None]).half()

    views = {view: with_tokens(domain, f"{name} {view}", (), read) for view in views}
    return Domain(domain.features, tokens, views)


def blocks_task(name):
    """Return a task, its truth, and where it notes the tails and tokens that it gave."""
    (task, truth), traits = easy_task(), method_traits(name)
    tails, read = [], set()
    task = replace(
        task,
        source=with_tokens(task.source, "source", traits.source_views, read),
        target=with_tokens(task.target, "target", traits.target_views, read),
        settings=Settings(finetune=Finetune(train="blocks", steps=20)),
        new_tail=lambda: tails.append(Tail()) or tails[-1],
    )
    return task, truth, tails, read


@pytest.mark.parametrize("n_starts", [3, pytest.param(12, marks=pytest.mark.slow)])
def test_simgcd_splits_no_class_from_any_start_and_finds_all_from_most(n_starts):
    """Its novel outputs start at random, and now and then one takes a class too many."""
    task, truth, *_ = blocks_task("simgcd")
    n_right = 0
    for seed in range(n_starts):
        labels = method_class("simgcd")().fit(replace(task, seed=seed)).labels
        outputs = [set(labels[truth == code]) for code in range(N_CLASSES)]
        assert all(len(own) == 1 for own in outputs)
        assert len(set(labels)) >= N_CLASSES - 1
        is_named = outputs[:N_SEEN] == [{code} for code in range(N_SEEN)]
        n_right += is_named and len(set(labels)) == N_CLASSES
    assert n_right >= 2 * n_starts / 3


@pytest.mark.parametrize("name", TUNABLE)
def test_trains_blocks(name):
    (task, truth, tails, read), traits = blocks_task(name), method_traits(name)
    steps = 400 if name == "orca" else 200  # ORCA settles later than the others.
    result = fit_briefly(name, task, **brief(name, steps))
    found = metrics.discovery_accuracies(truth, result.labels, N_SEEN)
    # Twenty steps are too few for SIMPLE to mend what its threshold let through.
    assert found.seen >= 85
    if name != "simgcd":  # Whose novel classes are checked over many starts, above.
        assert found.unseen >= 85
    assert not tails[0].weight.equal(torch.eye(WIDTH))
    assert read >= {f"source {view}" for view in traits.source_views}
    assert read >= {"target", *(f"target {view}" for view in traits.target_views)}
    assert not result.notes


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("train", ["none", "head"])
def test_awkward_targets(name, train):
    task = easy_task(train, per_class=1)[0]
    rows = task.target.features
    for changes in (
        {"n_classes": 4, "n_novel": 0},
        {"target": Domain(rows[:2]), "n_classes": 2},
        {"target": Domain(rows[[0] * 12]), "n_novel": 3},
    ):
        changed = replace(task, **changes)
        assert_labels_each_row(fit_briefly(name, changed), changed)


@pytest.mark.parametrize("name", TUNABLE)
def test_one_seen_class_runs_or_is_refused(name):
    task = easy_task(per_class=2)[0]
    task = replace(task, labels=0 * task.labels)
    if name in ("gcd", "simgcd", "orca", "dcc", "ncdda"):
        assert_labels_each_row(fit_briefly(name, task), task)
    else:
        with pytest.raises(CrowError, match=f"{name} needs at least two seen classes"):
            fit_briefly(name, task)


@pytest.mark.parametrize(
    ("name", "rejects_all", "rejects_none"),
    [
        ("simple", 1e-30, 3),
        ("dance", 1e-9, 3),
        ("glc", 1e-9, 3),
        ("ovanet", 1e-9, 3),
        ("uniot", 1e3, 1e-9),
        ("stun", 3, 1e-9),
    ],
)
def test_threshold_scale(name, rejects_all, rejects_none):
    task = easy_task("none")[0]
    assert fit_briefly(name, task, threshold_scale=rejects_all).labels.min() >= N_SEEN
    assert fit_briefly(name, task, threshold_scale=rejects_none).labels.max() < N_SEEN


@pytest.mark.parametrize("file", ["baselines", "unida", "stun", "stun-sweeps"])
def test_configs_are_valid(file):
    config = Config(**yaml.safe_load((REPOSITORY / f"configs/{file}.yaml").read_text()))
    for setup in config.setups().values():
        check_options(setup)


def test_the_documented_method_joins_the_tables(tmp_path):
    page = (REPOSITORY / "docs/tutorials/research.md").read_text()
    blocks = re.findall(r"```\w+\n# (\S+)\n(.*?)```", page, re.DOTALL)
    files = dict(blocks)
    (tmp_path / "mine.py").write_text(files["mine.py"])
    documented = yaml.safe_load(files["mine.yaml"])
    Config(**documented)
    config = toy_config(tmp_path) | {k: documented[k] for k in ("methods", "options")}
    workflow = Workflow(tmp_path, config | {"seeds": [0]})
    workflow.run()
    scores = {row["method"]: float(row["h_score"]) for row in workflow.table()}
    assert scores == dict.fromkeys(config["methods"], 100)


def test_centring_overcomes_a_gap_between_domains_that_exceeds_the_classes_spread():
    task, truth = easy_task()
    far = Domain(unit_rows(task.target.features + 2 * CENTRES[-4]))
    task = replace(task, target=far)
    with_it, without = (
        metrics.discovery_accuracies(
            truth, fit_briefly("gcd", task, centre=centre).labels, N_SEEN
        ).seen
        for centre in (True, False)
    )
    assert with_it >= 90 and without <= 50
