"""Jobs that bring a benchmark's images onto the disk."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from crowlib.plan.graph import Graph

if TYPE_CHECKING:
    from crowlib.plan.datasets import Dataset

EMOJI_FOLDER = "results/images/emoji"


def default_root(graph: Graph, dataset: Dataset) -> Path:
    if dataset.benchmark_name == "emoji":
        return Path(EMOJI_FOLDER)
    return graph.config.data_dir / str(dataset.benchmark_name)


def plan_images(graph: Graph, dataset: Dataset, domain: str) -> tuple[str | None, bool]:
    """The output that a domain's manifest waits for, and whether images are to come."""
    if dataset.benchmark_name == "emoji" and not dataset.given_root:
        graph.add("data:render_emoji", "emoji")
        return EMOJI_FOLDER, not Path(EMOJI_FOLDER).is_dir()
    return None, False


def check_counts(
    graph: Graph, dataset: Dataset, domain: str, sizes: Counter[str]
) -> None:
    """Warn if a benchmark's domain is not the published one."""
    if dataset.benchmark and len(sizes) != len(dataset.benchmark.classes):
        graph.warn(
            f"{dataset.name}/{domain} has {len(sizes)} classes; "
            f"{len(dataset.benchmark.classes)} were expected"
        )
