"""The jobs that make the paper's tables and figures."""

from collections import defaultdict
from collections.abc import Sequence

from crowlib.data.benchmarks import BENCHMARKS
from crowlib.evaluation.runs import DatasetFacts, Run, describe
from crowlib.experiment.config import DEFAULT_VARIANT
from crowlib.experiment.plan import problems
from crowlib.experiment.plan.cases import Case
from crowlib.experiment.plan.crow import MATCH_KEYS
from crowlib.experiment.plan.graph import Graph
from crowlib.experiment.plan.scores import Solution
from crowlib.methods.registry import method_traits


def plan_publication(graph: Graph, solutions: Sequence[Solution]) -> None:
    """Any solution's figures can be asked for; ``all`` has one for each data set."""
    by_dataset = defaultdict(list)
    for solution in solutions:
        by_dataset[solution.case.dataset.name].append(solution)
    runs = _runs(solutions)
    inputs = {"pairs": "results/pairs.csv"}
    settings = {
        "runs": runs,
        "datasets": [_facts([s.case for s in group]) for group in by_dataset.values()],
    }
    graph.add("publication:paper_tables", "", inputs=inputs, settings=settings)
    graph.target("all", "results/tables")
    if any(run.threshold_factor not in (None, 1) for run in runs):
        graph.add("publication:plot_thresholds", "", inputs=inputs, settings=settings)
        graph.target("all", "results/figures/thresholds.png")
    for group in by_dataset.values():
        figures = [_plan_figures(graph, s) for s in sorted(group, key=_preference)]
        for path in next(filter(None, figures), []):
            graph.target("all", path)


def _runs(solutions: Sequence[Solution]) -> list[Run]:
    cases = {(s.method, s.case.variant): s.case for s in solutions}
    return [
        Run(
            method,
            variant,
            describe(case.setup.model_dump(mode="json"), method),
            describe(case.setups[DEFAULT_VARIANT].model_dump(mode="json"), method),
        )
        for (method, variant), case in cases.items()
    ]


def _facts(cases: Sequence[Case]) -> DatasetFacts:
    dataset = cases[0].dataset
    name = dataset.benchmark_name or dataset.name
    own_order = name in BENCHMARKS and dataset.order != list(BENCHMARKS[name].classes)
    shares = {case.split.name: round(_seen_share(case) * 10) * 10 for case in cases}
    return DatasetFacts(dataset.name, name, dataset.pairs, shares, own_order)


def _seen_share(case: Case) -> float:
    return len(case.split.shared) / (len(case.split.shared) + len(case.split.unseen))


def _preference(solution: Solution) -> tuple[bool, bool, float]:
    """As in the paper: CROW, with about half of the classes seen."""
    case = solution.case
    evenness = abs(_seen_share(case) - 0.5)
    return case.variant != DEFAULT_VARIANT, solution.method != "crow", evenness


def _plan_figures(graph: Graph, solution: Solution) -> list[str]:
    case, paths = solution.case, []
    title = f"{case.dataset.name} ({case.split.name}), {case.source} → {case.target}"
    if solution.method == "crow":
        key = f"{case.key}/{case.tag(*MATCH_KEYS)}"
        inputs = {"matching": f"results/matching/{key}.h5"}
        graph.add(
            "publication:plot_matching", key, inputs=inputs, settings={"title": title}
        )
        paths.append(f"results/figures/matching/{key}.png")
    if case.backbone and method_traits(solution.method).names_classes:
        inputs = {"predictions": solution.predictions}
        for side, domain in ("source", case.source), ("target", case.target):
            inputs[side] = problems.features(graph, case, domain)
            inputs[f"{side}_manifest"] = case.dataset.survey(domain).manifest
        settings = {
            "title": f"{solution.method} on {title}",
            "protocol": case.split.protocol,
        }
        graph.add(
            "publication:plot_images", solution.key, inputs=inputs, settings=settings
        )
        paths += [
            f"results/figures/{k}/{solution.key}.jpg" for k in ("gallery", "failures")
        ]
    return paths
