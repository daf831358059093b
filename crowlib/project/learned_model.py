"""A model of all that a project has learned, to label further images with."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from crowlib.artifacts.model import Model
from crowlib.classifier import Classifier
from crowlib.core.arrays import Bools, Floats, Ints, group_sums, unit_rows
from crowlib.core.copies import first_copies
from crowlib.methods.model import Predictions
from crowlib.outliers import fit_outlier_detector
from crowlib.project.store.state import State

MAX_PROTOTYPES = 20_000
# In the regression, beside its confidence for an image that nobody has confirmed.
ANSWER_WEIGHT, EXAMPLE_WEIGHT, RIDGE = 10, 2, 2
NEAREST_WEIGHT, LOGIT_SCALE = 0.3, 6.0

log = logging.getLogger(__name__)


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


def present_model(state: State) -> tuple[Model, Learned | None]:
    """Return the model for further images, and what it learned since the discovery.

    Until then it is the discovery's own, with the names that its classes have now.
    """
    decided = state.confirmed.any() or state.assignments.reviewed.any()
    if decided and not state.images.has_features.any():
        log.warning(
            "The project has not learned from your answers yet, since it lacks its "
            "images' features. Its first model is used, with the present names."
        )
    elif decided or state.images.batch.max() > 1:
        learned = learned_model(state)
        return learned.model, learned
    names = state.classes.name[state.merged[state.found.classes]]
    return replace(state.found.model, classes=names.tolist()), None


def learned_model(state: State, without: Bools | None = None) -> Learned:
    """Score a class by ridge regression, plus the cosine to its nearest labelled image.

    The features are only centred, as the discovery's space fits just the images it saw.
    It learns nothing from the rows that ``without`` marks.
    """
    found, first = state.found, state.found.model
    usable = state.images.has_features & ((state.answers >= 0) | ~state.confirmed)
    usable = usable if without is None else usable & ~without
    order = np.random.default_rng(0).permutation(np.flatnonzero(usable))
    rows = order[np.argsort(~state.confirmed[order], kind="stable")][:MAX_PROTOTYPES]
    features = np.vstack([found.examples, state.features[rows]])
    owners = np.concatenate([state.merged[found.example_classes], state.labels[rows]])
    used, codes = np.unique(owners, return_inverse=True)
    novel = state.novel[used]
    known_first = np.argsort(novel, kind="stable")
    classes, codes = used[known_first], np.argsort(known_first)[codes]
    n_examples, centre = len(found.examples), first.classifier.centre
    points = features if centre is None else unit_rows(features - centre)
    weights = np.where(state.confirmed, ANSWER_WEIGHT, state.assignments.confidence)
    weights = np.r_[[EXAMPLE_WEIGHT] * n_examples, weights[rows]].astype(np.float32)
    weighted = points * weights[:, None]
    gram = points.T @ weighted + RIDGE * np.eye(points.shape[1], dtype=np.float32)
    directions = np.linalg.solve(gram, group_sums(weighted, codes, len(classes)).T).T
    prototypes = directions[codes] + NEAREST_WEIGHT * points
    classifier = Classifier(prototypes, codes, int((~novel).sum()), LOGIT_SCALE, centre)
    source = slice(n_examples or None)
    outliers = fit_outlier_detector(
        features[source], codes[source], features[n_examples:], codes[n_examples:]
    )
    names = state.classes.name[classes].tolist()
    model = Model(names, classifier, outliers, first.backbone, {}, first.scorer)
    answered = n_examples + np.flatnonzero(state.confirmed[rows])
    return Learned(model, classes, features, codes, answered)
