"""The accuracy of crow-plus's default run, and what it owes to each choice.

    python benchmarks/accuracy.py default DATA
    python benchmarks/accuracy.py ablation DATA --problems shops emoji --limit 6

default    the default run, with its confidence, warnings and novelty
given      crow-plus with the true count, and crow with the estimated one
known      the known-only run, beside logistic regression
steady     the default run after leaving out a random 2% of the target, ten times
lopsided   targets of one image, of one class, and with a dominant class
ablation   the default run without each of its steps
constants  each constant at a lower and a higher value, chosen with a data set left out
paper      crow with the paper's estimate of the count

DATA holds a folder of features for each data set; docs/results/crow-plus.md lists them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from constants import choose_constants
from lopsided import CASES, share_right
from measurements import Table, recording_parser
from problems import PROBLEMS
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from trials import Trial, read_trials, score

from crowlib.core.errors import CrowError
from crowlib.methods.class_count import estimate_class_count
from crowlib.methods.crow.method import Crow
from crowlib.methods.crow_plus.recipe import RECIPE
from crowlib.methods.fitting import Fit

Suite = Mapping[str, Sequence[Trial]]
LIKELY = 0.8  # The confidence from which the app calls a label likely right.
ABLATIONS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "balancing the centre": {"close_floor": 1e3},
    "whitening": {"ridge": 1e3},
    "flattening": {"flattening": 0},
    "presence": {"presence": -np.inf},
    "the graph's links": {"link_weight": 0},
    "the match": {"match_weight": 0},
    "the prior": {"prior_weight": 0},
    "crowding": {"crowding_weight": 0},
    "confusion": {"confusion_weight": 0},
    "unrest": {"unrest_weight": 0},
    "the vote": {"trees": 1},
}


def default(suite: Suite, table: Table) -> None:
    for name, trials in suite.items():
        pairs = [(trial, trial.fit()) for trial in trials]
        right = np.concatenate([t.right(fit.labels) for t, fit in pairs])
        likely = np.concatenate([fit.confidence >= LIKELY for _, fit in pairs])
        ratio = np.mean([fit.n_classes / t.problem.n_classes for t, fit in pairs])
        novelty, nearest = np.mean([_aurocs(t, fit) for t, fit in pairs], axis=0)
        figures = {
            "score": score(trials, [fit.labels for _, fit in pairs]),
            "count ratio": f"{ratio:.2f}",
            "called new": 100
            * np.mean([np.mean(f.labels >= t.problem.n_seen) for t, f in pairs]),
            "unsure": 100 * np.mean([bool(fit.doubts) for _, fit in pairs]),
            "likely and right": 100 * right[likely].mean() if likely.any() else np.nan,
            "right and likely": 100 * likely[right].mean(),
            "novelty": novelty,
            "nearest": nearest,
        }
        table.add(name, figures)


def _aurocs(trial: Trial, fit: Fit) -> list[float]:
    """Compare novelty with the cosine to the nearest labelled image."""
    p = trial.problem
    if not (new := p.truth >= p.n_seen).any():
        return [np.nan, np.nan]
    scores = fit.scorer.novelty(p.target), -(p.target @ p.source.T).max(axis=1)
    return [100 * roc_auc_score(new, values) for values in scores]


def given(suite: Suite, table: Table) -> None:
    for name, trials in suite.items():
        fits = [trial.fit(trial.problem.n_classes) for trial in trials]
        figures = {"count given": score(trials, [fit.labels for fit in fits])}
        table.add(name, figures | {"crow": _crow(trials, "estimate")["crow"]})


def paper(suite: Suite, table: Table) -> None:
    for name, trials in suite.items():
        table.add(name, _crow(trials, "paper"))


def _crow(trials: Sequence[Trial], rule: Any) -> dict[str, float | str]:
    found, ratios = [], []
    for trial in trials:
        p = trial.problem
        count = estimate_class_count(
            p.source, p.labels, p.target, rule=rule, seed=0
        ).n_classes
        found.append(Crow().fit(trial.task(count)).labels)
        ratios.append(count / p.n_classes)
    return {"crow": score(trials, found), "count ratio": f"{np.mean(ratios):.2f}"}


def known(suite: Suite, table: Table) -> None:
    for name, trials in suite.items():
        fits = [trial.fit(known_only=True) for trial in trials]
        model = LogisticRegression(C=100, max_iter=1000)
        plain = [
            model.fit(p.source, p.labels).predict(p.target)
            for p in (t.problem for t in trials)
        ]
        figures: dict[str, float | str] = {
            "known only": score(trials, [fit.labels for fit in fits]),
            "logistic regression": score(trials, plain),
            "suspects": sum(len(fit.suspects) for fit in fits) / len(fits),
        }
        table.add(name, figures)


def steady(suite: Suite, table: Table) -> None:
    for name, trials in suite.items():
        rng, problem = np.random.default_rng(0), trials[0].problem
        n = len(problem.truth)
        cut = [Trial(problem.keep(rng.permutation(n)[n // 50 :])) for _ in range(10)]
        fits = [trial.fit() for trial in cut]
        counts = [fit.n_classes for fit in fits]
        scores = [score([t], [fit.labels]) for t, fit in zip(cut, fits, strict=True)]
        spans = {"counts": counts, "scores": [*map(round, scores)]}
        table.add(name, {k: f"{min(v)} to {max(v)}" for k, v in spans.items()})


def lopsided(suite: Suite, table: Table) -> None:
    for name, trials in suite.items():
        rng, figures = np.random.default_rng(0), {}
        for case, make in CASES.items():
            drawn = rng.choice(len(trials), 20)
            cases = [Trial(make(trials[i].problem, rng)) for i in drawn]
            shares = [share_right(c.problem, c.labels(RECIPE)) for c in cases]
            figures[case] = 100 * float(np.mean(shares))
        table.add(name, figures)


def ablation(suite: Suite, table: Table) -> None:
    for step, change in ABLATIONS.items():
        recipe = replace(RECIPE, **change)
        scores = {
            name: score(trials, [t.labels(recipe) for t in trials])
            for name, trials in suite.items()
        }
        table.add(step, scores)


def main() -> None:
    parts = {
        p.__name__: p
        for p in (default, given, known, steady, lopsided, ablation, paper)
    }
    parts["constants"] = choose_constants
    parser = recording_parser(__doc__)
    add = parser.add_argument
    add("part", choices=parts)
    add("data", type=Path)
    add("--problems", nargs="+", choices=PROBLEMS, default=PROBLEMS, metavar="NAME")
    add("--seeds", type=int, default=3, help="how many, from 0")
    add("--limit", type=int, help="draw at most this many runs of each problem")
    asked = parser.parse_args()
    try:
        suite = {
            name: read_trials(name, asked.data, asked.seeds, asked.limit)
            for name in asked.problems
        }
    except CrowError as error:
        parser.error(str(error))
    table = Table("accuracy", asked.part, asked.data, record=asked.record)
    parts[asked.part](suite, table)


if __name__ == "__main__":
    main()
