"""Apply the learner to a project's state."""

import threading

import numpy as np

from crowlib.core.arrays import Bools, Floats, Ints, row_blocks
from crowlib.methods.learning.learner import Belief, Learner
from crowlib.methods.learning.posterior import Evidence
from crowlib.project.store.changes import Change
from crowlib.project.store.state import State

DECIMALS = 4  # Of a stored confidence, which is as many as predictions.csv shows.


class Labeller:
    """Learns from one state after another, and keeps the work that they share.

    Threads may share it. They take turns to learn.
    """

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._learner: Learner | None = None
        self._points: tuple[Floats, Floats] | None = None  # Features, and embedded.

    def relabel(self, state: State) -> Change:
        """Work out what the decisions teach the images that are not confirmed."""
        found, now = self._belief(state), state.assignments
        # An image that keeps its guess keeps that class's own number, even if merged.
        labels = np.where(
            found.labels == state.merged[now.guess], now.guess, found.labels
        )
        confidence = found.confidence.astype(float).round(DECIMALS)
        free = ~state.confirmed & state.images.has_features
        moved = np.flatnonzero(free & (labels != now.label))
        reweighed = np.flatnonzero(free & (confidence != now.confidence))
        change = Change().set("assignments", moved, label=labels[moved])
        return change.set("assignments", reweighed, confidence=confidence[reweighed])

    def scores(self, state: State) -> Floats:
        """Return how strongly the answers hold each image in its class."""
        return self._belief(state).scores

    def ask(self, state: State, n: int, among: Bools) -> Ints:
        """Choose the rows, among some, whose answers would teach the most."""
        with self._turn:
            return self._for(state).ask(n, among, _evidence(state), state.merged)

    def rivals(self, state: State, rows: Ints) -> list[Ints]:
        """List the likeliest classes of each row, best first."""
        with self._turn:
            return self._for(state).rivals(rows, _evidence(state), state.merged)

    def points(self, state: State) -> Floats:
        """Return the images in the discovery's space."""
        features, kept = state.features, self._points
        if not (kept and kept[0] is features):
            self._points = kept = features, embedded(state, features)
        return kept[1]

    def _belief(self, state: State) -> Belief:
        evidence = _evidence(state)
        if not (evidence.answers >= 0).any():
            nothing = np.zeros(len(state.images))
            return Belief(evidence.guesses, evidence.confidence, nothing)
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


def _evidence(state: State) -> Evidence:
    now, guesses = state.assignments, state.merged[state.assignments.guess]
    return Evidence(
        guesses=guesses,
        confidence=now.guess_confidence,
        answers=np.where(state.images.has_features, state.answers, -1),
        bonus=now.bonus,
        reviewed=now.reviewed,
        named=state.classes.named[guesses],
    )
