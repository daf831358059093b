"""The jobs that score predictions and gather the scores."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from crowlib.experiment.plan import problems
from crowlib.experiment.plan.cases import Case
from crowlib.experiment.plan.datasets import slug
from crowlib.experiment.plan.graph import Graph
from crowlib.experiment.plan.methods import method_notes
from crowlib.methods.registry import method_traits


@dataclass(frozen=True)
class Solution:
    """A method's predictions for a case; ``key`` is their path without the ends."""

    case: Case
    method: str
    key: str

    @property
    def predictions(self) -> str:
        return f"results/predictions/{self.key}.h5"


def plan_scores(graph: Graph, solutions: Sequence[Solution]) -> None:
    groups = defaultdict(list)
    for solution in solutions:
        case = solution.case
        key = f"{slug(solution.method)}/{case.dataset_key}/{case.variant}"
        groups[key].append(solution)
        target = problems.features(graph, case, case.target)
        inputs = {"predictions": solution.predictions, "target": target}
        graph.add("scores:list_predictions", solution.key, inputs=inputs)
        graph.target("predictions", f"results/predictions/{solution.key}.csv")
    for key, group in groups.items():
        _plan_evaluation(graph, key, group)
    scores = [f"results/scores/{key}.csv" for key in groups]
    n_pairs = {s.case.dataset.name: len(s.case.dataset.pairs) for s in solutions}
    graph.add(
        "scores:tables", "", inputs={"scores": scores}, settings={"n_pairs": n_pairs}
    )


def _plan_evaluation(graph: Graph, key: str, group: Sequence[Solution]) -> None:
    method, cases = group[0].method, [solution.case for solution in group]
    targets = list(dict.fromkeys(case.target for case in cases))
    first = cases[0]
    graph.add(
        "scores:evaluate",
        key,
        inputs={
            "predictions": [solution.predictions for solution in group],
            "features": [problems.features(graph, first, name) for name in targets],
            "manifests": [first.dataset.survey(name).manifest for name in targets],
        },
        settings={
            "targets": targets,
            "names_classes": method_traits(method).names_classes,
            "notes": method_notes(first, method),
            "cases": [
                {
                    "dataset": case.dataset.name,
                    "backbone": case.backbone_name,
                    "method": method,
                    "variant": case.variant,
                    "protocol": case.split.protocol,
                    "split": case.split.name,
                    "source": case.source,
                    "target": case.target,
                }
                for case in cases
            ],
        },
    )
