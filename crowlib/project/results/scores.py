"""Score a project's labels against true ones that the user holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crowlib.core.arrays import Ints
from crowlib.core.errors import CrowError
from crowlib.evaluation.metrics import assign_clusters, discovery_accuracies, h_score
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.project.store.spellings import Spellings, loose_label
from crowlib.project.store.state import Tables


@dataclass(frozen=True)
class Evaluation:
    """What `Project.evaluate` found. Scores run from 0 to 1.

    Attributes
    ----------
    accuracy : the share of right labels. A group without a name stands for the true class
        that it is matched to.
    known, new : the paper's accuracies on the source's classes and on the others, which
        are matched whatever their names; NaN if there is no such image
    h_score : their harmonic mean
    images, confirmed : how many images were scored, and how many a person had labelled
    not_found : the rows of a truth file that are no image of the project
    classes : a frame of ``name``, true ``images``, ``precision``, ``recall`` and the
        ``group`` that was matched to the class
    confusions : a frame of ``truth``, ``label`` and ``images``, the commonest first
    """

    accuracy: float
    known: float
    new: float
    h_score: float
    images: int
    confirmed: int
    not_found: int
    classes: pd.DataFrame = field(repr=False)
    confusions: pd.DataFrame = field(repr=False)


def score(state: Tables, given: Mapping[int, str], not_found: int) -> Evaluation:
    """``given`` has the true class of some of the project's rows."""
    rows = np.array([*given], np.int64)
    names, truth = _numbered(state, [*given.values()])
    labels, n_own = state.labels[rows], len(state.classes)
    is_known = np.r_[~state.novel, np.zeros(len(names) - n_own, bool)]
    codes = np.argsort(np.argsort(~is_known, kind="stable"))
    predicted = np.where(labels == NO_CLASS, -1, codes[labels])
    known, new = discovery_accuracies(codes[truth], predicted, int(is_known.sum()))
    matched, said = ~state.classes.named[labels] & (truth >= n_own), labels.copy()
    found = assign_clusters(truth[matched], labels[matched])
    meaning = dict(zip(labels[matched][found >= 0], found[found >= 0], strict=True))
    for group, number in meaning.items():
        said[labels == group] = number
    return Evaluation(
        accuracy=float((said == truth).mean()),
        known=known / 100,
        new=new / 100,
        h_score=h_score(known, new) / 100,
        images=len(rows),
        confirmed=int(state.confirmed[rows].sum()),
        not_found=not_found,
        classes=_classes(names, truth, said, {n: g for g, n in meaning.items()}),
        confusions=_confusions(names, truth, said),
    )


def _numbered(state: Tables, typed: list[str]) -> tuple[np.ndarray, Ints]:
    """Give each true name its class, or a number after the project's. Return all names."""
    numbers = {
        name: int(state.merged[number])
        for number in range(len(state.classes))
        for name in state.source_names(number)
    } | {state.classes.name[number]: number for number in state.listed}
    # Two names that the truth tells apart stay apart, however alike they are.
    spellings = Spellings(numbers.keys() - set(typed), loose_label)
    names = [None, *state.classes.name[1:]]
    for name in sorted(set(typed) - numbers.keys()):
        if meant := spellings.find(name, "the truth"):
            numbers[name] = numbers[meant]
        else:
            numbers[name] = len(names)
            names.append(name)
    if not typed:
        raise CrowError("no image has a label in the truth")
    return np.array(names, object), np.array([numbers[name] for name in typed])


def _classes(
    names: np.ndarray, truth: Ints, said: Ints, groups: Mapping[int, int]
) -> pd.DataFrame:
    true, labelled, right = (
        pd.Series(np.bincount(codes, minlength=len(names)))
        for codes in (truth, said, truth[truth == said])
    )
    matched = [names[groups[n]] if n in groups else None for n in range(len(names))]
    columns = {
        "name": pd.Series(names, dtype=object),
        "images": true,
        "precision": right / labelled,
        "recall": right / true,
        "group": pd.Series(matched, dtype=object),
    }
    return pd.DataFrame(columns)[true > 0].sort_values("name", ignore_index=True)


def _confusions(names: np.ndarray, truth: Ints, said: Ints) -> pd.DataFrame:
    wrong = np.c_[truth, said][truth != said]
    pairs, counts = np.unique(wrong, axis=0, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    columns = {
        "truth": pd.Series(names[pairs[order, 0]], dtype=object),
        "label": pd.Series(names[pairs[order, 1]], dtype=object),
        "images": counts[order],
    }
    return pd.DataFrame(columns)
