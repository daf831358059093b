"""Choose the trained baselines' rates on two backbones, without a target's labels.

    python benchmarks/recipes.py DATA [--methods gcd orca] [--record]

The problem is cut from the 16 classes that amazon teaches at the split 16/15. Six of them
are hidden, and each class is halved along its own main axis, which imitates a shift. A
method that scores under 80 there has its rates divided or multiplied by 3, for as long
as that gains 5 points.
"""

import argparse
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from measurements import Table
from problems import Problem, cut, read_domain
from trials import Trial, score

from crowlib.methods.baselines.training.loop import Trained
from crowlib.methods.fitting import fit_task
from crowlib.methods.registry import METHODS, method_class

BACKBONES = {"DINOv2-S": "office31-dinov2-small", "CLIP": "office31-clip-b16"}
N_TAUGHT, N_KNOWN = 16, 10
ENOUGH, LEAST_GAIN, FACTOR = 80, 5, 3.0
TRAINED = [name for name in METHODS if issubclass(method_class(name), Trained)]


def source_problem(folder: Path) -> Problem:
    features, names = read_domain(folder, "amazon")
    rng, first = np.random.default_rng(0), np.zeros(len(names), bool)
    classes = rng.permutation(np.unique(names)[:N_TAUGHT]).tolist()
    for name in classes:
        rows = features[names == name] - features[names == name].mean(axis=0)
        along = rows @ np.linalg.svd(rows, full_matrices=False).Vh[0]
        first[names == name] = along < np.median(along)
    halves = (features[first], names[first]), (features[~first], names[~first])
    return cut(halves, classes, N_KNOWN, rng)


def choose_rate(method: str, trials: Mapping[str, Trial], table: Table) -> float:
    """Return the head's rate. The adapter's keeps its proportion to it."""
    defaults = method_class(method).Options().model_dump()

    @cache
    def mean_score(power: int) -> float:
        rates = {k: FACTOR**power * defaults[k] for k in ("head_lr", "adapter_lr")}
        scores = {
            name: score([trial], [fit_task(method, trial.task(N_TAUGHT), rates).labels])
            for name, trial in trials.items()
        }
        table.add(f"{method}, head_lr {rates['head_lr']:.2g}", scores)
        return float(np.mean([*scores.values()]))

    power = 0
    while mean_score(power) < ENOUGH:
        best = max(power - 1, power + 1, key=mean_score)
        if mean_score(best) < mean_score(power) + LEAST_GAIN:
            break
        power = best
    return FACTOR**power * defaults["head_lr"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--methods", nargs="+", choices=TRAINED, default=TRAINED)
    parser.add_argument("--record", action="store_true")
    given = parser.parse_args()
    table = Table("recipes", "source alone", given.data, record=given.record)
    trials = {k: Trial(source_problem(given.data / f)) for k, f in BACKBONES.items()}
    for method in given.methods:
        table.add(method, {"chosen": f"{choose_rate(method, trials, table):.2g}"})


if __name__ == "__main__":
    main()
