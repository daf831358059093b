"""From labelled images and unlabelled ones to a project, a report and a model."""

import logging
import posixpath
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crowlib.artifacts.changes import Change, Images, Start
from crowlib.artifacts.model import Target, write_discovery
from crowlib.core.arrays import Ints
from crowlib.core.defaults import METHOD
from crowlib.core.devices import resolve_device, resolve_hardware
from crowlib.core.errors import CrowError
from crowlib.core.wording import counted
from crowlib.data.class_folders import ClassLevel
from crowlib.data.csvfiles import write_csv
from crowlib.data.files import ImageFiles
from crowlib.features.embedder import Embedded, Embedder
from crowlib.methods.crow_plus.sample import sample_source
from crowlib.methods.fitting import check_class_count, fit_method
from crowlib.methods.grouping import group_images
from crowlib.methods.model import build_model, label_images
from crowlib.methods.settings import Settings
from crowlib.project import output, sheet
from crowlib.project.findings import Findings
from crowlib.project.history import History
from crowlib.project.intake import (
    Listed,
    check_width,
    encode_new,
    list_target,
    new_images,
)
from crowlib.project.naming import Naming, read_naming
from crowlib.project.places import describe_folder
from crowlib.project.report.page import write_report
from crowlib.project.rerun import continue_classes, match_images, restart
from crowlib.project.source import Source, read_source

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    method: str
    n_classes: int | None = None
    seed: int = 0
    class_level: ClassLevel | None = None
    vocabulary: Path | None = None
    suggest: bool = True


@dataclass(frozen=True)
class Discovered:
    """The findings, and what became of the folder's earlier contents.

    Attributes
    ----------
    n_confirmed : the answers that the project has kept
    kept : a folder with the earlier files, if they were edited or were not crow's
    """

    found: Findings
    n_confirmed: int
    kept: Path | None


def discover(
    source: Path | None, target: Path, out: Path, embedder: Embedder, options: Options
) -> Discovered:
    """Make ``out`` a project, or find the classes of one afresh and keep its decisions."""
    labelled = Source(ImageFiles(Path(), [], []), [], {})
    if source:
        labelled = read_source(source, (target, out), options.class_level)
    listed = list_target(target, [source or out, out, *labelled.images])
    check_class_count(options.n_classes, len(listed.files), "--classes")
    resolve_hardware(embedder.device, embedder.precision)
    # Given features are a backbone's only if it is to read texts for them.
    encodes = listed.features is None or bool(
        labelled.files and labelled.features is None
    )
    encodes |= embedder.spec.has_text
    with output.staging(out) as stage, ExitStack() as finish:
        history, fresh = History(out), not output.has_model(out)
        history.load()
        embedder = _as_saved(embedder, history)
        known = _reusable(history, embedder if encodes else None)
        naming = read_naming(labelled, options.vocabulary, embedder)
        embedder = _prepare(labelled, listed, known, embedder)
        found, digests = _find(labelled, listed, known, embedder, naming, options)
        found = replace(
            found,
            backbone=embedder.spec.name if encodes else None,
            given=(source and source.absolute(), target.absolute()),
            vocabulary=naming.to_suggest() if options.suggest else None,
        )
        with history.editing(fresh=fresh) as journal:
            edited = bool(history.edits.answers or history.edits.deleted)
            foreign = not history.changes
            found, change = _restart(history, found, digests, embedder)
            if history.untouched:  # There is nothing to go back to.
                history.truncate(journal, 0)
            history.add(journal, change)
            _write(found, history, stage, out, embedder)
            finish.enter_context(output.uninterrupted())
            kept = output.keep_earlier(out) if edited or foreign else None
        for name in (output.SKIPPED, output.REPORT, output.MODEL):
            (stage / name).replace(out / name)
        return Discovered(found, int(history.state.confirmed.sum()), kept)


def _as_saved(embedder: Embedder, history: History) -> Embedder:
    """Keep the scales, and the precision unless it is named or the backbone changes."""
    saved = history.state.start.model.backbone if history.changes else None
    embedder = replace(embedder, scales=saved.scales) if saved else embedder
    if saved and embedder.precision == "auto" and saved.name == embedder.spec.name:
        return replace(embedder, precision=saved.precision)
    return embedder


def _reusable(history: History, embedder: Embedder | None) -> Images | None:
    """Return the project's images if their features are those that this run would make."""
    if not history.changes:
        return None
    saved, images = history.state.start.model.backbone, history.state.images
    before = saved and (saved.identity, saved.precision)
    if before == (embedder and (embedder.spec.identity, embedder.precision)):
        return images
    if images.batches.max() > 1:
        raise CrowError(
            f"{history.folder} has batches that were added with "
            f"{saved.name if saved else 'precomputed features'}, so it cannot change its "
            "backbone, weights or precision. Use the same ones, or another --out."
        )
    return None


def _prepare(
    labelled: Source, listed: Listed, known: Images | None, embedder: Embedder
) -> Embedder:
    """Encode all new images into the cache, with deep ones on the returned scales."""
    examples = counted(len(labelled.files), "image")
    examples += f" in {counted(len(set(labelled.labels)), 'class')}, and "
    wanted = counted(len(listed.files), "image")
    log.info("Reading %s%s to label...", examples if labelled.files else "", wanted)
    to_read = [labelled.files] if labelled.features is None else []
    return embedder.prepared(*to_read, listed.to_encode(known))


