"""The jobs and arguments that pose a case to any method."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from crowlib.core.errors import CrowError
from crowlib.experiment.plan.cases import Case
from crowlib.experiment.plan.extraction import backbone_mb, plan_features, plan_tokens
from crowlib.experiment.plan.graph import Graph

# Generous guesses for block training, to size a cluster's requests.
BLOCK_TRAINING_MB = 6000
BLOCK_STEP_SECONDS = {"cuda": 1, "cpu": 10}
BLOCK_THREADS = 8
# On fewer rows, threads mostly wait for each other, and far longer on a busy machine.
ROWS_PER_THREAD = 10_000
MAX_CLUSTERING_THREADS = 4


@dataclass(frozen=True)
class Arguments:
    """Part of a job's inputs and settings; ``|`` joins two parts."""

    inputs: dict[str, Any]
    settings: dict[str, Any]

    def __or__(self, other: "Arguments") -> "Arguments":
        return Arguments(self.inputs | other.inputs, self.settings | other.settings)

    def with_settings(self, **settings: Any) -> "Arguments":
        return self | Arguments({}, settings)

    def with_inputs(self, **inputs: Any) -> "Arguments":
        return self | Arguments(inputs, {})


def features(graph: Graph, case: Case, domain: str) -> str:
    """A domain's feature file, imported or extracted."""
    key = f"{case.dataset_key}/{domain}"
    if npz := case.dataset.npz(domain):
        manifest = case.dataset.survey(domain).manifest
        graph.add(
            "data:import_features",
            key,
            inputs={"manifest": manifest, "npz": str(npz)},
        )
    else:
        plan_features(graph, case, domain)
    return graph.target("features", f"results/features/{key}.h5")


def source_side(graph: Graph, case: Case) -> Arguments:
    inputs = {
        "source": features(graph, case, case.source),
        "source_manifest": case.dataset.survey(case.source).manifest,
    }
    return Arguments(inputs, {"seen": case.seen})


def target_side(graph: Graph, case: Case) -> Arguments:
    """The target's features and, if the split drops classes, the rows that remain."""
    inputs = {"target": features(graph, case, case.target)}
    if (rows := rows_key(case)) != "all":
        key = f"{case.dataset_key}/{case.target}/{rows}"
        manifest = case.dataset.survey(case.target).manifest
        graph.add(
            "data:select_rows",
            key,
            inputs={"features": inputs["target"], "manifest": manifest},
            settings={"classes": sorted(case.target_classes)},
        )
        inputs["target_rows"] = f"results/selections/{key}.h5"
    return Arguments(inputs, {})


def rows_key(case: Case) -> str:
    kept = sorted(case.target_classes)
    if len(kept) == len(case.dataset.classes_in(case.target)):
        return "all"
    return f"subset-{hashlib.sha256(ascii(kept).encode()).hexdigest()[:8]}"


def class_count(graph: Graph, case: Case) -> Arguments:
    """The target's class count as a setting, or a file with an estimate per seed."""
    rule = case.setup.class_count
    if isinstance(rule, int):
        return Arguments({}, {"n_classes": rule})
    if rule == "given":
        return Arguments({}, {"n_classes": len(case.target_classes)})
    key = f"{case.key}/{rule}"
    sides = source_side(graph, case) | target_side(graph, case)
    arguments = sides.with_settings(rule=rule, seeds=sorted(graph.config.seeds))
    threads = clustering_threads(case)
    graph.add("crow:count_classes", key, **vars(arguments), threads=threads)
    return Arguments({"counts": f"results/counts/{key}.h5"}, {})


def views(graph: Graph, case: Case, side: str, names: Sequence[str]) -> Arguments:
    """Augmented features of the ``source`` or ``target``, where there are images."""
    if case.backbone is None or not names:
        return Arguments({}, {})
    files = [plan_features(graph, case, getattr(case, side), view) for view in names]
    return Arguments({f"{side}_views": files}, {f"{side}_view_names": names})


def tokens(graph: Graph, case: Case, side: str, names: Sequence[str] = ()) -> Arguments:
    """For ``blocks``, the token files of one side: the clean one, then each view's."""
    if case.setup.finetune.train != "blocks":
        return Arguments({}, {})
    if case.backbone is None or not case.backbone.has_tail:
        raise CrowError(
            "finetune.train 'blocks' needs images and a backbone with a trainable "
            f"tail, but data set {case.dataset.name!r} uses {case.backbone_name!r} "
            "features; choose 'head' or 'none'"
        )
    domain = getattr(case, side)
    files = [plan_tokens(graph, case, domain, view) for view in (None, *names)]
    return Arguments({f"{side}_tokens": files}, {})


def clustering_threads(case: Case) -> int:
    """The threads for a job that clusters the target."""
    n_rows = case.dataset.count_images(case.target)
    return min(1 + n_rows // ROWS_PER_THREAD, MAX_CLUSTERING_THREADS)


def training_needs(graph: Graph, case: Case, *, on_gpu: bool) -> dict[str, Any]:
    """The arguments of `Graph.add` for a job that honours ``finetune.train``.

    ``on_gpu`` says whether it can use a GPU short of ``blocks``.
    """
    if case.setup.finetune.train != "blocks":
        return {"on_gpu": on_gpu}
    steps = case.setup.finetune.steps * len(graph.config.seeds)
    seconds = BLOCK_STEP_SECONDS["cuda" if graph.config.device == "cuda" else "cpu"]
    return {
        "on_gpu": True,
        "threads": BLOCK_THREADS,
        "extra_mb": BLOCK_TRAINING_MB + backbone_mb(case.backbone),
        "extra_minutes": steps * seconds / 60,
    }
