"""Estimate what a configuration costs, before it runs."""

from collections.abc import Iterator, Mapping
from math import ceil

from crowlib.core.errors import listing
from crowlib.core.wording import counted
from crowlib.experiment.budget import token_files
from crowlib.experiment.cases import trains_blocks
from crowlib.experiment.plan import Plan, Trial
from crowlib.experiment.sizing import rough_size
from crowlib.features.recipe import token_bytes
from crowlib.methods.registry import method_traits

GPU_FLOPS = 1e14
# The trained tail's share of a backbone's weights, and a training step's work on an
# image's cached tokens, as a share of encoding the image.
TAIL_SHARE, STEP_SHARE = 1 / 12, 1 / 8
FEATURE_BYTES = 2 * 4 * 768  # In the store and in the feature file.
PREDICTION_BYTES = 16


def forecast(plan: Plan, shares: Mapping[str, int]) -> Iterator[str]:
    """Describe a run from nothing, given the token budget's shares."""
    jobs: set[tuple[object, ...]] = {("scores", path) for path in plan.scored}
    work, disk, left_out = 0.0, float(sum(shares.values())), {}
    n_seeds = len(plan.config.seeds)
    for trial in {trial.key: trial for trial in plan.trials}.values():
        case, blocks = trial.case, trains_blocks(trial.case.setup, trial.method)
        weights, operations = rough_size(case.backbone) if case.backbone else (0, 0)
        jobs.update(_stages(plan, trial))
        for domain, view, tokens in _encodings(trial):
            n_images = case.dataset.count_images(domain)
            if ("encode", tokens, 0) not in jobs:
                parts = ceil(n_images / plan.config.extract.shard_size)
                shards = parts if case.backbone and parts > 1 else 0
                jobs.update(("encode", tokens, part) for part in range(shards + 1))
                jobs.add(("manifest", case.dataset.name, domain))
                work += n_images * operations
                disk += n_images * FEATURE_BYTES
            if blocks and case.backbone:
                if ("tokens", tokens) not in jobs and shares[tokens]:
                    work += n_images * operations
                if not shares[tokens]:
                    name = "/".join(filter(None, [case.dataset.name, domain, view]))
                    left_out[tokens] = name, n_images * token_bytes(case.backbone)
                jobs.add(("tokens", tokens))
                finetune = case.setup.finetune
                images = n_seeds * finetune.steps * finetune.batch_size
                work += images * operations * (STEP_SHARE + (not shares[tokens]))
        disk += n_seeds * PREDICTION_BYTES * case.dataset.count_images(case.target)
        disk += n_seeds * 4 * weights * TAIL_SHARE * blocks
    yield (
        f"estimate: from nothing, this configuration's scores take about "
        f"{len(jobs) + 1:,} jobs, {work / GPU_FLOPS / 3600:,.1f} GPU hours at "
        f"{GPU_FLOPS / 1e12:.0f} TFLOP/s and {disk / 1e9:,.1f} GB of disk"
    )
    if left_out:
        names, sizes = zip(*left_out.values(), strict=True)
        yield (
            f"warning: extract.token_budget_gb leaves out {len(names)} of "
            f"{counted(len(shares), 'token cache')}, which would take an estimated "
            f"{sum(sizes) / 1e9:,.1f} GB more. Their tokens are recomputed at every "
            f"training step: {listing(names, 40)}"
        )


def _encodings(trial: Trial) -> Iterator[tuple[str, str, str]]:
    """Give the domain, the view and the token file of each set of rows that it reads."""
    case, traits = trial.case, method_traits(trial.method)
    sides = (case.source, traits.source_views), (case.target, traits.target_views)
    for domain, asked in sides:
        views = asked if case.backbone else ()
        files = token_files(
            case.wildcards["backbone"], case.dataset.name, domain, views
        )
        for view, file in zip(("", *views), files, strict=True):
            yield domain, view, file


def _stages(plan: Plan, trial: Trial) -> Iterator[tuple[object, ...]]:
    """Name a trial's jobs after extraction, so that trials that share one agree."""
    case, names = trial.case, trial.case.wildcards
    data, count = (names["backbone"], names["dataset"]), case.setup.class_count
    problem = *data, case.source, case.target, names["split"]
    yield "predict", trial.key
    if names["rows"] != "all":
        yield "select", *data, case.target, names["rows"]
    if estimated := count in ("estimate", "paper"):
        yield "count", *problem, count
    if trial.method == "crow":
        target = problem if estimated else (*data, case.target, names["rows"])
        source = *data, case.source, names["split"]
        yield "cluster", *target, count, plan.tag(case.variant, "cluster")
        yield "prototypes", *source, plan.tag(case.variant, "seen_prototypes")
        yield "match", *problem, plan.tag(case.variant, "match")
        yield "finetune", trial.key
