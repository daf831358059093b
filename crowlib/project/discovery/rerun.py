"""Start a project from a discovery, keeping what was decided before it."""

import json
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from crowlib.core.arrays import Floats, Ints
from crowlib.core.names import novel_names
from crowlib.data.safe_names import folder_names
from crowlib.methods.learning.duplicates import find_originals
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.project.discovery.images import distinct_paths
from crowlib.project.store.changes import Change, Step
from crowlib.project.store.state import EMPTY, Discovery, State, Tables
from crowlib.project.store.tables import (
    NONE,
    UNSEEN,
    AbsentAnswers,
    Assignments,
    Classes,
    Folders,
    Images,
    Sample,
    SpotChecks,
)


@dataclass(frozen=True)
class Continuity:
    """How a discovery relates to the project before it.

    Attributes
    ----------
    classes : all the project's classes, old and new
    numbers : the class of each of the discovery's codes
    earlier : for each image, its row in the project so far, or `NONE`
    """

    classes: Classes
    numbers: Ints
    earlier: Ints

    @property
    def names(self) -> list[str]:
        return self.classes.name[self.numbers].tolist()


def match_images(old: Images, paths: list[str], digests: list[str]) -> Ints:
    """Find each image's earlier row by content, and among copies by name.

    A row of which a repair could learn nothing else goes by its name alone.
    """
    places = list(zip(old.digest, old.file, strict=True))
    by_place = {place: row for row, place in reversed([*enumerate(places)])}
    by_name = {old.file[row]: row for row in np.flatnonzero(old.is_bare)[::-1]}
    pairs = zip(digests, paths, strict=True)
    found = [by_place.get((d, p), by_name.get(p, NONE)) for d, p in pairs]
    free = defaultdict(list)
    for row in sorted(set(range(len(old))) - set(found), reverse=True):
        free[old.digest[row]].append(row)
    for new, digest in enumerate(digests):
        if found[new] == NONE and free[digest]:
            found[new] = free[digest].pop()
    return np.array(found)


def continue_classes(
    state: Tables, earlier: Ints, codes: Ints, known: list[str], reserved: set[str]
) -> Continuity:
    """Match known classes by name, and novel ones by the images that they share.

    ``codes`` are the discovery's labels. No new group is given a ``reserved`` name.
    """
    old = state.classes or Classes.of(1, named=True, present=True)
    if is_untouched(state) and (earlier == NONE).all():  # Nothing of the past matters.
        old, state = replace(old, present=np.arange(len(old)) == NO_CLASS), EMPTY
    # An export into SOURCE may have had to spell a class's folder otherwise.
    folders = folder_names(state.numbers)
    by_name = {
        folders[name]: n for name, n in state.numbers.items() if name not in known
    }
    by_name |= state.numbers | {
        name: state.merged[number]
        for number in range(len(state.classes))
        for name in state.source_names(number)
    }
    new = [name for name in known if name not in by_name]
    by_name |= {name: len(old) + n for n, name in enumerate(new)}
    numbers, n_named = [by_name[name] for name in known], len(new)
    heirs = _heirs(state, earlier, codes, numbers)
    n_groups = max(codes.max() + 1, len(known))
    names = iter(novel_names(n_groups, reserved | state.taken_names))
    for code in range(len(known), n_groups):
        numbers.append(heirs.get(code, len(old) + len(new)))
        new += [] if code in heirs else [next(names)]
    classes = old.join(Classes.of(len(new), name=new, first_name=new, present=True))
    sources = defaultdict(list)
    for number, name in zip(numbers, known, strict=False):
        sources[number].append(name)
    classes.named[[*sources, *range(len(old), len(old) + n_named)]] = True
    classes.source_names[:] = ""
    classes.source_names[[*sources]] = [*map(json.dumps, sources.values())]
    return Continuity(classes, np.array(numbers), earlier)


def is_untouched(state: Tables) -> bool:
    """Tell whether a project holds nothing but a discovery."""
    decided = state.confirmed | state.assignments.reviewed | (state.images.batch > 1)
    return not (decided.any() or len(state.absent_answers))


