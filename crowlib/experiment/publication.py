"""What the paper's tables and figures need to know of a plan, and which are wanted."""

from collections import defaultdict
from collections.abc import Sequence

from crowlib.data.benchmarks import BENCHMARKS
from crowlib.evaluation.runs import DatasetFacts, Run, describe
from crowlib.experiment.cases import Case
from crowlib.experiment.config import DEFAULT_VARIANT
from crowlib.experiment.plan import CASE, DEPENDS_ON, Plan, Trial
from crowlib.methods.registry import method_traits


def list_runs(plan: Plan) -> list[Run]:
    """Describe each method under each variant that runs it."""
    setups = {
        name: setup.model_dump(mode="json") for name, setup in plan.setups.items()
    }
    return [
        Run(
            m,
            variant,
            describe(setups[variant], m),
            describe(setups[DEFAULT_VARIANT], m),
        )
        for m, variant in dict.fromkeys((t.method, t.case.variant) for t in plan.trials)
    ]


def describe_datasets(plan: Plan) -> list[DatasetFacts]:
    return [_facts([trial.case for trial in trials]) for trials in _by_dataset(plan)]


def figure_files(plan: Plan) -> list[str]:
    """List one trial's figures for each data set. Any other's can be asked for by path."""
    paths = []
    if any(run.threshold_factor not in (None, 1) for run in list_runs(plan)):
        paths.append("results/figures/thresholds.png")
    for trials in _by_dataset(plan):
        figures = (_figures(plan, trial) for trial in sorted(trials, key=_preference))
        paths += next(filter(None, figures), [])
    return paths


def figure_title(case: Case) -> str:
    return f"{case.dataset.name} ({case.split.name}), {case.source} → {case.target}"


def _by_dataset(plan: Plan) -> list[list[Trial]]:
    groups = defaultdict(list)
    for trial in plan.trials:
        groups[trial.case.dataset.name].append(trial)
    return list(groups.values())


def _facts(cases: Sequence[Case]) -> DatasetFacts:
    dataset = cases[0].dataset
    name = dataset.benchmark_name or dataset.name
    own_order = name in BENCHMARKS and dataset.order != list(BENCHMARKS[name].classes)
    shares = {case.split.name: round(_seen_share(case) * 10) * 10 for case in cases}
    return DatasetFacts(dataset.name, name, dataset.pairs, shares, own_order)


def _seen_share(case: Case) -> float:
    return len(case.split.shared) / len(case.split.target_classes)


def _preference(trial: Trial) -> tuple[bool, bool, float]:
    """Put first what the paper shows: CROW, with about half of the classes seen."""
    evenness = abs(_seen_share(trial.case) - 0.5)
    return trial.case.variant != DEFAULT_VARIANT, trial.method != "crow", evenness


def _figures(plan: Plan, trial: Trial) -> list[str]:
    case, paths = trial.case, []
    if trial.method == "crow":
        variant = plan.first_variant(case.setup, DEPENDS_ON["match"])
        key = f"{CASE.format_map(case.wildcards)}/{variant}"
        paths.append(f"results/figures/matching/{key}.png")
    if case.backbone and method_traits(trial.method).names_classes:
        paths += [
            f"results/figures/{k}/{trial.key}.jpg" for k in ("gallery", "failures")
        ]
    return paths
