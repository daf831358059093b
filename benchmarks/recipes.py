"""Choose the trained baselines' rates on two backbones, without a target's labels.

    python benchmarks/recipes.py DATA [--methods gcd orca] [--record]

The problem is cut from the 16 classes that amazon teaches at the split 16/15. Six of them
are hidden, and each class is halved along its own main axis, which imitates a shift.
Every method gets the same steps and the same grid, so nothing depends on its defaults.
The head's rate is chosen with a slow adapter, and then the adapter's rate.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from measurements import Table, recording_parser
from problems import Problem, cut, read_domain
from trials import Trial, score

from crowlib.core.errors import CrowError
from crowlib.methods.baselines.training.loop import Trained
from crowlib.methods.baselines.training.options import Training
from crowlib.methods.fitting import fit_task
from crowlib.methods.registry import METHODS, method_class

BACKBONES = {"DINOv2-S": "office31-dinov2-small", "CLIP": "office31-clip-b16"}
N_TAUGHT, N_KNOWN = 16, 10
STEPS = Training().steps
# The ends of each grid are only neighbours, and are never chosen.
HEAD_RATES = 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0
ADAPTER_RATES = 0.00001, 0.0001, 0.001, 0.01, 0.1, 1.0
# Their heads label nothing, so they take the adapter's rate, as in the authors' code.
ONE_RATE = {"gcd"}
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


def steadiest(rates: Sequence[float], scores: Sequence[float]) -> float:
    """Count a rate's neighbours half as much as itself, so that it is not at a cliff."""
    smoothed = np.convolve(scores, [1, 2, 1], mode="valid")
    return rates[1 + int(smoothed.argmax())]


def choose_rates(method: str, trials: Mapping[str, Trial], table: Table) -> None:
    def h_score(trial: Trial, options: Mapping[str, float]) -> float:
        try:
            labels = fit_task(method, trial.task(N_TAUGHT), options).labels
        except CrowError:  # The training diverged.
            return 0.0
        return score([trial], [labels])

    @cache
    def mean_score(head: float, adapter: float) -> float:
        options = {"steps": STEPS, "head_lr": head, "adapter_lr": adapter}
        scores = {name: h_score(trial, options) for name, trial in trials.items()}
        table.add(f"{method}, head {head}, adapter {adapter}", scores)
        return float(np.mean([*scores.values()]))

    head = None
    if method not in ONE_RATE:
        scores = [mean_score(rate, ADAPTER_RATES[1]) for rate in HEAD_RATES]
        head = steadiest(HEAD_RATES, scores)
    adapter = steadiest(
        ADAPTER_RATES, [mean_score(head or r, r) for r in ADAPTER_RATES]
    )
    table.add(method, {"head_lr": str(head or adapter), "adapter_lr": str(adapter)})


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--methods", nargs="+", choices=TRAINED, default=TRAINED)
    given = parser.parse_args()
    table = Table("recipes", "source alone", given.data, record=given.record)
    trials = {k: Trial(source_problem(given.data / f)) for k, f in BACKBONES.items()}
    for method in given.methods:
        choose_rates(method, trials, table)


if __name__ == "__main__":
    main()
