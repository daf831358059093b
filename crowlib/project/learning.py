"""Apply the learner to a project's state."""

import threading
from dataclasses import replace

import numpy as np

from crowlib.core.arrays import Bools, Floats, Ints, row_blocks
from crowlib.core.vocabulary import spelling
from crowlib.methods.learning.following import News, followers
from crowlib.methods.learning.learner import Learner
from crowlib.methods.learning.patches import is_whole
from crowlib.methods.learning.posterior import NO_CLASS, TEMPERATURE, Belief, Evidence
from crowlib.methods.learning.vocabulary import best_images
from crowlib.project.store.changes import Change
from crowlib.project.store.row_cache import RowCache
from crowlib.project.store.state import State
from crowlib.project.store.tables import NONE, UNSEEN, Images

NAMES_EVERY = 4  # At most one question in so many is for a name that no image has yet.
DECIMALS = 4  # Of a stored confidence, which is as many as predictions.csv shows.


class Labeller:
    """Learns from one state after another, and keeps the work that they share.

    Threads may share it. They take turns to learn.
    """

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._embedding = threading.Lock()
        self._learner: tuple[str, Images, Learner] | None = None
        self._points = (
            "",
            RowCache(),
        )  # A discovery's checksum, and the rows in its space.
        self._named: tuple[str, Ints, Ints] | None = (
            None  # An image list's `best_images`.
        )

    def relabel(self, state: State) -> Change:
        """Work out what the answers since the last time teach the other images."""
        now, usable = state.assignments, state.images.has_features
        new = (now.answer != now.taught) & usable
        free = ~state.confirmed & usable
        labels, replaced = _with_copies(state, new)
        unsettled = free & _unsettled(state, new)
        labels = np.where(unsettled, now.guess, labels)
        free &= labels != NO_CLASS

        evidence = _evidence(state, state.merged[labels])
        arrived = (now.taught == UNSEEN) & ~evidence.named & ~now.reviewed
        belief, redone = self._belief(
            state, evidence, new, (arrived & new) | unsettled | (labels != now.label)
        )
        rows = np.flatnonzero(new & (now.answer > NO_CLASS))
        news = News(
            state.answers[rows], state.merged[now.replaced[rows]], now.together[rows]
        )
        apart = state.apart.take(state.apart.present)
        borders = state.merged[np.c_[apart.first, apart.second]]
        moves = unsettled & (belief.best == state.labels)
        moves |= arrived & np.isin(belief.best, evidence.answers)
        moves[followers(belief, evidence, news, borders)] = True
        moves &= free & (belief.best != evidence.labels)

        confidence = np.where(moves, belief.best_confidence, belief.confidence).round(
            DECIMALS
        )
        clear = free & ~moves & (belief.nearer > 0) & (belief.lead > TEMPERATURE)
        learned = {
            "label": np.where(moves, belief.best, labels),
            "confidence": np.where(free & redone, confidence, now.confidence),
            "proposed": np.where(
                clear, belief.best, np.where(redone | ~free, NONE, now.proposed)
            ),
            "replaced": replaced,
            "taught": np.where(new, now.answer, now.taught),
        }
        return Change().replace(state, assignments=replace(now, **learned))

    def ask(self, state: State, n: int, among: Bools) -> Ints:
        """Choose the rows, among some, whose answers would teach the most.

        Each unused name of the vocabulary gets one question, until those are used up.
        """
        with self._turn:
            # Counting the steps gives them their share even of a few questions at a time.
            turn = state.changes.step[state.head.change[0]]
            places = np.flatnonzero(
                (turn + np.arange(min(n, len(among)))) % NAMES_EVERY == 1
            )
            for_names = self._for_names(state, among)[: len(places)]
            others = among.copy()
            others[for_names] = False
            evidence = _evidence(state, state.labels)
            rows = self._for(state).ask(
                n - len(for_names),
                others,
                evidence,
                state.merged,
                state.assignments.confidence,
            )
        places = places[: len(for_names)] - np.arange(len(for_names))
        return np.insert(rows, places.clip(max=len(rows)), for_names)

    def rivals(self, state: State, rows: Ints, n: int) -> list[Ints]:
        """List the ``n`` likeliest classes of each row, best first."""
        with self._turn:
            evidence = _evidence(state, state.labels)
            return self._for(state).rivals(rows, n, evidence, state.merged)

    def points(self, state: State) -> Floats:
        """Return the images in the discovery's space."""

        def fill(start: int, into: Floats) -> None:
            embedded(state, state.features[start:], into)

        width = state.found.model.classifier.prototypes.shape[1]
        with self._embedding:
            if self._points[0] != state.discovery.checksum:
                self._points = state.discovery.checksum, RowCache()
            return self._points[1].get(state.images.features, width, fill)

    def _for_names(self, state: State, among: Bools) -> Ints:
        """List the likeliest image of each name that no image has, if it is among these."""
        if not (vocabulary := state.found.model.vocabulary):
            return np.zeros(0, np.int64)
        if not (self._named and self._named[0] == state.image_list):
            self._named = state.image_list, *best_images(state.features, vocabulary)
        _, names, rows = self._named
        used = set(map(spelling, state.classes.name[state.sizes[state.merged] > 0]))
        unused = [spelling(vocabulary.names[name]) not in used for name in names]
        return rows[np.array(unused, bool) & among[rows]]

    def _belief(
        self, state: State, evidence: Evidence, new: Bools, unsure: Bools
    ) -> tuple[Belief, Bools]:
        """Score the patches of ``new`` answers and ``unsure`` rows, and mark their rows.

        A small project is scored whole, and so is one that has just been discovered again.
        """
        redone, unseen = np.ones(len(new), bool), state.assignments.taught == UNSEEN
        if not (evidence.answers > NO_CLASS).any():
            return Belief.unchanged(evidence), redone
        answered = new & (state.confirmed | ~unseen)
        in_part = not is_whole(len(new)) and 2 * unseen.sum() < len(new)
        if in_part and not (answered | unsure).any():
            return Belief.unchanged(evidence), ~redone
        with self._turn:
            learner = self._for(state)
            redone = learner.reach(answered, unsure) if in_part else redone
            return learner.believe(evidence, state.merged, redone), redone

    def _for(self, state: State) -> Learner:
        points, found, images = self.points(state), state.found, state.images
        discovery, before, learner = self._learner or ("", images, None)
        self._learner = None  # An interruption may leave it half extended.
        if not (
            learner
            and discovery == state.discovery.checksum
            and _begins_with(images, before)
        ):
            examples = embedded(state, found.examples)
            learner = Learner(points, images.cluster, examples, found.example_classes)
        elif len(images) > len(before):
            learner.extend(points, images.cluster)
        self._learner = state.discovery.checksum, images, learner
        return learner


