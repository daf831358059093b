"""The labels that follow from a project's state."""

from dataclasses import dataclass

import numpy as np

from crowlib.artifacts.changes import Images
from crowlib.artifacts.model import Model
from crowlib.classifier import Classifier
from crowlib.core.arrays import Floats, Ints, group_sums, row_blocks, unit_rows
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
    """Applies the learner to one state after another, and keeps what they share."""

    def __init__(self) -> None:
        self._learner: Learner | None = None
        self._built_for: Images | None = None
        self._last: tuple[State, Belief] | None = None

    def belief(self, state: State) -> Belief:
        """Label every image. A confirmed one has its answer, whatever was learned."""
        if self._last and self._last[0] is state:
            return self._last[1]
        evidence = state.evidence
        found = Belief(
            evidence.guesses, evidence.confidence, np.ones(len(state.images))
        )
        if (evidence.answers >= 0).any():
            found = self._for(state).believe(evidence, state.merged)
        answers = state.resolved(state.answers).clip(NO_CLASS)
        belief = Belief(
            np.where(state.confirmed, answers, found.labels),
            np.where(state.confirmed, 1, found.confidence),
            found.scores,
        )
        self._last = state, belief
        return belief

    def ask(self, state: State, n: int) -> Ints:
        learner = self._for(state)
        return learner.ask(n, ~state.confirmed, state.evidence, state.merged)

    def _for(self, state: State) -> Learner:
        images, before, start = state.images, self._built_for, state.start
        if not (self._learner and before and before.features is images.features):
            rows, examples = (
                embedded(state, images.features),
                embedded(state, start.examples),
            )
            self._learner = Learner(
                rows, images.groups, examples, start.example_classes
            )
            self._built_for = images
        return self._learner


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
