"""Apply the learner to a project's state."""

import threading
from dataclasses import replace

import numpy as np

from crowlib.core.arrays import Bools, Floats, Ints, row_blocks
from crowlib.core.vocabulary import spelling
from crowlib.methods.learning.following import News, followers
from crowlib.methods.learning.learner import Learner
from crowlib.methods.learning.posterior import NO_CLASS, TEMPERATURE, Belief, Evidence
from crowlib.methods.learning.vocabulary import best_images
from crowlib.project.store.changes import Change
from crowlib.project.store.state import State
from crowlib.project.store.tables import NONE, UNSEEN

NAMES_EVERY = 4  # At most one question in so many is for a name that no image has yet.
DECIMALS = 4  # Of a stored confidence, which is as many as predictions.csv shows.


class Labeller:
    """Learns from one state after another, and keeps the work that they share.

    Threads may share it. They take turns to learn.
    """

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._learner: Learner | None = None
        self._points: tuple[Floats, Floats] | None = None  # Features, and embedded.
        self._named: tuple[Floats, Ints, Ints] | None = None  # And their `best_images`.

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
        belief = self._belief(state, evidence)
        rows = np.flatnonzero(new & (now.answer > NO_CLASS))
        news = News(
            state.answers[rows], state.merged[now.replaced[rows]], now.together[rows]
        )
        apart = state.apart.take(state.apart.present)
        borders = state.merged[np.c_[apart.first, apart.second]]
        moves = unsettled & (belief.best == state.labels)
        arrived = (now.taught == UNSEEN) & ~evidence.named & ~now.reviewed
        moves |= arrived & np.isin(belief.best, evidence.answers)
        moves[followers(belief, evidence, news, borders)] = True
        moves &= free & (belief.best != evidence.labels)

        confidence = np.where(moves, belief.best_confidence, belief.confidence).round(
            DECIMALS
        )
        clear = free & ~moves & (belief.nearer > 0) & (belief.lead > TEMPERATURE)
        learned = {
            "label": np.where(moves, belief.best, labels),
            "confidence": np.where(free, confidence, now.confidence),
            "proposed": np.where(clear, belief.best, NONE),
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
            others = among & ~np.isin(np.arange(len(among)), for_names)
            evidence = _evidence(state, state.labels)
            rows = self._for(state).ask(
                n - len(for_names), others, evidence, state.merged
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
        features, kept = state.features, self._points
        if not (kept and kept[0] is features):
            self._points = kept = features, embedded(state, features)
        return kept[1]

    def _for_names(self, state: State, among: Bools) -> Ints:
        """List the likeliest image of each name that no image has, if it is among these."""
        if not (vocabulary := state.found.model.vocabulary):
            return np.zeros(0, np.int64)
        if not (self._named and self._named[0] is state.features):
            self._named = state.features, *best_images(state.features, vocabulary)
        _, names, rows = self._named
        used = set(map(spelling, state.classes.name[state.sizes[state.merged] > 0]))
        unused = [spelling(vocabulary.names[name]) not in used for name in names]
        return rows[np.array(unused, bool) & among[rows]]

    def _belief(self, state: State, evidence: Evidence) -> Belief:
        if not (evidence.answers > NO_CLASS).any():
            return Belief.unchanged(evidence)
        with self._turn:
            return self._for(state).believe(evidence, state.merged)

    def _for(self, state: State) -> Learner:
        points, found = self.points(state), state.found
        if not (self._learner and self._learner.rows is points):
            examples = embedded(state, found.examples)
            self._learner = Learner(
                points, state.images.cluster, examples, found.example_classes
            )
        return self._learner


def embedded(state: State, features: Floats) -> Floats:
    """Move features into the discovery's space, where zero rows stay zero."""
    classifier = state.found.model.classifier
    rows = np.empty((len(features), classifier.prototypes.shape[1]), np.float32)
    for block in row_blocks(len(features)):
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