def _begins_with(images: Images, first: Images) -> bool:
    return images is first or (
        np.array_equal(images.features[: len(first)], first.features)
        and np.array_equal(images.cluster[: len(first)], first.cluster)
    )


def embedded(state: State, features: Floats, into: Floats | None = None) -> Floats:
    """Move features into the discovery's space, where zero rows stay zero."""
    classifier = state.found.model.classifier
    shape = len(features), classifier.prototypes.shape[1]
    rows = np.empty(shape, np.float32) if into is None else into
    for block in row_blocks(len(features), 1024):
        present = features[block].any(axis=1, keepdims=True)
        rows[block] = classifier.embed(features[block]) * present
    return rows


def earlier_labels(state: State, rows: Ints) -> Ints:
    """Return the class that each row had before it was answered or set aside."""
    now, found = state.assignments.take(rows), state.found
    labels = np.where(now.replaced > NO_CLASS, now.replaced, now.guess)
    if (never := labels == NO_CLASS).any():  # It was set aside as it arrived.
        codes = found.model.classifier.predict(state.features[rows[never]])
        labels[never] = found.classes[codes]
    return labels


def _unsettled(state: State, new: Bools) -> Bools:
    """Mark the images that may have followed an answer which has been taken back.

    They are those that came the same way, or all if their class has no other answer.
    """
    now, answers = state.assignments, state.answers
    guesses, taught = state.merged[now.guess], state.merged[now.taught.clip(NO_CLASS)]
    changed = (answers == NONE) | ((answers > NO_CLASS) & (answers != taught))
    gone = new & changed & (taught != NO_CLASS)
    if not gone.any():
        return gone
    routes = guesses * len(state.classes)
    same_way = np.isin(routes + state.labels, (routes + taught)[gone])
    deserted = np.isin(state.labels, np.setdiff1d(taught[gone], answers))
    return same_way | deserted


def _with_copies(state: State, new: Bools) -> tuple[Ints, Ints]:
    """Have near copies follow an image that is set aside, and come back with it.

    Return the columns ``label`` and ``replaced``.
    """
    now, pictures = state.assignments, state.images.original

    def copies(of: Bools) -> Bools:
        return np.isin(pictures, pictures[of]) & ~state.confirmed

    aside, was_aside = now.answer == NO_CLASS, now.label == NO_CLASS
    leave = copies(new & aside) & ~was_aside
    back = np.flatnonzero(
        copies(new & (now.taught == NO_CLASS)) & ~copies(aside) & was_aside
    )
    labels = np.where(leave, NO_CLASS, now.label)
    labels[back] = earlier_labels(state, back)
    return labels, np.where(leave, now.label, now.replaced)


def _evidence(state: State, labels: Ints) -> Evidence:
    now, answers = state.assignments, state.answers
    named = state.classes.named | np.isin(np.arange(len(state.classes)), answers)
    return Evidence(
        labels=labels,
        named=named[labels],
        guesses=state.merged[now.guess],
        confidence=now.guess_confidence,
        answers=np.where(state.images.has_features, answers, NONE),
    )