def _heirs(
    state: Tables, earlier: Ints, codes: Ints, known: list[int]
) -> dict[int, int]:
    """Give a group the class of which it holds half, and which holds half of it."""
    there = earlier != NONE
    if not there.any():
        return {}
    shape = max(codes.max() + 1, len(known)), max(len(state.classes), *known, 0) + 1
    shared = np.zeros(shape)
    np.add.at(shared, (codes[there], state.labels[earlier[there]]), 1)
    shared[2 * shared < np.maximum(shared.sum(0), shared.sum(1, keepdims=True))] = 0
    shared[:, [NO_CLASS, *known]] = shared[: len(known)] = 0
    pairs = zip(*linear_sum_assignment(shared, maximize=True), strict=True)
    return {code: number for code, number in pairs if shared[code, number]}


def restart(
    state: State | None,
    link: Continuity,
    found: Discovery,
    new: tuple[Images, Assignments],
    features: Floats,
    folder: list[str],
) -> Step:
    """Replace the first batch. Later batches stay, and so does every decision."""
    (images, assignments), absent = new, AbsentAnswers.of()
    folders, everything = (
        Folders.of(1, absolute=folder[0], relative=folder[1]),
        features,
    )
    if state:
        absent = _carry_over(state, link.earlier, images, assignments)
        stay = ~np.isin(np.arange(len(state.images)), link.earlier) & (
            state.images.batch > 1
        )
        if stay.any():
            later = state.images.take(stay)
            used, later.folder[:] = np.unique(later.folder, return_inverse=True)
            later.folder[:] += 1
            later.path[:] = distinct_paths(
                later.path.tolist(), "earlier", set(images.path)
            )
            images, folders = images.join(later), folders.join(state.folders.take(used))
            assignments = assignments.join(state.assignments.take(stay))
            everything = np.vstack([features, state.features[stay]])
    change = Change().replace(
        state or EMPTY,
        images=replace(images, original=find_originals(everything)),
        assignments=assignments,
        classes=link.classes,
        folders=folders,
        absent_answers=absent,
        spot_check=SpotChecks.of(),
        sample=Sample.of(),
    )
    teaches = bool((assignments.answer >= 0).any())
    return Step("discover", "discover", change, teaches, features=features, found=found)


def _carry_over(
    state: State, earlier: Ints, images: Images, new: Assignments
) -> AbsentAnswers:
    """Write the decisions into the new rows. Return those of images that have left."""
    old, waiting = state.assignments, state.absent_answers
    absent = dict(zip(waiting.digest, waiting.answer, strict=True))
    rows = np.flatnonzero(earlier != NONE)
    new.answer[:] = [absent.pop(digest, NONE) for digest in images.digest]
    new.answer[rows] = old.answer[earlier[rows]]
    images.batch[rows] = state.images.batch[earlier[rows]]
    held = rows[old.reviewed[earlier[rows]]]
    new.guess[held], new.reviewed[held] = old.guess[earlier[held]], True
    new.label[:] = new.guess
    learned = rows[(old.label != old.guess)[earlier[rows]]]
    new.label[learned] = old.label[earlier[learned]]
    confirmed = new.answer != NONE
    new.label[:] = np.where(confirmed, new.answer.clip(NO_CLASS), new.label)
    new.replaced[rows] = old.replaced[earlier[rows]]
    if (new.answer >= 0).any():  # They are to name the new groups, and correct nothing.
        new.taught[:] = np.where(confirmed, new.answer, UNSEEN)
    new.confidence[confirmed] = 1
    left = ~np.isin(np.arange(len(old)), earlier) & (state.images.batch == 1)
    for row in np.flatnonzero(left & state.confirmed):
        absent[state.images.digest[row]] = old.answer[row]
    pixels = dict(zip(waiting.digest, waiting.pixels, strict=True))
    pixels |= zip(state.images.digest, state.images.pixels, strict=True)
    return AbsentAnswers.of(
        len(absent),
        digest=[*absent],
        pixels=[pixels[digest] for digest in absent],
        answer=[*absent.values()],
    )
