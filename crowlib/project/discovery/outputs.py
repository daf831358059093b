"""Turn a method's findings into a model, the project's record of them, and its files."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from crowlib.artifacts.model import Model, Target, write_discovery
from crowlib.core.arrays import Ints
from crowlib.core.paths import shareable, shareable_from
from crowlib.data.csvfiles import write_csv
from crowlib.features.embedder import Embedder
from crowlib.methods.crow_plus.sample import sample_source
from crowlib.methods.model import build_model
from crowlib.project.report.findings import Findings
from crowlib.project.report.page import write_report
from crowlib.project.store import folder
from crowlib.project.store.locations import describe_folder
from crowlib.project.store.state import Discovery

log = logging.getLogger(__name__)


def model_of(found: Findings, embedder: Embedder | None) -> Model:
    """Build the model. Its classes get their names in `discovery_of`."""
    model = build_model(
        found.fit.classifier,
        found.fit.scorer,
        found.names,
        source=found.source.features,
        labels=found.source_labels,
        target=found.target.features,
        predicted=found.fit.labels,
        backbone=embedder.spec if embedder else None,
        precision=embedder.precision if embedder else "auto",
        scales=embedder.scales if embedder else None,
    )
    return replace(model, vocabulary=found.vocabulary)


def discovery_of(found: Findings, model: Model, numbers: Ints, out: Path) -> Discovery:
    """``numbers`` are the project's classes, whose names the findings have by now."""
    source, given = found.source, found.given[0]
    sound = np.delete(np.arange(len(found.source_labels)), list(found.fit.suspects))
    sample = sound[sample_source(found.source_labels[sound], np.random.default_rng(0))]
    return Discovery(
        replace(model, classes=found.names),
        numbers,
        source.features[sample],
        numbers[found.source_labels[sample]],
        source=describe_folder(given.resolve(), out) if given else [],
        example_folder=describe_folder(source.files.root, out),
        example_files=[] if found.from_names else source.files.take(sample).paths,
        doubts=[doubt.explain(found.names) for doubt in found.fit.doubts],
        suspects=[*map(list, found.suspects)],
        lacks_nouns=found.lacks_nouns,
    )


def write_results(
    found: Findings, model: Model, stage: Path, out: Path, cache: Path
) -> None:
    """Stage the other results. The report and the model hold no absolute path."""
    fit, files = found.fit, found.target.files
    log.info("Writing the report...")
    write_csv(stage / folder.SKIPPED, ("path", "reason"), found.skipped.items())
    write_report(stage / folder.REPORT, found, out, cache / "thumbnails")
    if (backbone := model.backbone) and backbone.weights:
        weights = shareable_from(out, Path(backbone.weights))
        model = replace(model, backbone=replace(backbone, weights=weights))
    paths = [*map(shareable, files.paths)]
    target = Target(shareable_from(out, files.root), paths, fit.labels)
    source, given_target = found.given
    origin = {
        "command": "crow discover",
        "source": source and source.name,
        "target": given_target and given_target.name,
        "method": found.method,
        "backbone": found.backbone,
        "n_classes": fit.n_classes,
        "estimated": fit.estimate is not None,
        "seed": found.seed,
    }
    write_discovery(stage / folder.MODEL, model, target, fit.arrays, origin)
