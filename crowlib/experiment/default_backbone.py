"""Refuse the default backbone to a configuration that seems to mean another."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from crowlib.core.errors import CrowError, listing
from crowlib.data.csvfiles import read_own_csv
from crowlib.experiment.cases import Case
from crowlib.experiment.config import DEFAULT_BACKBONE
from crowlib.experiment.datasets import slug
from crowlib.experiment.plan import Plan


def require_named_backbone(plan: Plan) -> None:
    """Check a plan whose configuration has no ``backbone`` of its own at the top.

    The default may take neither the weights or the name of an unknown model, nor the place
    of another backbone's results.
    """
    if plan.config.backbone != DEFAULT_BACKBONE:  # config.yaml itself was edited.
        return
    if sign := next(_signs_of_another(plan), None):
        raise CrowError(
            f"the configuration names no backbone, but {sign}. Say which you mean, "
            "with backbone: NAME in its file or with --config backbone=NAME. The "
            f"default is {DEFAULT_BACKBONE}, and before crow 0.2 it was dinov2-small"
        )


def _signs_of_another(plan: Plan) -> Iterator[str]:
    for variant in plan.config.variants:
        changes = variant.model_extra or {}
        if changes.get("backbone") == DEFAULT_BACKBONE and "weights" not in changes:
            yield f"its variant {variant.name!r} changes it to {DEFAULT_BACKBONE}"
    named = {
        v.name for v in plan.config.all_variants if "backbone" in (v.model_extra or {})
    }
    cases = {
        (case.dataset.name, case.variant): case
        for case in (trial.case for trial in plan.trials)
        if case.backbone and case.variant not in named
    }
    planned = {slug(trial.case.backbone_name) for trial in plan.trials}
    for case in cases.values():
        yield from _signs_in(case, Path(plan.config.folder, "tables.csv"), planned)


def _signs_in(case: Case, table: Path, planned: set[str]) -> Iterator[str]:
    dataset = case.dataset.name
    for key in ("weights", "backbone_name"):
        if getattr(case.setup, key):
            yield f"it sets {key}"
    if others := _tabled_backbones(table, case) - {DEFAULT_BACKBONE}:
        yield f"the results for {dataset} in {table} are from {listing(sorted(others))}"
    encoded = {
        folder.name
        for folder in Path("results/features").glob("*/")
        if any((folder / dataset).glob("*.h5"))
    }
    if DEFAULT_BACKBONE not in encoded and (others := encoded - planned):
        where = f"{dataset} in results/features"
        yield f"the features of {where} are from {listing(sorted(others))}"


def _tabled_backbones(table: Path, case: Case) -> set[str]:
    """Name the backbones of the rows that this case's results would replace."""
    with suppress(CrowError, OSError, KeyError):  # A lost table is made again.
        return {
            row["backbone"]
            for row in read_own_csv(table)
            if (row["dataset"], row["variant"]) == (case.dataset.name, case.variant)
        }
    return set()
