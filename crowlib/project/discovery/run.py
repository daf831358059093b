"""From labelled images and unlabelled ones to a project, a report and a model."""

import logging
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crowlib.artifacts.model import Target, write_discovery
from crowlib.core.devices import resolve_hardware
from crowlib.core.errors import CrowError
from crowlib.core.paths import shareable, shareable_from
from crowlib.core.privacy import visible_to
from crowlib.core.wording import counted
from crowlib.data.csvfiles import write_csv
from crowlib.data.files import ImageFiles
from crowlib.features.embedder import Embedder, cache_folder
from crowlib.methods.crow_plus.sample import sample_source
from crowlib.methods.fitting import check_class_count
from crowlib.methods.model import build_model, label_images
from crowlib.project.discovery.fit import find_classes
from crowlib.project.discovery.images import new_images
from crowlib.project.discovery.options import Options
from crowlib.project.discovery.rerun import continue_classes, match_images, restart
from crowlib.project.inputs.backbone import choose_backbone, saved_embedder
from crowlib.project.inputs.names import read_naming
from crowlib.project.inputs.source import Source, read_source
from crowlib.project.inputs.target import Listed, check_room, list_target
from crowlib.project.report.findings import Findings
from crowlib.project.report.page import write_report
from crowlib.project.session import Session
from crowlib.project.store import folder, migrations
from crowlib.project.store.changes import Step
from crowlib.project.store.database import Database
from crowlib.project.store.identity import Identity
from crowlib.project.store.locations import describe_folder
from crowlib.project.store.state import EMPTY, Discovery, State
from crowlib.project.store.tables import NONE

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Discovered:
    """The findings, and what became of the folder's earlier contents.

    Attributes
    ----------
    n_confirmed : the answers that the project has kept
    session : the open project. It may have ``kept`` a copy of the earlier files.
    """

    found: Findings
    n_confirmed: int
    session: Session


def run_discovery(
    source: Path | Source | None, target: Path | Listed, out: Path, options: Options
) -> Discovered:
    """Make ``out`` a project, or find the classes of one afresh and keep its decisions."""
    places = [side if isinstance(side, Path) else None for side in (source, target)]
    labelled = source or Source(ImageFiles(Path(), [], []), [], {})
    if isinstance(labelled, Path):
        labelled = read_source(labelled, (places[1] or out, out), options.class_level)
    listed = target
    if isinstance(listed, Path):
        listed = list_target(listed, [places[0] or out, out, *labelled.images])
    check_class_count(options.n_classes, len(listed.files), "--classes")
    check_room(listed)
    with folder.staging(out) as stage, ExitStack() as finish:
        session = _open(out, stage, options)
        if before := session.store.committed:
            listed = listed.without_exports(session.exports())
        embedder = _embedder(labelled, listed, before, options)
        known = _reusable(before, embedder, listed, out)
        listed = listed.identified(before or EMPTY)
        if before:
            check_room(listed, before.images.digest[before.images.batch > 1])
        naming = read_naming(labelled, options.vocabulary, embedder)
        embedder = _prepare(labelled, listed, known, embedder)
        found, identities = find_classes(
            labelled, listed, known, embedder, naming, options
        )
        found = replace(
            found,
            given=tuple(place and place.absolute() for place in places),
            vocabulary=naming.to_suggest() if options.suggest else None,
        )
        finish.enter_context(visible_to(folder.protect(out, _originals(found))))
        session.store.database.create()
        with session.editing() as store:
            found, step = _restart(
                store.committed, found, listed, identities, embedder, out
            )
            store.add(step)
            _write(found, store.state, stage, out, cache_folder(options.cache))
            finish.enter_context(folder.uninterrupted())
        folder.put_in_place(stage, out)
        waiting = {*session.state.absent_answers.digest}
        if left := waiting.difference((before or EMPTY).absent_answers.digest):
            log.warning(
                "Warning: TARGET no longer has %s that you had confirmed. Each label comes "
                "back with its picture, and an undo brings back all.",
                counted(len(left), "picture"),
            )
        folder.write_folders(out, session.state)
        session.keeps = ()
        return Discovered(found, int(session.state.confirmed.sum()), session)


def _open(out: Path, stage: Path, options: Options) -> Session:
    """Open any project that is there, and make sure that a step can be stored."""

    def embedder(state: State) -> Embedder:
        saved = state.backbone
        return saved_embedder(saved, options.weights, options.cache, options.device)

    session = Session(out, embedder, keeps=(*folder.RESULTS, folder.FOLDERS))
    session.require_writable()
    if migrations.is_project(session.store, out):
        session.open(strict=True)
        session.store.database.require_locks()
    else:
        (trial := Database(stage / folder.DATABASE)).create()
        try:
            trial.require_locks()
        except CrowError as error:
            raise CrowError(
                f"SQLite cannot lock a file in {out}, so a project cannot be kept there. "
                "Choose an --out on a disk with file locks, such as a local one."
            ) from error
        trial.path.unlink()
    return session


