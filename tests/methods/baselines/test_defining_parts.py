"""Each baseline's defining part must do, in a whole run, what its authors made it for.

``test_baseline_parts.py`` checks each part's value. A right loss can still be too weak to
matter, or be added with the wrong sign. So each method runs with and without its part.
"""

from collections import deque
from functools import cache
from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from crowlib.core.arrays import unit_rows
from crowlib.evaluation import metrics
from crowlib.methods import Domain, Task
from crowlib.methods.registry import METHODS, method_class

N_SEEN, N_CLASSES, WIDTH = 6, 10, 32


# What stands in for a part.


def silenced(part):
    """It still runs, so that all random draws stay the same."""
    return lambda *arguments: 0 * part(*arguments)


def never(_):
    return lambda probabilities, scale: np.zeros(len(probabilities), bool)


def one_way(_):
    """Pair each cluster with its nearest class, whether or not that agrees."""
    return lambda cosines: (cosines.argmax(axis=0), np.arange(cosines.shape[1]))


def every_row_in_full(_):
    return lambda cosines, *_: (cosines.double() / 0.01).softmax(1) / len(cosines)


def skipped(_):
    return lambda *arguments: None


# What a part is for, in per cent. `run.calls` has the arguments of its last calls.


def seen(run):
    return metrics.discovery_accuracies(run.truth, run.result.labels, N_SEEN).seen


def h_score(run):
    found = metrics.discovery_accuracies(run.truth, run.result.labels, N_SEEN)
    return metrics.h_score(*found)


def auroc(run):
    return metrics.novelty_auroc(run.truth, run.result.novelty, N_SEEN)


def separation(rows, labels):
    """How much larger the mean cosine is within the classes than between them."""
    cosines, same = (rows @ rows.T).detach(), labels[:, None] == labels
    between = cosines[~same].mean()
    return 100 * float(cosines[same.fill_diagonal_(False)].mean() - between)


def source_separation(run):
    """In the features that GCD's K-means reads, below the projection."""
    rows = [views[0, : len(labels)] for _, views, labels in run.calls]
    return separation(torch.cat(rows), torch.cat([call[2] for call in run.calls]))


def distances_kept(run):
    """How well the distances between SAN's projected views follow the features' own."""
    squared, projections, _ = run.calls[-1]
    projected = torch.cdist(*projections.detach().chunk(2))
    return 100 * np.corrcoef(squared.detach().sqrt().ravel(), projected.ravel())[0, 1]


def views_agree(run):
    """How often all of STUN's classifiers say the same of a weak and a strong view."""
    weak, strong = (torch.cat(view).argmax(1) for view in zip(*run.calls, strict=True))
    return 100 * float((weak == strong).all(1).float().mean())


# The part, its stand-in, what it must raise, and by how many points. A method that starts
# at random can lose from one start, so the margin is for the mean over the seeds.
PARTS = {
    "simple": ("uncertain", never, h_score, 25),
    "gcd": ("contrastive_loss", silenced, source_separation, 1.5),
    "simgcd": ("distillation_loss", silenced, h_score, 9),
    "orca": ("pair_loss", silenced, h_score, 5),
    "dcc": ("mutual_pairs", one_way, h_score, 35),
    "dance": ("neighbourhood_loss", silenced, h_score, 2),
    "ovanet": ("one_vs_all", silenced, auroc, 17),
    "uniot": ("unbalanced_plan", every_row_in_full, h_score, 30),
    "ncdda": ("information_loss", silenced, seen, 4),
    "san": ("soft_contrast", silenced, distances_kept, 3),
    "glc": ("Glc.adapt", skipped, auroc, 4),
    "stun": ("consistency_loss", silenced, views_agree, 1),
}
SEEDS = [
    pytest.param([0], id="one"),
    pytest.param([0, 1, 2], id="three", marks=pytest.mark.slow),
]
OPTIONS = {  # Mostly for speed.
    "uniot": {"steps": 150},
    "dcc": {"steps": 100},
    "glc": {"rounds": 5},
    "ovanet": {"steps": 200},
    "ncdda": {"steps": 400},
    "orca": {"steps": 150},
    "simgcd": {"steps": 150},
    "gcd": {"steps": 150, "head_lr": 0.1, "adapter_lr": 0.1},  # Its authors' rate.
    "dance": {"adapter_lr": 0.1},  # Its part acts through the adapter.
    "stun": {"consistency_weight": 0.2},  # The largest of its authors' sweep.
}


@cache
def hard_task(seed):
    """Classes that overlap, and that each move in their own way between the domains."""
    rng = np.random.default_rng(seed)
    centres = unit_rows(rng.normal(size=(N_CLASSES, WIDTH))) + 0.1
    moved = centres + 0.17 * rng.normal(size=centres.shape)
    labels, truth = np.arange(300) % N_SEEN, rng.integers(N_CLASSES, size=400)
    source, target = (
        Domain(unit_rows(rows + 0.27 * rng.normal(size=rows.shape)))
        for rows in (centres[labels], moved[truth])
    )
    return Task(source, labels, target, N_CLASSES, seed=seed), truth


def fit(name, seed, *, whole):
    part, replace, *_ = PARTS[name]
    path = f"crowlib.methods.baselines.{name}.{part}"
    used = resolve_name(path) if whole else replace(resolve_name(path))
    (task, truth), calls = hard_task(seed), deque(maxlen=100)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(path, lambda *given: calls.append(given) or used(*given))
        result = method_class(name)(**OPTIONS.get(name, {})).fit(task)
    return SimpleNamespace(result=result, truth=truth, calls=calls)


def test_every_baseline_with_a_decision_of_its_own_is_listed():
    assert set(METHODS) - set(PARTS) == {"crow", "crow-plus", "kmeans", "zero-shot"}


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("name", PARTS)
def test_the_defining_part_does_what_it_is_for(name, seeds):
    *_, measure, margin = PARTS[name]
    whole, without = (
        np.mean([measure(fit(name, seed, whole=whole)) for seed in seeds])
        for whole in (True, False)
    )
    assert whole >= without + margin
