"""From labelled images and unlabelled ones to a project, a report and a model."""

import logging
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from crowlib.core.devices import resolve_hardware
from crowlib.core.errors import CrowError
from crowlib.core.privacy import visible_to
from crowlib.core.wording import counted
from crowlib.data.files import ImageFiles
from crowlib.features.embedder import Embedder, cache_folder
from crowlib.methods.fitting import check_class_count
from crowlib.methods.model import label_images
from crowlib.project.discovery.arrivals import Arrivals, Queue, for_a_sample
from crowlib.project.discovery.fit import find_classes
from crowlib.project.discovery.images import new_images
from crowlib.project.discovery.options import Options
from crowlib.project.discovery.outputs import discovery_of, model_of, write_results
from crowlib.project.discovery.rerun import continue_classes, match_images, restart
from crowlib.project.inputs.backbone import choose_backbone, saved_embedder
from crowlib.project.inputs.names import read_naming
from crowlib.project.inputs.source import Source, read_source
from crowlib.project.inputs.target import (
    Listed,
    check_room,
    check_width,
    encode_new,
    list_target,
)
from crowlib.project.report.findings import Findings
from crowlib.project.session import Session
from crowlib.project.store import folder, migrations
from crowlib.project.store.changes import Step
from crowlib.project.store.database import Database
from crowlib.project.store.identity import Identity
from crowlib.project.store.image_columns import updated
from crowlib.project.store.locations import describe_folder, find_folders
from crowlib.project.store.state import EMPTY, State
from crowlib.project.store.tables import NONE, Pending

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Discovered:
    """A project that has been made, and what was found.

    Attributes
    ----------
    found : None if an unfinished project was only opened, to go on with it
    n_confirmed : the answers that the project has kept
    session : the open project. It may have ``kept`` a copy of the earlier files.
    """

    found: Findings | None
    n_confirmed: int
    session: Session


def run_discovery(
    source: Path | Source | None, target: Path | Listed, out: Path, options: Options
) -> Discovered:
    """Make ``out`` a project, or find the classes of one afresh and keep its decisions.

    For a review, a new project may get only a sample, and a job that finishes it.
    """
    places = [side if isinstance(side, Path) else None for side in (source, target)]
    given = tuple(place and place.absolute() for place in places)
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
        naming = read_naming(labelled, options.vocabulary, embedder)
        pending = Pending.of()
        queue = Queue.of(labelled, listed, options.seed) if options.review else None
        if (
            queue
            and embedder
            and (_is_begun(known, listed, out) if before else queue.is_long)
        ):
            session.unfinished = Arrivals(
                session, queue, embedder, naming, options, given
            )
            if before:
                session.keeps = ()
                return Discovered(None, int(before.confirmed.sum()), session)
            to_read = [labelled.files] if labelled.features is None else []
            embedder = embedder.for_part_of(*to_read, listed.files)
            labelled = queue.source_of(queue.first_examples)
            listed = queue.first_images
            n_left, n_taken = len(queue.images) - len(listed.files), len(listed.files)
            pending = Pending.of(1, images=n_left, fitted=n_taken)
            options = for_a_sample(options, n_taken)
        listed = listed.identified(before or EMPTY)
        if before:
            check_room(listed, before.images.digest[before.images.batch > 1])
        embedder = _prepare(labelled, listed, known, embedder)
        images, identities = encode_new(listed, embedder, known)
        if known and known.images.batch.max() > 1:
            check_width(images.features, known.features.shape[1], "the project has")
        is_given = listed.features is not None
        found = find_classes(
            labelled, images, embedder, naming, options, is_given=is_given
        )
        found = replace(found, given=given, n_left_out=listed.n_left_out)
        finish.enter_context(visible_to(folder.protect(out, _originals(found))))
        session.store.database.create()
        with session.editing() as store:
            found, step = _restart(
                store.committed, found, listed, identities, embedder, out
            )
            step.change.replace(store.tables, pending=pending)
            store.add(step)
            model, cache = store.state.found.model, cache_folder(options.cache)
            write_results(found, model, stage, out, cache)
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


def _is_begun(known: State | None, listed: Listed, out: Path) -> bool:
    """Tell whether a project is the unfinished start of a run on this folder."""
    if not (known and known.pending and listed.features is None):
        return False
    return find_folders(known, out) == {0: listed.files.root}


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
    has_features = labelled.features is not None or listed.features is not None
    spec = choose_backbone(
        options.backbone,
        options.weights,
        saved,
        has_features=has_features,
        needs_backbone=bool(
            listed.features is None
            or labelled.images
            or labelled.names
            or options.vocabulary
        ),
    )
    precision = options.precision or "auto"
    if saved and spec and precision == "auto" and saved.name == spec.name:
        precision = saved.precision
    resolve_hardware(options.device, precision)
    if not spec:
        return None
    cache, scales = cache_folder(options.cache), saved.scales if saved else {}
    embedder = Embedder(spec, cache, options.device, precision, scales)
    if before or options.precision or has_features:
        return embedder
    return embedder.quickest(labelled.files, listed.files)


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
    fit, target, past = found.fit, found.target, before or EMPTY
    digests, paths = [identity.digest for identity in identities], target.files.paths
    earlier = match_images(past.images, paths, digests)
    reserved = {*found.names, *found.empty_classes}
    link = continue_classes(past, earlier, fit.labels, found.names, reserved)
    said = label_images(model := model_of(found, embedder), target.features)
    guesses = link.numbers[said.labels]
    columns = (past.images.given[row] if row != NONE else "" for row in earlier)
    cells = [*map(updated, columns, listed.cells(paths))]
    new = new_images(
        paths,
        identities,
        cells,
        target.features,
        guesses,
        said.confidence,
        said.novelty,
    )
    found = replace(
        found, names=link.names, fit=replace(fit, confidence=said.confidence)
    )
    discovery = discovery_of(found, model, link.numbers, out)
    place = describe_folder(target.files.root, out)
    return found, restart(before, link, discovery, new, target.features, place)