def _embedder(
    labelled: Source, listed: Listed, before: State | None, options: Options
) -> Embedder | None:
    """Keep a project's scales, and its precision unless that or the backbone is changed."""
    saved = before.backbone if before else None
    spec = choose_backbone(
        options.backbone,
        options.weights,
        saved,
        has_features=labelled.features is not None or listed.features is not None,
        needs_backbone=bool(
            listed.features is None
            or labelled.images
            or labelled.names
            or options.vocabulary
        ),
    )
    precision = options.precision
    if saved and spec and precision == "auto" and saved.name == spec.name:
        precision = saved.precision
    resolve_hardware(options.device, precision)
    cache, scales = cache_folder(options.cache), saved.scales if saved else {}
    return Embedder(spec, cache, options.device, precision, scales) if spec else None


def _reusable(
    before: State | None, embedder: Embedder | None, listed: Listed, out: Path
) -> State | None:
    """Return the project if its features are those that this run would make."""
    if not before:
        return None
    saved = before.backbone
    if not saved and listed.features is not None:  # Only now may their model be named.
        return before
    wanted = embedder and (embedder.spec.identity, embedder.precision)
    if wanted == (saved and (saved.identity, saved.precision)):
        return before
    if before.images.batch.max() > 1:
        raise CrowError(
            f"{out} has batches that were added with "
            f"{saved.name if saved else 'precomputed features'}, so it cannot change its "
            "backbone, weights or precision. Use the same ones, or another --out."
        )
    return None


def _prepare(
    labelled: Source, listed: Listed, known: State | None, embedder: Embedder | None
) -> Embedder | None:
    """Encode all new images into the cache, with deep ones on the returned scales."""
    examples = counted(len(labelled.files), "image")
    examples += f" in {counted(len(set(labelled.labels)), 'class')}, and "
    wanted = counted(len(listed.files), "image")
    log.info("Reading %s%s to label...", examples if labelled.files else "", wanted)
    to_read = [labelled.files] if labelled.features is None else []
    return embedder and embedder.prepared(*to_read, listed.to_encode(known))


def _originals(found: Findings) -> list[Path]:
    """List all that the project is made from: images, lists and feature files."""
    sides = [found.target.files] + [found.source.files] * (not found.from_names)
    lists = [path for path in found.given if path and path.is_file()]
    return lists + [files.root / path for files in sides for path in files.paths]


def _restart(
    before: State | None,
    found: Findings,
    listed: Listed,
    identities: list[Identity],
    embedder: Embedder | None,
    out: Path,
) -> tuple[Findings, Step]:
    """Name the classes as the project does, and describe its new start."""
    fit, source, target, past = found.fit, found.source, found.target, before or EMPTY
    digests = [identity.digest for identity in identities]
    earlier = match_images(past.images, target.files.paths, digests)
    reserved = {*found.names, *found.empty_classes}
    link = continue_classes(past, earlier, fit.labels, found.names, reserved)
    model = build_model(
        fit.classifier,
        fit.scorer,
        link.names,
        source=source.features,
        labels=found.source_labels,
        target=target.features,
        predicted=fit.labels,
        backbone=embedder.spec if embedder else None,
        precision=embedder.precision if embedder else "auto",
        scales=embedder.scales if embedder else None,
    )
    said = label_images(model, target.features)
    guesses, paths = link.numbers[said.labels], target.files.paths
    cells = listed.cells(paths)
    if listed.given is None:  # A folder has no columns, so those of a list stay.
        cells = [past.images.given[row] if row != NONE else "" for row in earlier]
    new = new_images(
        paths,
        identities,
        cells,
        target.features,
        guesses,
        said.confidence,
        said.novelty,
    )
    sound = np.delete(np.arange(len(found.source_labels)), list(fit.suspects))
    sample = sound[sample_source(found.source_labels[sound], np.random.default_rng(0))]
    given = found.given[0]
    discovery = Discovery(
        replace(model, vocabulary=found.vocabulary),
        link.numbers,
        source.features[sample],
        link.numbers[found.source_labels[sample]],
        source=describe_folder(given.resolve(), out) if given else [],
        example_folder=describe_folder(source.files.root, out),
        example_files=[] if found.from_names else source.files.take(sample).paths,
        doubts=[doubt.explain(link.names) for doubt in fit.doubts],
        suspects=[*map(list, found.suspects)],
    )
    place = describe_folder(target.files.root, out)
    found = replace(
        found, names=link.names, fit=replace(fit, confidence=said.confidence)
    )
    return found, restart(before, link, discovery, new, target.features, place)


def _write(found: Findings, state: State, stage: Path, out: Path, cache: Path) -> None:
    """Stage the other results. The report and the model hold no absolute path."""
    fit, files, model = found.fit, found.target.files, state.found.model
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
