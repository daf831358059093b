"""The jobs that encode a domain's images."""

from collections.abc import Callable
from math import ceil
from pathlib import Path
from typing import Any

from crowlib.core.devices import count_gpus
from crowlib.experiment.jobs.extraction import cache_folder
from crowlib.experiment.plan.cases import Case
from crowlib.experiment.plan.datasets import slug
from crowlib.experiment.plan.graph import Graph
from crowlib.features.backbones.registry import BackboneSpec
from crowlib.features.recipe import ENCODING_VERSION, token_bytes
from crowlib.features.token_cache import require_room

MAX_THREADS = 16
# Operations per second on slow hardware, from which a job's time limit is set.
SLOW_FLOPS = {"auto": 2e11, "cpu": 2e11, "cuda": 5e12}


def plan_features(
    graph: Graph, case: Case, domain: str, view: str | None = None
) -> str:
    """Add the jobs for a domain's features, or a view's, and return the file."""
    key = _key(case, domain, view)
    inputs = _inputs(graph, case, domain, rows_known=view is not None)
    settings = _settings(graph, case, view)
    n_images = case.dataset.count_images(domain)
    n_shards = max(ceil(n_images / graph.config.extract.shard_size), 1)
    needs = _needs(graph, case, n_images / n_shards)
    shards = [f"{key}/{i + 1}-of-{n_shards}" for i in range(n_shards) if n_shards > 1]
    for index, shard in enumerate(shards):
        own = settings | {"part": (index, n_shards)}
        graph.add(
            "extraction:extract_shard", shard, inputs=inputs, settings=own, **needs
        )
    call = "extraction:extract_view" if view else "extraction:extract"
    if shards:
        parts = {"shards": [f"results/shards/{shard}.h5" for shard in shards]}
        graph.add(call, key, inputs=inputs | parts, settings=settings)
    else:
        graph.add(call, key, inputs=inputs, settings=settings, **needs)
    return f"results/{'views' if view else 'features'}/{key}.h5"


def plan_tokens(graph: Graph, case: Case, domain: str, view: str | None = None) -> str:
    """Add the job for a domain's prefix tokens, or a view's, and return the file.

    The budget is the whole run's. It goes to domains in the order they are planned.
    """
    assert case.backbone
    key = _key(case, domain, view)
    n_images = case.dataset.count_images(domain)
    size = n_images * token_bytes(case.backbone)
    taken = sum(
        job.hints["reserved"]
        for (rule, other), job in graph.jobs.items()
        if rule == "cache_tokens" and other != key
    )
    fits = taken + size <= graph.config.extract.token_budget_gb * 1e9
    graph.add(
        "extraction:cache_tokens",
        key,
        inputs=_inputs(graph, case, domain, rows_known=True),
        settings=_settings(graph, case, view) | {"cache": fits},
        **_needs(graph, case, n_images * fits, reserved=size * fits),
    )
    return _token_file(key)


def require_token_room(graph: Graph) -> None:
    """Refuse a run whose token caches will not fit, before it encodes anything."""
    needed = 0
    for (rule, key), job in graph.jobs.items():
        if rule == "cache_tokens":
            held = cache_folder(Path(_token_file(key))).rglob("*.h5")
            needed += job.hints["reserved"] - sum(file.stat().st_size for file in held)
    require_room(needed, Path("results") if Path("results").exists() else Path())


def encoding_threads(cores: int | None) -> Callable[[Any, Any], int]:
    """A rule's threads: a share of the cores for each GPU, or one to join shards.

    ``cores`` is None without ``--cores``, as for ``--report`` or on a cluster.
    """
    share = MAX_THREADS
    if cores is not None:
        share = min(max(cores // max(count_gpus(), 1), 1), MAX_THREADS)
    return lambda wildcards, input: 1 if input.get("shards") else share


def backbone_mb(backbone: BackboneSpec | None) -> float:
    """A generous guess at the memory for loading a backbone: two float32 copies."""
    return 0 if backbone is None else 8 * _rough_size(backbone)[0] / 2**20


def _rough_size(backbone: BackboneSpec) -> tuple[float, float]:
    """Parameters, and operations per image. An unknown model counts as a ViT-L."""
    n_tokens, width, *image = backbone.token_shape or (257, 1024)
    if image:
        return 26e6, 8e9  # ResNet-50
    n_parameters = 12 * width**2 * min(width / 32, 40)
    return n_parameters, 2 * n_parameters * n_tokens


def _needs(graph: Graph, case: Case, n_images: float, **hints: Any) -> dict[str, Any]:
    """The arguments of `Graph.add` for a job that runs the backbone."""
    assert case.backbone
    seconds = 0.02 + _rough_size(case.backbone)[1] / SLOW_FLOPS[graph.config.device]
    return {
        "hints": {"batch_size": graph.config.extract.batch_size, **hints},
        "on_gpu": True,
        "extra_mb": backbone_mb(case.backbone),
        "extra_minutes": n_images * seconds / 60,
    }


def _key(case: Case, domain: str, view: str | None) -> str:
    return "/".join(filter(None, [case.dataset_key, domain, view]))


def _token_file(key: str) -> str:
    return f"results/tokens/{key}.h5"


def _settings(graph: Graph, case: Case, view: str | None) -> dict[str, Any]:
    return {
        "backbone": case.backbone,
        "precision": graph.config.extract.precision,
        "view": view,
        "version": ENCODING_VERSION,
    }


def _inputs(
    graph: Graph, case: Case, domain: str, *, rows_known: bool
) -> dict[str, Any]:
    """With ``rows_known``, the job follows the rows of the domain's clean features."""
    assert case.backbone
    return {
        "manifest": case.dataset.survey(domain).manifest,
        "weights": _plan_weights(graph, case.backbone),
        "clean": plan_features(graph, case, domain) if rows_known else None,
    }


def _plan_weights(graph: Graph, backbone: BackboneSpec) -> str | None:
    if backbone.weights:
        return None
    key = slug(backbone.name)
    graph.add("extraction:fetch_weights", key, settings={"backbone": backbone})
    return f"results/weights/{key}.txt"
