"""Plan a whole run."""

from collections.abc import Mapping
from typing import Any

from crowlib.core.errors import CrowError
from crowlib.experiment.config import Config, validated
from crowlib.experiment.plan.cases import Case, list_cases
from crowlib.experiment.plan.crow import plan_crow
from crowlib.experiment.plan.graph import Graph
from crowlib.experiment.plan.methods import check_methods, plan_method
from crowlib.experiment.plan.provision import report_missing
from crowlib.experiment.plan.publication import plan_publication
from crowlib.experiment.plan.scores import Solution, plan_scores


def build_plan(values: Mapping[str, Any], *, rescan: bool = True) -> Graph:
    """Validate a configuration, check it against the data, and list its jobs."""
    graph = Graph(validated(Config, values, "configuration"))
    for setup in graph.config.setups().values():
        check_methods(setup)
    only = graph.config.only.methods
    solutions = [
        _solve(graph, case, method)
        for case in list_cases(graph, rescan=rescan)
        for method in case.setup.methods
        if only is None or method in only
    ]
    if not solutions:
        chosen = graph.config.only.model_dump(exclude_none=True)
        raise CrowError(f"nothing in the configuration matches only: {chosen}")
    plan_scores(graph, solutions)
    plan_publication(graph, solutions)
    report_missing(graph)
    return graph


def _solve(graph: Graph, case: Case, method: str) -> Solution:
    key = (
        plan_crow(graph, case) if method == "crow" else plan_method(graph, case, method)
    )
    return Solution(case, method, key)
