"""One job for each method other than CROW."""

import hashlib
import inspect
from pathlib import Path
from typing import Any

from crowlib.core.errors import CrowError
from crowlib.experiment.config import Setup, validated
from crowlib.experiment.plan import problems
from crowlib.experiment.plan.cases import Case
from crowlib.experiment.plan.datasets import slug
from crowlib.experiment.plan.graph import Graph
from crowlib.methods.registry import METHODS, method_class, method_traits


def check_methods(setup: Setup) -> None:
    """Refuse unknown methods and options. Only a method with options is imported."""
    for name in setup.methods:
        method_traits(name)
    for name, options in setup.options.items():
        validated(method_class(name).Options, options, f"options of {name}")


def plan_method(graph: Graph, case: Case, name: str) -> str:
    """Add a method's job for a case, and return the key of its predictions."""
    setup, traits = case.setup, method_traits(name)
    arguments = problems.class_count(graph, case)
    arguments |= problems.source_side(graph, case) | problems.target_side(graph, case)
    for side, views in ("source", traits.source_views), ("target", traits.target_views):
        arguments |= problems.views(graph, case, side, views)
        if "finetune" in traits.uses:
            arguments |= problems.tokens(graph, case, side, views)
    arguments = arguments.with_settings(
        method=name,
        options=_options(case, name),
        settings={key: getattr(setup, key) for key in traits.uses},
        n_novel=len(case.unseen) if setup.class_count == "given" else None,
        seeds=sorted(graph.config.seeds),
    )
    if traits.needs_names:
        if case.backbone is None or not case.backbone.has_text:
            raise CrowError(
                f"method {name!r} needs a backbone with a text encoder, such as "
                f"clip-vit-b16; {case.backbone_name!r} has none"
            )
        arguments = arguments.with_settings(unseen_names=case.unseen)
    if name not in METHODS:  # Editing one's own method reruns it.
        code = Path(inspect.getfile(method_class(name))).read_bytes()
        arguments = arguments.with_settings(code=hashlib.sha256(code).hexdigest())
    tag = case.tag(*traits.uses, "class_count", "options", "thresholds")
    key = f"{slug(name)}/{case.key}/{tag}"
    needs: dict[str, Any] = {
        "on_gpu": traits.needs_names,
        "threads": problems.clustering_threads(case),
    }
    if "finetune" in traits.uses:
        needs |= problems.training_needs(graph, case, on_gpu=True)
    graph.add("methods:run_method", key, **vars(arguments), **needs)
    return key


def method_notes(case: Case, name: str) -> list[str]:
    """The caveats that are known before a method runs."""
    notes = [method_traits(name).note]
    if _tuned_scale(case, name) is not None:
        notes.append("threshold tuned on target labels")
    return [note for note in notes if note]


def _options(case: Case, name: str) -> dict[str, Any]:
    options = dict(case.setup.options.get(name, {}))
    if (scale := _tuned_scale(case, name)) is not None:
        options["threshold_scale"] = scale * float(options.get("threshold_scale", 1))
    return options


def _tuned_scale(case: Case, name: str) -> float | None:
    if case.setup.thresholds != "tuned":
        return None
    benchmark = case.dataset.benchmark_name or case.dataset.name
    return method_traits(name).tuned.get(benchmark)