def _find(
    labelled: Source,
    listed: Listed,
    known: Images | None,
    embedder: Embedder,
    naming: Naming,
    options: Options,
) -> tuple[Findings, list[str]]:
    """Return the findings, which name only the known classes, and the target's digests."""
    source, labels = _encode_source(labelled, embedder)
    target, digests = encode_new(listed, embedder, known)
    check_class_count(options.n_classes, len(target.files), "--classes")
    if listed.features is not None:
        naming.check_width(target.features)
    if known is not None and known.batches.max() > 1:
        check_width(target.features, known.features.shape[1], "the project has")
    unmatched: list[str] = []
    if labelled.names:
        source, labels, unmatched = naming.stand_ins(target.features, options.seed)
    names = sorted(set(labels))
    code_of = {name: code for code, name in enumerate(names)}
    codes: Ints = np.array([code_of[label] for label in labels], np.int64)
    log.info("Finding the classes...")
    helped: list[str] = []
    if names:
        check_width(target.features, source.features.shape[1], "SOURCE has")
        problem = source.features, codes, target.features
        if options.method == METHOD:  # The paper's method stays as it was published.
            rows, row_codes, helped = naming.strengthened(names, *problem, options.seed)
            problem = rows, row_codes, target.features
        fit = fit_method(
            options.method,
            *problem,
            n_classes=options.n_classes,
            seed=options.seed,
            settings=Settings(),
            device=resolve_device(embedder.device),
        )
    else:
        source = replace(source, features=target.features[:0])
        fit = group_images(target.features, options.n_classes, options.seed)
    # Source paths are given in full, which tells them from the target's relative ones.
    unused = labelled.unlabelled | source.skipped
    skipped = {posixpath.join(source.files.root, p): why for p, why in unused.items()}
    found = Findings(
        source=source,
        source_labels=codes,
        target=target,
        fit=fit,
        names=names,
        method=options.method,
        backbone=None,
        seed=options.seed,
        skipped=dict(sorted(target.skipped.items()) + sorted(skipped.items())),
        empty_classes=tuple(
            sorted({*labelled.labels, *labelled.class_folders} - {*names})
        ),
        n_left_out=listed.n_left_out,
        layout_warnings=labelled.warnings,
        from_names=bool(labelled.names),
        unmatched=tuple(unmatched),
        helped=tuple(helped),
    )
    return found, digests


def _encode_source(labelled: Source, embedder: Embedder) -> tuple[Embedded, list[str]]:
    if labelled.features is not None:
        return Embedded(labelled.files, labelled.features, {}), labelled.labels
    if not labelled.files:
        return Embedded(labelled.files, np.zeros((0, 0), np.float32), {}), []
    source = embedder.embed(labelled.files)
    label_of = dict(zip(labelled.files.paths, labelled.labels, strict=True))
    return source, [label_of[path] for path in source.files.paths]


def _restart(
    history: History, found: Findings, digests: list[str], embedder: Embedder
) -> tuple[Findings, Change]:
    """Name the classes as the project does, and describe its new start."""
    fit, source, target = found.fit, found.source.features, found.target
    state, labels, earlier = None, fit.labels, np.full(len(digests), -1)
    if history.changes:
        earlier = match_images(history.state.images, target.files.paths, digests)
        if not history.untouched or (earlier >= 0).any():
            state, labels = history.state, history.belief.labels
    reserved = {*found.names, *found.empty_classes}
    link = continue_classes(state, labels, earlier, fit.labels, found.names, reserved)
    model = build_model(
        fit.classifier,
        fit.scorer,
        link.names,
        source=source,
        labels=found.source_labels,
        target=target.features,
        predicted=fit.labels,
        backbone=embedder.spec if found.backbone else None,
        precision=embedder.precision,
        scales=embedder.scales,
    )
    model = replace(model, vocabulary=found.vocabulary)
    said = label_images(model, target.features)
    guesses, paths = link.numbers[said.labels], target.files.paths
    images = new_images(
        paths, digests, target.features, guesses, said.confidence, said.novelty
    )
    sample = sample_source(found.source_labels, np.random.default_rng(0))
    start = Start(
        model,
        source[sample],
        link.numbers[found.source_labels[sample]],
        source_folder=describe_folder(found.source.files.root, history.folder),
        example_files=[] if found.from_names else found.source.files.take(sample).paths,
        doubts=[doubt.reason for doubt in fit.doubts],
    )
    folder = describe_folder(target.files.root, history.folder)
    found = replace(
        found, names=link.names, fit=replace(fit, confidence=said.confidence)
    )
    return found, restart(state, link, start, images, folder)


def _write(
    found: Findings, history: History, stage: Path, out: Path, embedder: Embedder
) -> None:
    fit, files, state = found.fit, found.target.files, history.state
    log.info("Writing the report...")
    write_csv(stage / output.SKIPPED, ("path", "reason"), found.skipped.items())
    write_report(stage / output.REPORT, found, out, embedder.cache / "thumbnails")
    written = output.digest(sheet.render(state, history.belief))
    root, relative_root = state.folders[0]
    target = Target(root, relative_root, files.paths, fit.labels, written)
    origin = {
        "command": "crow discover",
        "source": found.source.files.root if found.n_known else None,
        "target": files.root,
        "method": found.method,
        "backbone": found.backbone,
        "n_classes": fit.n_classes,
        "estimated": fit.estimate is not None,
        "seed": found.seed,
    }
    write_discovery(stage / output.MODEL, state.start.model, target, fit.arrays, origin)
