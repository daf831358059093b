"""Jobs that bring a benchmark's images onto the disk."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from crowlib.core.errors import CrowError, listing
from crowlib.data import downloads
from crowlib.data.benchmarks import Archive
from crowlib.experiment.plan.graph import Graph

if TYPE_CHECKING:
    from crowlib.experiment.plan.datasets import Dataset

EMOJI_FOLDER = "results/images/emoji"


def image_root(graph: Graph, dataset: Dataset) -> Path:
    """The folder that holds a data set's domains, or will."""
    if dataset.benchmark_name == "emoji" and not dataset.given_root:
        return Path(EMOJI_FOLDER)
    root = dataset.given_root or _default_root(graph, dataset)
    archives = dataset.benchmark.archives if dataset.benchmark else ()
    return downloads.image_root(root, archives[0]) if archives else root


def plan_images(graph: Graph, dataset: Dataset, domain: str) -> tuple[str | None, bool]:
    """The output that a domain's manifest waits for, and whether images are to come.

    Nothing is ever put in a root that the user gave.
    """
    if dataset.given_root or not dataset.benchmark:
        return None, False
    if dataset.benchmark_name == "emoji":
        graph.add("data:render_emoji", "emoji")
        return EMOJI_FOLDER, not Path(EMOJI_FOLDER).is_dir()
    if not (archive := dataset.benchmark.archive_of(domain)):
        return None, False
    root = _default_root(graph, dataset)
    key = f"{root.name}/{domain}"
    receipt = Path(f"results/downloads/{key}.txt")
    pending = not downloads.has_domain(dataset.root, domain)
    if not (pending or receipt.exists()):
        return None, False
    # A new serial number reruns the job if the images have gone since its receipt.
    serial = int(receipt.read_text() or 0) + pending if receipt.exists() else 1
    graph.add(
        "downloads:download",
        key,
        settings={"serial": serial},
        hints={"archive": archive, "root": root, "domain": domain},
    )
    if pending:
        graph.target("downloads", str(receipt))
        if downloads.needs_hand(archive.file, root):
            graph.target("by_hand", str(root / archive.file.name))
    return str(receipt), pending


def report_missing(graph: Graph) -> None:
    """Say, before anything starts, what has to be fetched and how much disk it takes."""
    missing: dict[Path, Archive] = {
        job.hints["root"] / job.hints["archive"].file.name: job.hints["archive"]
        for (rule, key), job in graph.jobs.items()
        if rule == "download"
        and f"results/downloads/{key}.txt" in graph.targets.get("downloads", {})
    }
    if not missing:
        return
    for path, archive in missing.items():
        if downloads.needs_hand(archive.file, path.parent):
            remedy = downloads.ask_for(path)
        else:
            remedy = (
                f"{path.name} will be {'unpacked' if path.exists() else 'downloaded'}"
            )
        graph.warn(
            f"{path.parent} lacks images of {listing(archive.domains)} (about "
            f"{archive.gigabytes:g} GB); {remedy}"
        )
    size = sum(archive.gigabytes for archive in missing.values())
    folder = graph.config.data_dir.absolute()
    disk = next(place for place in (folder, *folder.parents) if place.exists())
    graph.warn(
        f"the missing images need about {size:.1f} GB in {folder}, and up to "
        f"{2 * size:.1f} GB while they are unpacked; "
        f"{shutil.disk_usage(disk).free / 1e9:.1f} GB is free"
    )


def require_archives(absent: Sequence[str]) -> None:
    """Stop a run at its start if it would later fail for want of a manual download."""
    if absent:
        raise CrowError("\n".join(downloads.ask_for(Path(path)) for path in absent))


def check_counts(
    graph: Graph, dataset: Dataset, domain: str, sizes: Counter[str]
) -> None:
    """Warn if a benchmark's domain is not the published one."""
    if not (known := dataset.benchmark):
        return
    where = f"{dataset.name}/{domain}"
    if len(sizes) != len(known.classes):
        graph.warn(
            f"{where} has {len(sizes)} classes; {len(known.classes)} were expected"
        )
    strangers = sorted(set(sizes) - set(known.classes))
    if strangers and not dataset.entry.class_order:
        graph.warn(f"{where} has classes that no split names: {listing(strangers)}")
    if sizes.total() != (expected := known.n_images.get(domain, sizes.total())):
        archive, advice = known.archive_of(domain), ""
        if archive and archive.lists and sizes.total() > expected:
            names = " and ".join(file.name for file in archive.lists)
            advice = f". To leave out the duplicates, join {names} as {domain}.txt"
        graph.warn(
            f"{where} has {sizes.total():,} images; {expected:,} were expected{advice}"
        )


def _default_root(graph: Graph, dataset: Dataset) -> Path:
    folder = dataset.benchmark and dataset.benchmark.folder
    return graph.config.data_dir / (folder or str(dataset.benchmark_name))
