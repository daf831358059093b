"""What a change to a project can hold, and its layout in the journal.

Images are known by their row and classes by their number, so neither depends on a name.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crowlib.artifacts.journal import Tree
from crowlib.artifacts.model import Model, model_from, model_parts
from crowlib.core.arrays import Bools, Floats, Ints
from crowlib.core.errors import CrowError
from crowlib.data.decoding.scales import Scales

UNANSWERED = -1
LEFT_OUT = -2  # Its row was deleted from predictions.csv, which teaches nothing.


@dataclass(frozen=True)
class Class:
    """A class, which is never deleted.

    Attributes
    ----------
    source_names : what the source calls it; none for a novel class
    named : whether its name is a person's, unlike ``novel_3``
    former : its earlier names, and those of the classes that were merged into it
    merged_into : the class that it has become part of
    """

    name: str
    source_names: list[str] = field(default_factory=list)
    named: bool = True
    former: list[str] = field(default_factory=list)
    merged_into: int | None = None

    @property
    def novel(self) -> bool:
        return not self.source_names


@dataclass(frozen=True)
class Images:
    """Arrays with a row for each image.

    Attributes
    ----------
    paths : its name in the project
    folders, files : the number of its folder among the project's, and its path there
    digests : of its content; empty if that has not been read yet
    features : unit rows; zero if it could not be encoded, and no columns before that
    groups : the class that it was first put in
    guesses, confidence, leads, vouched : as in `methods.learning.posterior.Evidence`
    """

    paths: NDArray[np.object_]
    folders: Ints
    files: NDArray[np.object_]
    digests: NDArray[np.object_]
    batches: Ints
    features: Floats
    groups: Ints
    guesses: Ints
    confidence: Floats
    novelty: Floats
    leads: Floats
    vouched: Bools

    def __len__(self) -> int:
        return len(self.paths)

    def take(self, rows: Ints | Bools) -> "Images":
        return Images(*(array[rows] for array in vars(self).values()))

    def join(self, other: "Images") -> "Images":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Images(*map(np.concatenate, pairs))


@dataclass(frozen=True)
class Start:
    """A discovery, which stands alone: its change repeats all that it keeps.

    Attributes
    ----------
    examples, example_classes : a sample of the source's features, and their classes
    shelved : by digest, the answers for images that are no longer in the target
    source_folder, example_files : the source's folder, absolute and as seen from the
        project, and each example's path there. Earlier versions did not store them.
    doubts : why the discovery was unsure of its result, if it was
    """

    model: Model
    examples: Floats
    example_classes: Ints
    shelved: dict[str, int] = field(default_factory=dict)
    source_folder: list[str] = field(default_factory=list)
    example_files: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Change:
    """One step in a project's history. Its parts apply in this order.

    Attributes
    ----------
    kind, summary : the call that made it, and a phrase for people
    folders : new folders of images, each absolute and as seen from the project
    classes : new or changed classes, by number
    images : new images
    updates : new values for fields of `Images`, each with the ``rows`` that it is for
    originals : for every image, the first one that it duplicates, or itself
    answers, drawn : arrays of shape (2, k), of rows and classes: those that a person
        gave, and those that an audit's sample had when it was drawn
    held : whether answers that have not yet taught the other images must go on waiting
    apart : two classes that a person has seen side by side, and found to differ
    undoes : the number of the earlier change that this one reverses
    scales : the model's scales of deep images, with those that a batch has added
    """

    kind: str
    summary: str
    start: Start | None = None
    folders: list[list[str]] = field(default_factory=list)
    classes: dict[int, Class] = field(default_factory=dict)
    images: Images | None = None
    updates: list[dict[str, Any]] = field(default_factory=list)
    originals: Ints | None = None
    answers: Ints | None = None
    drawn: Ints | None = None
    held: bool = False
    apart: list[int] | None = None
    undoes: int | None = None
    scales: Scales | None = None


TEXTS = ("paths", "files", "digests")
# Stored only where they are used, so that an older crow can read the other changes.
OPTIONAL = ("apart", "undoes")


def texts(values: Iterable[str]) -> NDArray[np.object_]:
    return np.fromiter(values, object)


def change_tree(change: Change) -> Tree:
    """Lay a change out for the journal."""
    parts = vars(change).items()
    tree = {key: part for key, part in parts if part is not None or key not in OPTIONAL}
    tree["classes"] = [[n, asdict(entry)] for n, entry in change.classes.items()]
    tree["updates"] = [_with_lists(update) for update in change.updates]
    if change.start:
        tree["start"] = vars(change.start) | {"model": model_parts(change.start.model)}
    if change.images is not None:
        tree["images"] = _with_lists(vars(change.images))
    return tree


def change_from(path: Path, tree: Tree) -> Change:
    if extra := set(tree) - {entry.name for entry in fields(Change)}:
        raise CrowError(
            f"{path} holds {min(extra)!r}, from a newer crow. Upgrade crow."
        )
    parts = dict(tree)
    parts["classes"] = {n: Class(**entry) for n, entry in tree["classes"]}
    parts["updates"] = [_with_arrays(update) for update in tree["updates"]]
    if start := tree["start"]:
        stored = {name: part for name, part in start["model"].items() if part}
        parts["start"] = Start(**start | {"model": model_from(path, stored)})
    if scales := tree.get("scales"):
        parts["scales"] = {kind: tuple(scale) for kind, scale in scales.items()}
    if tree["images"]:
        parts["images"] = Images(**_with_arrays(tree["images"]))
    return Change(**parts)


def _with_lists(arrays: Tree) -> dict[str, Any]:
    return {name: list(a) if name in TEXTS else a for name, a in arrays.items()}


def _with_arrays(arrays: Tree) -> dict[str, Any]:
    return {name: texts(a) if name in TEXTS else a for name, a in arrays.items()}
