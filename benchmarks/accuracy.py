"""The accuracy of crow-plus's default run, and what it owes to each choice.

    python benchmarks/accuracy.py default DATA
    python benchmarks/accuracy.py ablation DATA --problems shops emoji --limit 6

default    the default run, with its novelty and warnings; then the true count, and crow
ablation   the default run without each of its steps
constants  the count's constants, chosen with one data set left out at a time
paper      crow with the paper's estimate of the count
lopsided   targets of one image, of one class, and with a dominant class

DATA holds a folder of features for each data set; docs/crow-plus.md lists them.
"""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from lopsided import CASES, share_right
from problems import PROBLEMS
from sklearn.metrics import roc_auc_score
from trials import Trial, score

from crowlib.core.errors import CrowError
from crowlib.methods.class_count import estimate_class_count
from crowlib.methods.crow.method import Crow
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.fitting import Fit, fit_method
from crowlib.methods.settings import Settings

Suite = Mapping[str, Sequence[Trial]]
DEFAULTS = Recipe()
ABLATIONS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "whitening": {"whitening": False},
    "flattening": {"flattening": False},
    "alignment": {"alignment": False},
    "smoothing": {"smoothing": 0},
    "presence": {"presence": -np.inf},
    "regrouping": {"uneven": np.inf},
    "refinement": {"refinement": 0},
    "detail": {"detail": 0},
    "granularity": {"label_weight": 0},
}
GRID = [
    Recipe(detail=detail, merge_ratio=ratio)
    for detail, ratio in product((0.04, 0.08, 0.12), (0.15, 0.22, 0.33))
]


def show(name: str, *cells: float | str) -> None:
    texts = (cell if isinstance(cell, str) else f"{cell:.1f}" for cell in cells)
    print(f"{name:20}", *(f"{text:>11}" for text in texts), flush=True)


def default(suite: Suite) -> None:
    titles = "crow-plus count count-given crow called-new unsure novelty nearest"
    show("", *titles.split())
    for name, trials in suite.items():
        fits = [default_fit(trial) for trial in trials]
        pairs = list(zip(trials, fits, strict=True))
        ratio = np.mean([fit.n_classes / t.problem.n_classes for t, fit in pairs])
        show(
            name,
            score(trials, [fit.labels for fit in fits]),
            f"x{ratio:.2f}",
            score(trials, [t.labels(DEFAULTS, t.problem.n_classes) for t in trials]),
            score(trials, [Crow().fit(t.task(f.n_classes)).labels for t, f in pairs]),
            100 * np.mean([np.mean(f.labels >= t.problem.n_seen) for t, f in pairs]),
            100 * np.mean([bool(fit.doubts) for fit in fits]),
            *np.mean([_aurocs(trial, fit) for trial, fit in pairs], axis=0),
        )


def default_fit(trial: Trial) -> Fit:
    p = trial.problem
    sides = p.source, p.labels, p.target
    return fit_method(
        "crow-plus", *sides, n_classes=None, seed=trial.seed, settings=Settings()
    )


def _aurocs(trial: Trial, fit: Fit) -> list[float]:
    """Compare novelty with the cosine to the nearest labelled image."""
    p = trial.problem
    if not (new := p.truth >= p.n_seen).any():
        return [np.nan, np.nan]
    scores = fit.scorer.novelty(p.target), -(p.target @ p.source.T).max(axis=1)
    return [100 * roc_auc_score(new, values) for values in scores]


def ablation(suite: Suite) -> None:
    show("without", *(name[:11] for name in suite))
    for step, change in ABLATIONS.items():
        recipe = replace(DEFAULTS, **change)
        scores = [
            score(trials, [t.labels(recipe, t.count(recipe)) for t in trials])
            for trials in suite.values()
        ]
        show(step, *scores)


def constants(suite: Suite) -> None:
    """Each data set has an equal vote. The mix holds the others' images, and has none."""
    show("detail, ratio", *(f"{r.detail}, {r.merge_ratio}" for r in GRID))
    scores = {}
    for name, trials in suite.items():
        found = [[t.labels(DEFAULTS, n) for n in t.counts(GRID)] for t in trials]
        scores[name] = [score(trials, labels) for labels in zip(*found, strict=True)]
        show(name, *scores[name])
    votes = {
        data_set: np.mean(
            [scores[n] for n in suite if PROBLEMS[n].data_set == data_set], 0
        )
        for data_set in {PROBLEMS[name].data_set for name in suite} - {"mixed"}
    }
    show("all data sets", *np.mean(list(votes.values()), axis=0))
    show("", "left out", "chosen", "defaults")
    for name in suite:
        if others := [v for s, v in votes.items() if s != PROBLEMS[name].data_set]:
            best = int(np.mean(others, axis=0).argmax())
            chosen = f"{GRID[best].detail}, {GRID[best].merge_ratio}"
            show(name, scores[name][best], chosen, scores[name][GRID.index(DEFAULTS)])


def paper(suite: Suite) -> None:
    show("", "crow", "count")
    for name, trials in suite.items():
        found, ratios = [], []
        for trial in trials:
            p = trial.problem
            sides = p.source, p.labels, p.target
            count = estimate_class_count(
                *sides, rule="paper", seed=trial.seed
            ).n_classes
            found.append(Crow().fit(trial.task(count)).labels)
            ratios.append(count / p.n_classes)
        show(name, score(trials, found), f"x{np.mean(ratios):.2f}")


def lopsided(suite: Suite) -> None:
    show("", *CASES)
    for name, trials in suite.items():
        rng, cells = np.random.default_rng(0), []
        for make in CASES.values():
            drawn = rng.choice(len(trials), 20)
            cases = [Trial(make(trials[i].problem, rng), 0) for i in drawn]
            shares = [share_right(c.problem, default_fit(c).labels) for c in cases]
            cells.append(100 * float(np.mean(shares)))
        show(name, *cells)


def read_trials(name: str, data: Path, seeds: int, limit: int | None) -> list[Trial]:
    trials = [
        Trial(problem, seed)
        for seed in range(seeds)
        for problem in PROBLEMS[name].problems(data, seed)
    ]
    drawn = np.random.default_rng(0).permutation(len(trials))[:limit]
    return [trials[number] for number in sorted(drawn)]


def main() -> None:
    parts = {p.__name__: p for p in (default, ablation, constants, paper, lopsided)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("part", choices=parts)
    add("data", type=Path)
    add("--problems", nargs="+", choices=PROBLEMS, default=PROBLEMS, metavar="NAME")
    add("--seeds", type=int, default=3, help="how many, from 0")
    add("--limit", type=int, help="draw at most this many runs of each problem")
    given = parser.parse_args()
    try:
        suite = {
            name: read_trials(name, given.data, given.seeds, given.limit)
            for name in given.problems
        }
    except CrowError as error:
        parser.error(str(error))
    parts[given.part](suite)


if __name__ == "__main__":
    main()
