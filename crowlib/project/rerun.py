"""Start a project from a discovery, keeping what was decided before it."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from crowlib.artifacts.changes import UNANSWERED, Change, Class, Images, Start
from crowlib.core.arrays import Ints
from crowlib.core.names import novel_names
from crowlib.methods.learning.duplicates import find_originals
from crowlib.project.state import State


@dataclass(frozen=True)
class Continuity:
    """How a discovery relates to the project before it.

    Attributes
    ----------
    classes : all the project's classes, old and new
    numbers : the class of each of the discovery's codes
    earlier : for each image, its row in the project so far, or -1
    """

    classes: list[Class]
    numbers: Ints
    earlier: Ints

    @property
    def names(self) -> list[str]:
        return [self.classes[number].name for number in self.numbers]


def match_images(old: Images, paths: list[str], digests: list[str]) -> Ints:
    """Find each image's earlier row by content, and among copies by name."""
    places = list(zip(old.digests, old.files, strict=True))
    by_place = {place: row for row, place in reversed([*enumerate(places)])}
    pairs = zip(digests, paths, strict=True)
    found = [by_place.get((d, p), by_place.get(("", p), -1)) for d, p in pairs]
    free = defaultdict(list)
    for row in sorted(set(range(len(old))) - set(found), reverse=True):
        free[old.digests[row]].append(row)
    for new, digest in enumerate(digests):
        if found[new] < 0 and free[digest]:
            found[new] = free[digest].pop()
    return np.array(found)


def continue_classes(
    state: State | None,
    labels: Ints,
    earlier: Ints,
    codes: Ints,
    known: list[str],
    reserved: set[str],
) -> Continuity:
    """Match known classes by name, and novel ones by the images that they share.

    ``labels`` are the project's so far and ``codes`` the discovery's. No new group is
    given a ``reserved`` name.
    """
    classes = (
        [replace(c, source_names=[]) for c in state.classes] if state else [Class("")]
    )
    by_name = dict(state.numbers) if state else {}
    if state:
        live = state.numbers.values()
        by_name |= {name: n for n in live for name in state.classes[n].source_names}
    numbers = []
    for name in known:
        if (number := by_name.get(name, len(classes))) == len(classes):
            classes.append(Class(name))
        sources = [*classes[number].source_names, name]
        classes[number] = replace(classes[number], source_names=sources, named=True)
        numbers.append(number)
    shared = np.zeros((max(codes.max() + 1, len(known)), len(classes)))
    np.add.at(shared, (codes[earlier >= 0], labels[earlier[earlier >= 0]]), 1)
    # A class lives on in a group only if each holds at least half of the other.
    shared[2 * shared < np.maximum(shared.sum(0), shared.sum(1, keepdims=True))] = 0
    shared[:, [0, *numbers]] = 0
    shared = shared[len(known) :]
    pairs = zip(*linear_sum_assignment(shared, maximize=True), strict=True)
    heirs = {code: number for code, number in pairs if shared[code, number]}
    names = iter(
        novel_names(len(shared), reserved | (state.taken_names if state else set()))
    )
    for code in range(len(shared)):
        if code not in heirs:
            classes.append(Class(next(names), named=False))
        numbers.append(heirs.get(code, len(classes) - 1))
    return Continuity(classes, np.array(numbers), earlier)


def restart(
    state: State | None,
    link: Continuity,
    start: Start,
    images: Images,
    folder: list[str],
) -> Change:
    """Replace the first batch. Later batches stay, and so does every decision."""
    answers, folders = np.full(len(images), UNANSWERED), [folder]
    if state:
        old, shelved = state.images, dict(state.start.shelved)
        rows = np.flatnonzero(link.earlier >= 0)
        before = link.earlier[rows]
        answers[:] = [shelved.pop(digest, UNANSWERED) for digest in images.digests]
        answers[rows] = state.answers[before]
        images = replace(images, guesses=images.guesses.copy())
        images.batches[rows] = old.batches[before]
        rows, before = rows[old.vouched[before]], before[old.vouched[before]]
        for name in ("guesses", "leads", "vouched"):
            getattr(images, name)[rows] = getattr(old, name)[before]
        absent = ~np.isin(np.arange(len(old)), link.earlier)
        stay = absent & (old.batches > 1)
        for row in np.flatnonzero(absent & ~stay & state.confirmed):
            shelved[old.digests[row]] = int(state.answers[row])
        if stay.any():
            later = old.take(stay)
            paths = distinct_paths(later.paths.tolist(), "earlier", set(images.paths))
            later.paths[:] = paths
            images = images.join(replace(later, folders=later.folders + 1))
            answers = np.concatenate([answers, state.answers[stay]])
            folders += state.folders
        start = replace(start, shelved=shelved)
    answered = np.flatnonzero(answers != UNANSWERED)
    return Change(
        "discover",
        "discover",
        start,
        folders,
        dict(enumerate(link.classes)),
        images,
        originals=find_originals(images.features),
        answers=np.array([answered, answers[answered]]),
    )


def distinct_paths(paths: list[str], prefix: str, taken: set[str]) -> list[str]:
    """Leave a batch's paths as they are or, if any is taken, put all under a prefix."""
    result, number = paths, 0
    while not taken.isdisjoint(result):
        number += 1
        folder = prefix if number == 1 else f"{prefix} ({number})"
        result = [f"{folder}/{path.lstrip('/')}" for path in paths]
    return result
