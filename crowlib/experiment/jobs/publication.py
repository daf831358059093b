"""Jobs that make the paper's tables and figures. Only the figures import matplotlib."""

import platform
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np

from crowlib import __version__
from crowlib.artifacts.features import read_paths
from crowlib.artifacts.manifests import read_files
from crowlib.artifacts.stages import read_stage
from crowlib.data.csvfiles import read_own_csv
from crowlib.evaluation.formats import write_tables
from crowlib.evaluation.layouts import lay_out
from crowlib.evaluation.published import compare
from crowlib.evaluation.results import Results
from crowlib.evaluation.runs import DatasetFacts, Run
from crowlib.evaluation.scores import parse_figures
from crowlib.evaluation.table import Line, Table
from crowlib.experiment.jobs.loading import row_labels
from crowlib.methods.crow.matching import Matches

PACKAGES = (
    *("snakemake", "numpy", "scipy", "scikit-learn", "igraph", "pillow", "torch"),
    *("torchvision", "transformers", "open-clip-torch", "timm", "cuml-cu13"),
)


def paper_tables(
    output: Path, pairs: Path, runs: list[Run], datasets: list[DatasetFacts]
) -> None:
    results = Results(map(parse_figures, read_own_csv(pairs)), runs, datasets)
    versions = Table(
        "versions",
        "The software that was installed when these tables were made.",
        ["Package", "Version"],
        lines=[Line(entry, []) for entry in _versions()],
    )
    write_tables(output, [*lay_out(results), *compare(results), versions])


def plot_thresholds(
    output: Path, pairs: Path, runs: list[Run], datasets: list[DatasetFacts]
) -> None:
    from crowlib.evaluation import plots

    results = Results(map(parse_figures, read_own_csv(pairs)), runs, datasets)
    plots.plot_thresholds(output, results)


def plot_matching(output: Path, matching: Path, title: str) -> None:
    from crowlib.evaluation import plots

    saved = read_stage(matching, "matching")
    seed, found = next(iter(saved.seeds.items()))
    title = f"{title}, seed {seed}"
    plots.plot_matching(
        output, Matches.from_arrays(found), saved.shared["classes"], title
    )


def plot_images(
    gallery: Path,
    failures: Path,
    predictions: Path,
    source: Path,
    source_manifest: Path,
    target: Path,
    target_manifest: Path,
    protocol: str,
    title: str,
) -> None:
    from crowlib.evaluation import galleries

    saved = read_stage(predictions, "predictions")
    seed, found = next(iter(saved.seeds.items()))
    rows, files = saved.shared["rows"], _files(target, target_manifest)
    outcome = galleries.Outcome(
        [files[row] for row in rows],
        np.array(row_labels(target, target_manifest))[rows],
        found["labels"],
        found["confidence"],
        saved.shared["classes"],
        protocol,
    )
    labels = row_labels(source, source_manifest)
    examples = dict(zip(labels, _files(source, source_manifest), strict=True))
    title = f"{title}, seed {seed}"
    key = "Each class's most confident images, over their true classes. Frames mark errors."
    galleries.plot_strips(
        gallery, galleries.gallery_strips(outcome, examples), title, key
    )
    key = "The worst classes' most confident errors, over the labels they were given."
    galleries.plot_strips(failures, galleries.failure_strips(outcome), title, key)


def _files(features: Path, manifest: Path) -> list[Path]:
    root = read_files(manifest).root
    return [root / path for path in read_paths(features)]


def _versions() -> Iterator[tuple[str, str]]:
    yield "crowlib", __version__
    yield "python", platform.python_version()
    for name in PACKAGES:
        with suppress(PackageNotFoundError):
            yield name, version(name)
