"""What a project does with a backbone that reads text: suggest names, and search."""

from collections.abc import Iterable

import numpy as np

from crowlib.core.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.core.errors import CrowError
from crowlib.core.vocabulary import Vocabulary, spelling
from crowlib.features.backbones.registry import backbone_spec, require_text
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.methods.naming.suggestions import suggest_names
from crowlib.project.state import State

Suggestions = dict[int, tuple[str, ...]]


def suggestions(state: State, labels: Ints) -> Suggestions:
    """Suggest names, by class number, for the classes that nobody has named yet."""
    vocabulary = state.start.model.vocabulary
    if vocabulary is None or not state.encoded:
        return {}
    named = [name for name, n in state.numbers.items() if state.classes[n].named]
    found = suggest(state.images.features, labels, vocabulary, named)
    return {
        n: s for n, s in found.items() if n != NO_CLASS and not state.classes[n].named
    }


def suggest(
    features: Floats, labels: Ints, vocabulary: Vocabulary, taken: Iterable[str]
) -> Suggestions:
    """Suggest names for each label in use, except names that a class has already."""
    used, groups = np.unique(labels, return_inverse=True)
    means = unit_rows(group_sums(features, groups, len(used)))
    barred = set(map(spelling, taken))
    return {
        label: tuple(name for name in names if spelling(name) not in barred)
        for label, names in zip(
            used.tolist(), suggest_names(means, vocabulary), strict=True
        )
    }


def reads_text(state: State) -> bool:
    saved = state.start.model.backbone
    return bool(saved and backbone_spec(saved.name).has_text)


def check_search(state: State, text: object) -> None:
    if not isinstance(text, str) or not text.strip():
        raise CrowError(f"search needs some words to look for, not {text!r}")
    if (saved := state.start.model.backbone) is None:
        raise CrowError(
            "search needs a backbone that reads text, and this project was made from "
            "precomputed features. If they are such a backbone's, name it with "
            "crow discover --backbone"
        )
    require_text(backbone_spec(saved.name), "search")


def best_matches(features: Floats, query: Floats, n: int) -> Ints:
    """Return the rows most like the query, best first. Unreadable images are zero rows."""
    cosines = features @ query
    rows = np.flatnonzero(cosines)
    if 0 < n < len(rows):
        rows = rows[cosines[rows] >= np.partition(cosines[rows], -n)[-n]]
    return rows[np.argsort(-cosines[rows], kind="stable")[:n]]
