"""Suggest names for the classes of a project that nobody has named yet."""

import threading

import numpy as np

from crowlib.core.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.methods.naming.suggestions import Suggestions, suggest_free_names
from crowlib.project.store.state import State


class Suggester:
    """Keeps each class's sum of features, and adds up again only those that change."""

    def __init__(self, features: Floats) -> None:
        self._features, self._turn = features, threading.Lock()
        self._labels: Ints = np.full(len(features), -1)
        self._sums: dict[int, Floats] = {}

    def __call__(self, state: State) -> Suggestions:
        vocabulary, named = state.found.model.vocabulary, state.classes.named
        used = np.flatnonzero(state.sizes).tolist()
        wanted = [number for number in used if number != NO_CLASS and not named[number]]
        if vocabulary is None or not wanted or not state.images.has_features.any():
            return {}
        with self._turn:
            self._update(state.labels)
            means = unit_rows([self._sums[number] for number in used])
        taken = [name for name, number in state.numbers.items() if named[number]]
        found = suggest_free_names(means, used, vocabulary, taken)
        return {number: found[number] for number in wanted}

    def _update(self, labels: Ints) -> None:
        if not (moved := labels != self._labels).any():
            return
        altered = np.union1d(labels[moved], self._labels[moved])
        rows = np.flatnonzero(np.isin(labels, altered))
        features = self._features if len(rows) == len(labels) else self._features[rows]
        sums = group_sums(
            features, np.searchsorted(altered, labels[rows]), len(altered)
        )
        self._sums |= zip(altered.tolist(), sums, strict=True)
        self._labels = labels
