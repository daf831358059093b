"""Add a batch of images to a project, and find the classes that are new in it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crowlib.core.arrays import Floats, Ints
from crowlib.core.errors import CrowError
from crowlib.core.names import novel_names
from crowlib.core.wording import counted
from crowlib.data.files import is_file
from crowlib.features.embedder import Embedded
from crowlib.methods.crow_plus.discovery import discover
from crowlib.methods.crow_plus.sample import sample_source
from crowlib.methods.learning.duplicates import extend_originals
from crowlib.methods.model import label_images
from crowlib.project.discovery.images import (
    distinct_paths,
    identity_columns,
    new_images,
)
from crowlib.project.discovery.recognition import Recognised, recognise
from crowlib.project.inputs.target import (
    Listed,
    check_given,
    check_room,
    check_width,
    encode_new,
    list_target,
)
from crowlib.project.learned_model import Learned, learned_model
from crowlib.project.session import Session
from crowlib.project.steps import spot_check
from crowlib.project.steps.decisions import add_classes
from crowlib.project.steps.encoding import give_features
from crowlib.project.store import folder
from crowlib.project.store.changes import Step, differing
from crowlib.project.store.identity import Identity
from crowlib.project.store.image_columns import updated
from crowlib.project.store.locations import (
    describe_folder,
    locate_examples,
)
from crowlib.project.store.state import Discovery, State
from crowlib.project.store.tables import UNSEEN, Folders

LEAST_CLASS = 3  # Fewer pictures make no new class.
CHECKED_ROWS = 20_000  # Of the project, to tell whether given features are its model's.


@dataclass(frozen=True)
class Added:
    """What `Project.add` did.

    Attributes
    ----------
    paths : the new images, by their names in the project
    new_classes : the names of the classes that were first found among them
    moved : the old and the new path of each image that was found in another place, from
        which it is read from now on
    n_present : images that were in the project already
    n_duplicates : new images that are copies or near copies of another
    skipped : each file that could not be read, and the reason
    n_updated : images of the project that got new values in the list's other columns
    """

    paths: list[str]
    new_classes: list[str]
    moved: dict[str, str]
    n_present: int
    n_duplicates: int
    skipped: dict[str, str]
    n_updated: int = 0

    @property
    def summary(self) -> str:
        images, new = (
            counted(len(self.paths), "image"),
            counted(len(self.new_classes), "new class"),
        )
        skipped = (
            f" Skipped {len(self.skipped):,}, such as {min(self.skipped, default='')}."
        )
        return f"Added {images}, with {new}." + skipped * bool(self.skipped)


def add_batch(session: Session, batch: Path | Listed) -> Added:
    """Encode a folder, a list or features, and then add them in one step."""
    session.require_writable()
    if session.current().pending:
        raise CrowError(
            f"{session.folder} has yet to get all of its first batch. Let the same crow "
            "discover command finish that first."
        )
    project, state = session.folder, session.with_features(required=False)
    listed, name, lists = batch, f"batch-{state.images.batch.max() + 1}", list[Path]()
    if isinstance(path := listed, Path):
        leave_out = [project, *locate_examples(state, project)]
        listed = list_target(path, leave_out).without_exports(session.exports())
        name = path.resolve().name if path.is_dir() else path.stem
        lists = [path] * path.is_file()
    assert isinstance(listed, Listed)
    check_room(listed)
    if any(is_file(listed.files.root / file) for file in listed.files.paths):
        session.note_pixels()  # Only a file's pixels can be recognised.
        state = session.state
    if listed.features is not None:
        # A later batch may have been too small to check, so only the first counts.
        first = np.flatnonzero(state.images.batch == 1)
        rows = first[:: len(first) // CHECKED_ROWS + 1]
        check_given(
            listed.features, state.features[rows], state.labels[rows], "the project"
        )
    listed = listed.identified(state)
    check_room(listed, state.images.digest)
    embedder = session.embedder(state) if listed.features is None else None
    found, identities = encode_new(listed, embedder, state)
    cells = listed.cells(found.files.paths)
    is_export = any(map(found.files.root.is_relative_to, session.exports()))
    with session.editing() as store:
        known = recognise(store.state, project, found.files, identities)
        if is_export:  # Crow may remove its own copies, so no image is read from those.
            known = known.without_copies()
        step, added = _step(store.state, found, identities, cells, known, project, name)
        if step:
            files = (found.files.root / file for file in found.files.paths)
            folder.protect(project, [*lists, *files])
            store.add(step)
            folder.write_folders(project, store.state)
    return added


def _step(
    state: State,
    found: Embedded,
    identities: list[Identity],
    cells: list[str],
    known: Recognised,
    project: Path,
    name: str,
) -> tuple[Step | None, Added]:
    """Work out the change, if any. ``name`` is the prefix for paths that are taken."""
    old, files = state.images, found.files
    check_width(found.features, state.features.shape[1], "the project has")
    fresh = [row for row in range(len(files)) if row not in known.rows]
    restored = {
        new: row for new, row in known.rows.items() if not old.has_features[row]
    }
    n_present = len(known.rows) - len(known.elsewhere)
    given = {
        row: updated(old.given[row], cells[new]) for new, row in known.rows.items()
    }
    given = {row: cell for row, cell in given.items() if cell != old.given[row]}
    if not (fresh or known.elsewhere or restored or given):
        return None, Added([], [], {}, n_present, 0, found.skipped)
    # An image keeps its path unless its file's name, within the folder, is another.
    renamed = [n for n in known.elsewhere if files.paths[n] != old.file[known.rows[n]]]
    arriving = [files.paths[row] for row in [*renamed, *fresh]]
    left = [known.rows[new] for new in renamed]
    paths = distinct_paths(arriving, name, set(np.delete(old.path, left)))
    absolute, relative = describe_folder(files.root, project)
    change = spot_check.ended(state).set("images", [*given], given=[*given.values()])
    (place,) = change.append(
        state, "folders", Folders.of(1, absolute=absolute, relative=relative)
    )
    placed = sorted({*known.elsewhere, *restored})
    change.set(
        "images",
        [known.rows[new] for new in placed],
        folder=place,
        file=[files.paths[new] for new in placed],
        earlier_file=[str(known.copied_from.get(new, "")) for new in placed],
        **identity_columns([identities[new] for new in placed]),
    )
    change.set("images", left, path=paths[: len(left)])
    moved = {path: path for path in old.path[[known.rows[n] for n in known.elsewhere]]}
    moved |= zip(old.path[left], paths, strict=False)
    paths = paths[len(left) :]
    names, n_duplicates, everything = list[str](), 0, state.features
    originals = old.original
    if restored:
        rows = [*restored.values()]
        everything = give_features(change, state, rows, found.features[[*restored]])
        originals = change.written("images", "original")[1]
    if fresh:
        features = found.features[fresh]
        originals = extend_originals(everything, originals, features)
        guesses, confidence, n_new = _label(state, features, originals)
        add_classes(
            change, state, names := novel_names(n_new, state.taken_names), named=False
        )
        novelty = label_images(state.found.model, features).novelty
        images, assignments = new_images(
            paths,
            [identities[r] for r in fresh],
            [cells[r] for r in fresh],
            features,
            guesses,
            confidence,
            novelty,
        )
        images.file[:], images.folder[:] = arriving[len(left) :], place
        images.batch[:] = old.batch.max() + 1
        # The learner has a say in the others, but leaves the new classes whole.
        assignments.taught[guesses < len(state.classes)] = UNSEEN
        rows = change.append(state, "images", images).tolist()
        change.append(state, "assignments", assignments)
        # Where features were restored, the change has written every row once already.
        stale = (
            np.arange(len(originals))
            if restored
            else differing(old.original, originals)
        )
        change.set("images", stale, original=originals[stale])
        n_duplicates = int((originals[rows] != rows).sum())
    summary = f"add {counted(len(fresh), 'image')}"
    if given and not fresh:
        summary = f"update the columns of {counted(len(given), 'image')}"
    new = found.features[[*restored, *fresh]]
    step = Step(
        "add", summary, change, features=new, found=_with_scales(state.found, found)
    )
    skipped = found.skipped
    return step, Added(
        paths, names, moved, n_present, n_duplicates, skipped, len(given)
    )


def _with_scales(discovery: Discovery, batch: Embedded) -> Discovery | None:
    """Keep the scale of any kind of deep image that was first met in this batch."""
    backbone = discovery.model.backbone
    if not (backbone and batch.scales and batch.scales != backbone.scales):
        return None
    scales = {**batch.scales, **(backbone.scales or {})}
    model = replace(discovery.model, backbone=replace(backbone, scales=scales))
    return replace(discovery, model=model)


def _label(state: State, features: Floats, originals: Ints) -> tuple[Ints, Floats, int]:
    """Give each new image a class, and count the classes that must be made for them."""
    learned, labels = learned_model(state), state.labels
    said = label_images(learned.model, features)
    guesses, confidence = learned.classes[said.labels], said.confidence
    copied = originals[len(labels) :]
    guesses[copied < len(labels)] = labels[copied[copied < len(labels)]]
    # Only the first of a picture's copies has a say, and the others follow it.
    firsts = np.flatnonzero(copied == len(labels) + np.arange(len(copied)))
    numbers, sureness = np.full(len(originals), -1), np.zeros(len(originals))
    rows = len(labels) + firsts
    numbers[rows], sureness[rows] = _new_classes(learned, features[firsts])
    new = numbers[copied] >= 0
    guesses[new] = len(state.classes) + numbers[copied][new]
    confidence[new] = sureness[copied][new]
    return guesses, confidence, max(int(numbers.max()) + 1, 0)


def _new_classes(learned: Learned, features: Floats) -> tuple[Ints, Floats]:
    """Discover with the project's labels as the source; give each row's confidence too.

    The new classes are numbered from 0, largest first, and other rows are negative.
    """
    if len(features) < LEAST_CLASS:
        return np.full(len(features), -1), np.zeros(len(features))
    sample = sample_source(learned.codes, np.random.default_rng(0))
    found = discover(learned.features[sample], learned.codes[sample], features)
    large = np.bincount(found.labels)[found.labels] >= LEAST_CLASS
    return np.where(large, found.labels - len(learned.classes), -1), found.confidence
