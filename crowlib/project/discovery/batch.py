"""Add a batch of images to a project, and find the classes that are new in it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crowlib.core.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.core.names import novel_names
from crowlib.core.wording import counted
from crowlib.data.files import is_file
from crowlib.features.embedder import Embedded
from crowlib.methods.learning.duplicates import find_originals
from crowlib.methods.learning.newcomers import find_newcomers
from crowlib.methods.model import label_images
from crowlib.project.discovery.images import distinct_paths, new_images
from crowlib.project.inputs.target import (
    check_given,
    check_width,
    encode_new,
    list_target,
)
from crowlib.project.learned_model import learned_model
from crowlib.project.learning import embedded
from crowlib.project.session import Session
from crowlib.project.steps import spot_check
from crowlib.project.steps.decisions import add_classes
from crowlib.project.steps.encoding import give_features
from crowlib.project.store import folder
from crowlib.project.store.changes import Step
from crowlib.project.store.locations import (
    describe_folder,
    described_folders,
    locate,
    locate_examples,
)
from crowlib.project.store.state import Discovery, State
from crowlib.project.store.tables import Folders


@dataclass(frozen=True)
class Added:
    """What `Project.add` did.

    Attributes
    ----------
    paths : the new images, by their names in the project
    new_classes : the names of the classes that were first found among them
    moved : the old and the new path of each image that was found in another place
    n_present : images that were in the project already
    n_duplicates : new images that are copies or near copies of another
    skipped : each file that could not be read, and the reason
    """

    paths: list[str]
    new_classes: list[str]
    moved: dict[str, str]
    n_present: int
    n_duplicates: int
    skipped: dict[str, str]


def add_batch(session: Session, path: Path) -> Added:
    """Encode a folder, a list or an ``.npz`` file, and then add it in one step."""
    session.require_writable()
    project, state = session.folder, session.with_features(required=False)
    leave_out = [project, *locate_examples(state, project)]
    listed = list_target(path, leave_out).without_exports(session.exports())
    if listed.features is None:
        found, digests = encode_new(listed, session.embedder(state), state)
    else:
        check_given(listed.features, state.features, state.labels, "the project")
        found, digests = encode_new(listed, None, state)
    name = path.resolve().name if path.is_dir() else path.stem
    with session.editing() as store:
        step, added = _step(store.state, found, digests, project, name)
        if step:
            files = (found.files.root / file for file in found.files.paths)
            folder.protect(project, [*filter(Path.is_file, [path]), *files])
            store.add(step)
            folder.write_folders(project, described_folders(store.state))
    return added


def _step(
    state: State, found: Embedded, digests: list[str], project: Path, name: str
) -> tuple[Step | None, Added]:
    """Work out the change, if any. ``name`` is the prefix for paths that are taken."""
    old, files = state.images, found.files
    check_width(found.features, state.features.shape[1], "the project has")
    fresh, moves, restored = _sort_out(state, project, found, digests)
    n_present = len(files) - len(fresh) - len(moves)
    if not (fresh or moves or restored):
        return None, Added([], [], {}, n_present, 0, found.skipped)
    arriving, left = [files.paths[row] for row in [*moves, *fresh]], [*moves.values()]
    paths = distinct_paths(arriving, name, set(np.delete(old.path, left)))
    change, (absolute, relative) = (
        spot_check.ended(state),
        describe_folder(files.root, project),
    )
    (place,) = change.append(
        state, "folders", Folders.of(1, absolute=absolute, relative=relative)
    )
    change.set(
        "images",
        left,
        path=paths[: len(left)],
        file=arriving[: len(left)],
        folder=place,
    )
    moved, paths = dict(zip(old.path[left], paths, strict=False)), paths[len(left) :]
    names, n_duplicates, everything = list[str](), 0, state.features
    if restored:
        rows, digest = [*restored.values()], [digests[row] for row in restored]
        everything = give_features(change, state, rows, found.features[[*restored]])
        change.set(
            "images",
            rows,
            digest=digest,
            folder=place,
            file=[files.paths[r] for r in restored],
        )
    if fresh:
        features = found.features[fresh]
        originals = find_originals(np.vstack([everything, features]))
        guesses, confidence, n_new = _label(state, features, originals)
        add_classes(
            change, state, names := novel_names(n_new, state.taken_names), named=False
        )
        novelty = label_images(state.found.model, features).novelty
        digest = [digests[row] for row in fresh]
        images, assignments = new_images(
            paths, digest, features, guesses, confidence, novelty
        )
        images.file[:], images.folder[:] = arriving[len(left) :], place
        images.batch[:] = old.batch.max() + 1
        rows = change.append(state, "images", images).tolist()
        change.append(state, "assignments", assignments)
        change.set("images", np.arange(len(originals)), original=originals)
        n_duplicates = int((originals[rows] != rows).sum())
    summary = f"add {counted(len(fresh), 'image')}"
    new = found.features[[*restored, *fresh]]
    step = Step(
        "add", summary, change, features=new, found=_with_scales(state.found, found)
    )
    return step, Added(paths, names, moved, n_present, n_duplicates, found.skipped)


def _with_scales(discovery: Discovery, batch: Embedded) -> Discovery | None:
    """Keep the scale of any kind of deep image that was first met in this batch."""
    backbone = discovery.model.backbone
    if not (backbone and batch.scales and batch.scales != backbone.scales):
        return None
    scales = {**batch.scales, **(backbone.scales or {})}
    model = replace(discovery.model, backbone=replace(backbone, scales=scales))
    return replace(discovery, model=model)


def _sort_out(
    state: State, project: Path, found: Embedded, digests: list[str]
) -> tuple[list[int], dict[int, int], dict[int, int]]:
    """Return the batch's rows that are new, and the project's row for two other kinds.

    Those have moved, or were left without features by a repair.
    """
    old, places = state.images, locate(state, project)
    here = [found.files.root / path for path in found.files.paths]
    precomputed = not any(found.files.stamps)  # Such rows have names, but no files.
    keys = found.files.paths if precomputed else here
    known = zip(
        old.digest, old.file if precomputed else places, old.has_features, strict=True
    )
    present = {(digest, key) for digest, key, has_features in known if has_features}
    lost, bare = defaultdict(list), defaultdict(list)
    for row in np.flatnonzero(np.isin(old.digest.astype(str), digests))[::-1].tolist():
        if not precomputed and not is_file(places[row]):
            lost[old.digest[row]].append(row)
    for row in np.flatnonzero(~old.has_features).tolist():
        for name in {old.file[row], old.path[row].partition("/")[2]}:
            bare[name].append(row)
    fresh, moves, restored = [], {}, dict[int, int]()
    for row, (digest, key) in enumerate(zip(digests, keys, strict=True)):
        if (digest, key) in present:
            continue
        if bare[found.files.paths[row]]:
            restored[row] = bare[found.files.paths[row]].pop()
        elif lost[digest]:
            moves[row] = lost[digest].pop()
        else:
            fresh.append(row)
    return fresh, moves, restored


def _label(state: State, features: Floats, originals: Ints) -> tuple[Ints, Floats, int]:
    """Give each new image a class, and count the classes that must be made for them."""
    learned, labels = learned_model(state), state.labels
    said = label_images(learned.model, features)
    guesses, confidence = learned.classes[said.labels], said.confidence
    copied = originals[len(labels) :]
    guesses[copied < len(labels)] = labels[copied[copied < len(labels)]]
    # Only the first of a picture's copies has a say, and the others follow it.
    firsts = np.flatnonzero(copied == len(labels) + np.arange(len(copied)))
    points, earlier = embedded(state, features[firsts]), learned.features
    numbers = np.full(len(originals), -1)
    numbers[len(labels) + firsts] = find_newcomers(
        features[firsts], points, earlier, embedded(state, earlier), learned.codes
    )
    rows = np.flatnonzero(numbers[copied] >= 0)
    found, n_new = numbers[copied][rows], int(numbers.max()) + 1
    if n_new:
        means = unit_rows(group_sums(embedded(state, features[rows]), found, n_new))
        old = learned.model.classifier
        owners = np.concatenate([old.owners, old.n_codes + np.arange(n_new)])
        wider = replace(
            old, prototypes=np.vstack([old.prototypes, means]), owners=owners
        )
        chances = wider.probabilities(features[rows])
        confidence[rows] = chances[np.arange(len(rows)), old.n_codes + found]
        guesses[rows] = len(state.classes) + found
    return guesses, confidence, n_new
