"""Without the part that defines it, each baseline must decide differently.

``test_baseline_parts.py`` checks each part's value. A right loss can still be too weak
to change any label.
"""

from functools import cache
from pkgutil import resolve_name

import numpy as np
import pytest

from crowlib.core.arrays import unit_rows
from crowlib.methods import Domain, Task
from crowlib.methods.registry import METHODS, method_class

N_SEEN, N_CLASSES, WIDTH = 6, 10, 32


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


PARTS = {
    "simple": ("uncertain", never),
    "gcd": ("contrastive_loss", silenced),
    "simgcd": ("distillation_loss", silenced),
    "orca": ("pair_loss", silenced),
    "dcc": ("mutual_pairs", one_way),
    "dance": ("neighbourhood_loss", silenced),
    "ovanet": ("one_vs_all", silenced),
    "uniot": ("unbalanced_plan", every_row_in_full),
    "ncdda": ("information_loss", silenced),
    "san": ("soft_contrast", silenced),
    "glc": ("Glc.adapt", skipped),
    "stun": ("consistency_loss", silenced),
}
QUICKER = {
    "uniot": {"steps": 150},
    "dcc": {"steps": 100},
    "glc": {"rounds": 5},
    "ovanet": {"steps": 200},
    "ncdda": {"steps": 400},
    "orca": {"steps": 150},
    "simgcd": {"steps": 150},
}


@cache
def hard_task():
    """Classes that overlap, and that each move in their own way between the domains."""
    rng = np.random.default_rng(0)
    centres = unit_rows(rng.normal(size=(N_CLASSES, WIDTH))) + 0.1
    moved = centres + 0.17 * rng.normal(size=centres.shape)
    labels, truth = np.arange(300) % N_SEEN, rng.integers(N_CLASSES, size=400)
    source, target = (
        Domain(unit_rows(rows + 0.27 * rng.normal(size=rows.shape)))
        for rows in (centres[labels], moved[truth])
    )
    return Task(source, labels, target, N_CLASSES)


def verdicts(name):
    """Give each image's seen class, or one code for all novel ones."""
    method = method_class(name)(**QUICKER.get(name, {}))
    return np.minimum(method.fit(hard_task()).labels, N_SEEN)


def test_every_baseline_with_a_decision_of_its_own_is_listed():
    assert set(METHODS) - set(PARTS) == {"crow", "crow-plus", "kmeans", "zero-shot"}


@pytest.mark.parametrize("name", PARTS)
def test_the_defining_part_changes_the_labels(name, monkeypatch):
    whole = verdicts(name)
    part, replace = PARTS[name]
    path = f"crowlib.methods.baselines.{name}.{part}"
    monkeypatch.setattr(path, replace(resolve_name(path)))
    assert np.mean(whole != verdicts(name)) >= 0.03
