"""The labels that follow from a project's state."""

import threading
from dataclasses import dataclass

import numpy as np

from crowlib.artifacts.model import Model
from crowlib.classifier import Classifier
from crowlib.core.arrays import Bools, Floats, Ints, group_sums, row_blocks, unit_rows
from crowlib.core.copies import first_copies
from crowlib.core.outliers import fit_outlier_detector
from crowlib.methods.learning.learner import Belief, Learner
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.methods.model import Predictions
from crowlib.project.state import State

MAX_PROTOTYPES = 20_000
CLASS_MEAN_WEIGHT = 0.7  # In an image's prototype, beside 1 for the image itself.
LOGIT_SCALE = 20.0


class Labeller:
    """Applies the learner to one state after another, and keeps what they share.

    Threads may share it. They take turns to learn.
    """

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._learner: Learner | None = None
        self._points: tuple[Floats, Floats] | None = None  # Features, and embedded.
        self._last: tuple[State, Belief] | None = None

    def belief(self, state: State) -> Belief:
        """Label every image. A confirmed one has its answer, whatever was learned."""
        with self._turn:
            if not (self._last and self._last[0] is state):
                self._last = state, with_answers(state, self._learned(state))
            return self._last[1]

    def ask(self, state: State, n: int, among: Bools | None = None) -> Ints:
        """Choose unconfirmed rows, ``among`` some or all, whose answers teach the most."""
        open_rows = ~state.confirmed if among is None else among & ~state.confirmed
        with self._turn:
            return self._for(state).ask(n, open_rows, state.evidence, state.merged)

    def rivals(self, state: State, rows: Ints) -> list[Ints]:
        """List the likeliest classes of each row, best first."""
        with self._turn:
            return self._for(state).rivals(rows, state.evidence, state.merged)

    def points(self, state: State) -> Floats:
        """Return the images in the discovery's space."""
        features, kept = state.images.features, self._points
        if not (kept and kept[0] is features):
            self._points = kept = features, embedded(state, features)
        return kept[1]

    def _learned(self, state: State) -> Belief:
        evidence = state.evidence
        if (evidence.answers >= 0).any():
            return self._for(state).believe(evidence, state.merged)
        return Belief(evidence.guesses, evidence.confidence, np.ones(len(state.images)))

    def _for(self, state: State) -> Learner:
        points, start = self.points(state), state.start
        if not (self._learner and self._learner.rows is points):
            examples = embedded(state, start.examples)
            self._learner = Learner(
                points, state.images.groups, examples, start.example_classes
            )
        return self._learner


def with_answers(state: State, found: Belief) -> Belief:
    """Give each confirmed image its answer."""
    answers = state.resolved(state.answers).clip(NO_CLASS)
    return Belief(
        np.where(state.confirmed, answers, found.labels),
        np.where(state.confirmed, 1, found.confidence),
        found.scores,
    )


def embedded(state: State, features: Floats) -> Floats:
    """Move features into the discovery's space, where zero rows stay zero."""
    classifier = state.start.model.classifier
    rows = np.empty((len(features), classifier.prototypes.shape[1]), np.float32)
    for block in row_blocks(len(features)):
        present = features[block].any(axis=1, keepdims=True)
        rows[block] = classifier.embed(features[block]) * present
    return rows


@dataclass(frozen=True)
class Learned:
    """A model of a project as it is now, with the class of each of its codes.

    ``features`` and ``codes`` are the labelled rows that it was made from, and
    ``answered`` says which of them a person confirmed.
    """

    model: Model
    classes: Ints
    features: Floats
    codes: Ints
    answered: Ints

    def with_answers(self, found: Predictions, features: Floats) -> Predictions:
        """Give each copy of a confirmed image its answer."""
        firsts = first_copies(np.vstack([self.features[self.answered], features]))
        firsts = firsts[len(self.answered) :]
        copies = firsts < len(self.answered)
        labels = found.labels.copy()
        labels[copies] = self.codes[self.answered[firsts[copies]]]
        confidence = np.where(copies, 1, found.confidence)
        return Predictions(
            labels, confidence, found.novelty, found.unfamiliar & ~copies
        )


def learned_model(state: State, labels: Ints) -> Learned:
    """Give each image and source example a prototype, drawn towards its class's mean."""
    start, first = state.start, state.start.model
    usable = state.images.features.any(axis=1)
    usable &= (state.answers >= 0) | ~state.confirmed
    order = np.random.default_rng(0).permutation(np.flatnonzero(usable))
    rows = order[np.argsort(~state.confirmed[order], kind="stable")][:MAX_PROTOTYPES]
    features = np.vstack([start.examples, state.images.features[rows]])
    owners = np.concatenate([state.merged[start.example_classes], labels[rows]])
    used, codes = np.unique(owners, return_inverse=True)
    novel = state.novel[used]
    known_first = np.argsort(novel, kind="stable")
    classes, codes = used[known_first], np.argsort(known_first)[codes]
    points = embedded(state, features)
    means = unit_rows(group_sums(points, codes, len(classes)))
    classifier = Classifier(
        unit_rows(points + CLASS_MEAN_WEIGHT * means[codes]),
        codes,
        int((~novel).sum()),
        LOGIT_SCALE,
        first.classifier.centre,
        first.classifier.projection,
    )
    n_examples = len(start.examples)
    source = slice(n_examples or None)
    outliers = fit_outlier_detector(
        features[source], codes[source], features[n_examples:], codes[n_examples:]
    )
    names = [state.classes[number].name for number in classes]
    model = Model(names, classifier, outliers, first.backbone, {}, first.scorer)
    answered = n_examples + np.flatnonzero(state.confirmed[rows])
    return Learned(model, classes, features, codes, answered)
