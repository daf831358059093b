"""From a labelled folder and an unlabelled one to predictions, a report and a model."""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crowlib.artifacts.model import Target, write_discovery
from crowlib.core.devices import resolve_device
from crowlib.core.names import novel_names
from crowlib.core.wording import counted
from crowlib.data.class_folders import ClassLevel
from crowlib.data.csvfiles import write_csv
from crowlib.data.files import ImageFiles, find_images, require_images, without_folders
from crowlib.features.embedder import Embedder
from crowlib.methods.fitting import check_class_count, fit_method
from crowlib.methods.model import build_model, label_images
from crowlib.methods.settings import Settings
from crowlib.project import output
from crowlib.project.findings import Findings
from crowlib.project.predictions import write_predictions
from crowlib.project.report.page import write_report
from crowlib.project.source import Source, read_source

COLUMNS = ("path", "label", "novel", "confidence", "novelty")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    method: str
    n_classes: int | None = None
    seed: int = 0
    class_level: ClassLevel | None = None


def discover(
    source: Path, target: Path, out: Path, embedder: Embedder, options: Options
) -> tuple[Findings, Path | None]:
    """Write the results; return them, and the folder that kept any edited ones."""
    labelled = read_source(source, (target, out), options.class_level)
    everything = find_images(target)
    files = require_images(without_folders(everything, (source, out)))
    check_class_count(options.n_classes, len(files), "--classes")
    resolve_device(embedder.device)
    with output.staging(out) as stage:
        found = _find(labelled, files, len(everything) - len(files), embedder, options)
        _write(found, stage, out, embedder)
        return found, output.publish(stage, out)


def _find(
    labelled: Source,
    files: ImageFiles,
    n_left_out: int,
    embedder: Embedder,
    options: Options,
) -> Findings:
    log.info(
        "Reading %s in %s, and %s to label...",
        counted(len(labelled.files), "image"),
        counted(len(set(labelled.labels)), "class"),
        counted(len(files), "image"),
    )
    source, target = embedder.embed(labelled.files), embedder.embed(files)
    check_class_count(options.n_classes, len(target.files), "--classes")
    label_of = dict(zip(labelled.files.paths, labelled.labels, strict=True))
    known = sorted({label_of[path] for path in source.files.paths})
    code_of = {name: code for code, name in enumerate(known)}
    codes = np.array([code_of[label_of[path]] for path in source.files.paths])
    log.info("Finding the classes...")
    fit = fit_method(
        options.method,
        source.features,
        codes,
        target.features,
        n_classes=options.n_classes,
        seed=options.seed,
        settings=Settings(),
        device=resolve_device(embedder.device),
    )
    all_names = {*labelled.labels, *labelled.class_folders}
    names = known + novel_names(fit.classifier.n_codes - len(known), all_names)
    # Source paths are given in full, which tells them from the target's relative ones.
    unused = labelled.unlabelled | source.skipped
    skipped = {(source.files.root / p).as_posix(): why for p, why in unused.items()}
    return Findings(
        source=source,
        source_labels=codes,
        target=target,
        fit=fit,
        names=names,
        method=options.method,
        backbone=embedder.spec.name,
        seed=options.seed,
        skipped=dict(sorted(target.skipped.items()) + sorted(skipped.items())),
        empty_classes=tuple(sorted(all_names - set(known))),
        n_left_out=n_left_out,
        layout_warnings=labelled.warnings,
    )


def _write(found: Findings, stage: Path, out: Path, embedder: Embedder) -> None:
    fit, files = found.fit, found.target.files
    log.info("Writing the report...")
    model = build_model(
        fit.classifier,
        fit.scorer,
        found.names,
        source=found.source.features,
        labels=found.source_labels,
        target=found.target.features,
        predicted=fit.labels,
        backbone=embedder.spec,
    )
    predictions = label_images(model, found.target.features)
    write_predictions(
        stage / output.PREDICTIONS, COLUMNS, files.paths, model, predictions
    )
    found = replace(found, fit=replace(fit, confidence=predictions.confidence))
    write_csv(stage / output.SKIPPED, ("path", "reason"), found.skipped.items())
    write_report(stage / output.REPORT, found, out, embedder.cache / "thumbnails")
    target = Target(
        str(files.root),
        _relative(files.root, out.resolve()),
        files.paths,
        fit.labels,
        output.file_digest(stage / output.PREDICTIONS),
    )
    origin = {
        "command": "crow discover",
        "source": found.source.files.root,
        "target": files.root,
        "method": found.method,
        "backbone": found.backbone,
        "n_classes": fit.n_classes,
        "estimated": fit.estimate is not None,
        "seed": found.seed,
    }
    write_discovery(stage / output.MODEL, model, target, fit.arrays, origin)


def _relative(path: Path, start: Path) -> str:
    return os.path.relpath(path, start) if path.drive == start.drive else str(path)
