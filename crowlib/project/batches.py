"""Add a batch of images to a project, and find the classes that are new in it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crowlib.artifacts.changes import Change, Class, texts
from crowlib.core.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.core.names import novel_names
from crowlib.core.wording import counted
from crowlib.features.embedder import Embedded
from crowlib.methods.learning.duplicates import find_originals
from crowlib.methods.learning.newcomers import find_newcomers
from crowlib.methods.model import label_images
from crowlib.project.intake import check_width, new_images
from crowlib.project.labels import embedded, learned_model
from crowlib.project.places import describe_folder, is_file, locate
from crowlib.project.rerun import distinct_paths
from crowlib.project.state import State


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


def add_batch(
    state: State,
    labels: Ints,
    found: Embedded,
    digests: list[str],
    project: Path,
    name: str,
) -> tuple[Change | None, Added]:
    """Work out the change, if any. ``name`` is the prefix for paths that are taken."""
    old, files = state.images, found.files
    check_width(found.features, old.features.shape[1], "the project has")
    fresh, moves = _sort_out(state, project, found, digests)
    n_present = len(files) - len(fresh) - len(moves)
    if not fresh and not moves:
        return None, Added([], [], {}, n_present, 0, found.skipped)
    arriving = [files.paths[row] for row in [*moves, *fresh]]
    left = np.array([*moves.values()], np.int64)
    paths = distinct_paths(arriving, name, set(np.delete(old.paths, left)))
    update = {
        "rows": left,
        "paths": texts(paths[: len(left)]),
        "files": texts(arriving[: len(left)]),
        "folders": np.full(len(left), len(state.folders)),
    }
    folders = [describe_folder(files.root, project)]
    change = Change(
        "add", f"add {counted(len(fresh), 'image')}", None, folders, updates=[update]
    )
    if found.scales and found.scales != state.scales:
        change = replace(change, scales=found.scales)
    n_duplicates = 0
    if fresh:
        features = found.features[fresh]
        originals = find_originals(np.vstack([old.features, features]))
        guesses, confidence, classes = _label(state, labels, features, originals)
        novelty = label_images(state.start.model, features).novelty
        kept = [digests[row] for row in fresh]
        images = replace(
            new_images(
                paths[len(left) :], kept, features, guesses, confidence, novelty
            ),
            files=texts(arriving[len(left) :]),
            folders=np.full(len(fresh), len(state.folders)),
            batches=np.full(len(fresh), old.batches.max() + 1),
        )
        change = replace(change, images=images, classes=classes, originals=originals)
        n_duplicates = int((originals != np.arange(len(originals)))[len(old) :].sum())
    moved = dict(zip(old.paths[left], paths, strict=False))
    names = [entry.name for entry in change.classes.values()]
    return change, Added(
        paths[len(left) :], names, moved, n_present, n_duplicates, found.skipped
    )


def _sort_out(
    state: State, project: Path, found: Embedded, digests: list[str]
) -> tuple[list[int], dict[int, int]]:
    """Return the rows that are new, and the earlier row of each one that has moved."""
    old, places = state.images, locate(state, project)
    here = [found.files.root / path for path in found.files.paths]
    precomputed = not any(found.files.stamps)  # Such rows have names, but no files.
    keys = found.files.paths if precomputed else here
    present = set(zip(old.digests, old.files if precomputed else places, strict=True))
    lost: dict[str, list[int]] = {}
    for row in np.flatnonzero(np.isin(texts(old.digests).astype(str), digests))[::-1]:
        if not precomputed and not is_file(places[row]):
            lost.setdefault(old.digests[row], []).append(row)
    fresh, moves = [], {}
    for row, (digest, key) in enumerate(zip(digests, keys, strict=True)):
        if (digest, key) in present:
            continue
        if lost.get(digest):
            moves[row] = lost[digest].pop()
        else:
            fresh.append(row)
    return fresh, moves


def _label(
    state: State, labels: Ints, features: Floats, originals: Ints
) -> tuple[Ints, Floats, dict[int, Class]]:
    """Give each new image a class, and return the classes that had to be made."""
    learned = learned_model(state, labels)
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
    names = enumerate(novel_names(n_new, state.taken_names), len(state.classes))
    return guesses, confidence, {n: Class(name, named=False) for n, name in names}
