"""H-scores of crow and crow-plus, with the class count given and estimated.

    python benchmarks/accuracy.py methods results/features/dinov2-small/office31
    python benchmarks/accuracy.py count FOLDER ... --conditions standard few-classes
    python benchmarks/accuracy.py ablation FOLDER ... --seeds 1

A folder holds a file for each domain: the workflow's features, or a .npz file with
`features` and `labels`. A score is the mean over splits and seeds, as in the tables.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from problems import CONDITIONS, Problem, read_domains

from crowlib.core.errors import CrowError
from crowlib.evaluation.metrics import assign_clusters, discovery_accuracies, h_score
from crowlib.methods.base import Domain, Method, Result, Task
from crowlib.methods.class_count import estimate_class_count
from crowlib.methods.crow.method import Crow
from crowlib.methods.crow_plus.method import CrowPlus

Trials = Sequence[tuple[int, Problem]]  # With their seeds.
ABLATIONS: dict[str, dict[str, Any]] = {
    "crow-plus": {},
    "no centring": {"centring": False},
    "no whitening": {"whitening": False},
    "no alignment": {"alignment": False},
    "no smoothing": {"smoothing": 0},
    "no source in merges": {"agreement": 0, "conflict": 0},
    "no regrouping": {"uneven": np.inf},
    "every class claims": {"presence": -np.inf},
    "one cluster a class": {"adoption": np.inf},
    "no source in prototypes": {"source_weight": 0},
}


@dataclass(frozen=True)
class Run:
    seed: int
    problem: Problem
    result: Result
    seconds: float

    def correct(self) -> np.ndarray:
        truth, named = self.problem.truth, self.result.labels.copy()
        novel = named >= self.problem.n_seen
        found = novel & (truth >= self.problem.n_seen)
        named[novel] = -1
        named[found] = assign_clusters(truth[found], self.result.labels[found])
        return named == truth


def run(method: Method, trials: Trials, counts: Sequence[int] = ()) -> list[Run]:
    runs = []
    for number, (seed, p) in enumerate(trials):
        count = counts[number] if counts else p.n_classes
        task = Task(Domain(p.source), p.labels, Domain(p.target), count, seed)
        start = time.perf_counter()
        result = method.fit(task)
        runs.append(Run(seed, p, result, time.perf_counter() - start))
    return runs


def scores(runs: Sequence[Run]) -> str:
    """The mean H-score, its deviation over seeds, and each split's mean."""
    found: dict[str, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for one in runs:
        p = one.problem
        accuracies = discovery_accuracies(p.truth, one.result.labels, p.n_seen)
        found[p.split][one.seed].append(accuracies)
    table = np.array(
        [[h_score(*np.mean(a, axis=0)) for a in s.values()] for s in found.values()]
    )
    splits = (f"{s} {h:.1f}" for s, h in zip(found, table.mean(axis=1), strict=True))
    return (
        f"{table.mean():5.1f} +- {table.mean(axis=0).std():.1f} ({', '.join(splits)})"
    )


def halves(runs: Sequence[Run]) -> str:
    """Mean accuracy on the more confident half of each target, and on the rest."""
    accuracies = []
    for one in runs:
        # Rows may be sorted by class, so ties are broken at random.
        ties = np.random.default_rng(one.seed).random(len(one.problem.truth))
        ranked = one.correct()[np.lexsort((ties, -one.result.confidence))]
        accuracies.append([100 * half.mean() for half in np.array_split(ranked, 2)])
    return "confident half {:.1f}, rest {:.1f}".format(*np.mean(accuracies, axis=0))


def methods(trials: Trials) -> None:
    for name, method in (("crow", Crow()), ("crow-plus", CrowPlus())):
        run(method, trials[:1])  # Imports are not to be timed.
        runs = run(method, trials)
        seconds = [one.seconds for one in runs]
        timing = f"{np.mean(seconds):.2f} s a pair, at most {max(seconds):.2f}"
        print(f"  {name:10}{scores(runs)}; {halves(runs)}; {timing}", flush=True)


def count(trials: Trials) -> None:
    _with_rule("estimate", trials, {"crow": Crow(), "crow-plus": CrowPlus()})


def paper_count(trials: Trials) -> None:
    _with_rule("paper", trials, {"crow": Crow()})


def _with_rule(
    rule: Literal["estimate", "paper"], trials: Trials, chosen: dict[str, Method]
) -> None:
    start = time.perf_counter()
    counts = [
        estimate_class_count(p.source, p.labels, p.target, rule=rule, seed=s).n_classes
        for s, p in trials
    ]
    seconds = (time.perf_counter() - start) / len(trials)
    ratios = np.divide(counts, [p.n_classes for _, p in trials])
    low, median, high = np.quantile(ratios, [0.1, 0.5, 0.9])
    print(f"  x{median:.2f} the true count ({low:.2f} to {high:.2f}); {seconds:.2f} s")
    for name, method in chosen.items():
        print(f"  {name:10}{scores(run(method, trials, counts))}", flush=True)


def ablation(trials: Trials) -> None:
    for name, change in ABLATIONS.items():
        method = CrowPlus()
        method.recipe = replace(method.recipe, **change)
        print(f"  {name:24}{scores(run(method, trials))}", flush=True)


def main() -> None:
    parts = (methods, count, paper_count, ablation)
    by_name = {part.__name__.replace("_", "-"): part for part in parts}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=by_name)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument(
        "--conditions", nargs="+", choices=CONDITIONS, default=CONDITIONS
    )
    parser.add_argument("--seeds", type=int, default=3, help="how many, from 0")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        try:
            domains = read_domains(folder)
        except CrowError as error:
            parser.error(str(error))
        for condition in arguments.conditions:
            print(f"{folder.name}, {condition}")
            trials = [
                (seed, problem)
                for seed in range(arguments.seeds)
                for problem in CONDITIONS[condition](
                    domains, np.random.default_rng(seed)
                )
            ]
            by_name[arguments.part](trials)


if __name__ == "__main__":
    main()
