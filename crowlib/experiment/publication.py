"""What the paper's tables and figures need to know of a plan, and which are wanted."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from typing import Any

from crowlib.data.benchmarks import BENCHMARKS
from crowlib.evaluation.runs import DatasetFacts, Run, describe
from crowlib.experiment.cases import Case
from crowlib.experiment.config import DEFAULT_VARIANT
from crowlib.experiment.datasets import slug
from crowlib.experiment.plan import CASE, Plan, Trial
from crowlib.experiment.sweeps import sweep_points
from crowlib.methods.registry import METHODS, method_class, method_traits


def list_runs(plan: Plan) -> list[Run]:
    """Describe each method under each variant that runs it."""
    setups = {
        name: setup.model_dump(mode="json") for name, setup in plan.setups.items()
    }

    def settings(variant: str, method: str) -> dict[str, Any]:
        by_dataset = {
            name: plan.config.dataset_options(name, variant, method)
            for name in plan.datasets
        }
        return describe(setups[variant], method, by_dataset)

    def run(method: str, variant: str, backbone: str) -> Run:
        own, default = settings(variant, method), settings(DEFAULT_VARIANT, method)
        if backbone and own["backbone"] == default["backbone"]:
            own["backbone"] = default["backbone"] = backbone
        helped = not method_traits(method).names_classes
        return Run(method, variant, own, default, backbone, helped)

    several = any(len(entry.feature_sets) > 1 for entry in plan.config.datasets)
    keys = (
        (t.method, t.case.variant, t.case.backbone_name if several else "")
        for t in plan.trials
    )
    return [run(*key) for key in dict.fromkeys(keys)]


def sweeps(plan: Plan) -> dict[str, dict[str, Any]]:
    """By figure, give a swept key and the ``points`` that `plots.sweep_curves` takes."""
    ran = dict.fromkeys(
        (t.case.dataset.name, t.method, t.case.variant) for t in plan.trials
    )
    found: dict[str, dict[str, Any]] = {}
    for point in sweep_points(plan.config.sweep, plan.config.methods):
        key = ".".join(point.key)
        for dataset, method, variant in ran:
            if variant == point.variant["name"] and key != "methods":
                sweep = found.setdefault(slug(key), {"key": key, "points": []})
                for name in DEFAULT_VARIANT, variant:
                    value = _value(plan, point.key, dataset, name)
                    sweep["points"].append([dataset, method, name, value])
    return found


def _value(plan: Plan, key: Sequence[str], dataset: str, variant: str) -> Any:
    """Look a key up as a variant sets it, which may be by a method's own default."""
    values: Any = plan.setups[variant].model_dump(mode="json")
    if key[0] == "options":
        options = plan.options(variant, key[1], plan.datasets[dataset])
        full = method_class(key[1]).Options(**options).model_dump(mode="json")
        values["options"] = {key[1]: full}
    return reduce(lambda tree, part: (tree or {}).get(part), key, values)


def resolved_config(plan: Plan) -> dict[str, Any]:
    """Give every key that can change a result, in a form that can be run again."""
    unused: Any = {"device": True, "slurm": True, "extract": {"batch_size"}}
    return plan.config.model_dump(mode="json", exclude=unused)


def describe_datasets(plan: Plan) -> list[DatasetFacts]:
    return [_facts([trial.case for trial in trials]) for trials in _by_dataset(plan)]


def figure_files(plan: Plan) -> list[str]:
    """List one trial's figures for each data set. Any other's can be asked for by path."""
    paths = [f"sweeps/{name}.png" for name in sweeps(plan)]
    if any(run.threshold_factor not in (None, 1) for run in list_runs(plan)):
        paths.append("thresholds.png")
    for trials in _by_dataset(plan):
        figures = (_figures(plan, trial) for trial in sorted(trials, key=_preference))
        paths += next(filter(None, figures), [])
        if loss_trials(plan, name := trials[0].case.dataset.name):
            paths.append(f"losses/{name}.png")
    return [f"{plan.config.folder}/figures/{path}" for path in paths]


def loss_trials(plan: Plan, dataset: str) -> list[Trial]:
    """List the trials that may have trained, on one pair and split of a data set."""

    def may_train(trial: Trial) -> bool:
        if trial.method in ("crow", "simple", "gcd"):
            return trial.case.setup.finetune.train != "none"
        trains = "finetune" in method_traits(trial.method).uses
        return trains or trial.method not in METHODS

    def place(trial: Trial) -> tuple[str, ...]:
        return trial.case.split.name, trial.case.source, trial.case.target

    found = [t for t in plan.trials if t.case.dataset.name == dataset and may_train(t)]
    shown = found and place(min(found, key=_preference))
    by_file = {t.key: t for t in reversed(found) if place(t) == shown}
    return [trial for trial in found if by_file.get(trial.key) is trial]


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
    return DatasetFacts(dataset.name, name, dataset.all_pairs, shares, own_order)


def _seen_share(case: Case) -> float:
    return len(case.split.shared) / len(case.split.target_classes)


def _preference(trial: Trial) -> tuple[bool, bool, float]:
    """Put first what the paper shows: CROW, with about half of the classes seen."""
    evenness = abs(_seen_share(trial.case) - 0.5)
    return trial.case.variant != DEFAULT_VARIANT, trial.method != "crow", evenness


def _figures(plan: Plan, trial: Trial) -> list[str]:
    case, paths = trial.case, []
    if trial.method == "crow":
        variant = plan.tag(case.variant, "match")
        key = f"{CASE.format_map(case.wildcards)}/{variant}"
        paths.append(f"matching/{key}.png")
    if case.dataset.has_images and method_traits(trial.method).names_classes:
        paths += [f"{kind}/{trial.key}.jpg" for kind in ("gallery", "failures")]
    return paths
