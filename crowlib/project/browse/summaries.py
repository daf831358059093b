"""The plain values in which a `Snapshot` describes classes, images and steps."""

from collections.abc import Sequence
from dataclasses import dataclass

from crowlib.project.steps.spot_check import Accuracy


@dataclass(frozen=True)
class ClassSummary:
    """A class and its counts. The one whose ``id`` is 0 holds the images of no class.

    Attributes
    ----------
    covers : a few of its surest and most typical images
    example : the most typical of the source's images of it
    suggested : names that would suit it, while it has none from a person
    """

    id: int
    name: str
    novel: bool
    named: bool
    images: int
    confirmed: int
    unsure: int
    covers: list[int]
    example: int | None
    suggested: Sequence[str]


@dataclass(frozen=True)
class ImageSummary:
    id: int
    path: str
    label: int
    confidence: float
    confirmed: bool
    unsure: bool
    duplicate_of: str | None


@dataclass(frozen=True)
class Example:
    """One of the source's labelled images."""

    id: int
    path: str


@dataclass(frozen=True)
class Suspect(Example):
    """An example that looks more like the class ``likelier`` than like its ``label``."""

    label: str
    likelier: str


@dataclass(frozen=True)
class StepSummary:
    """A step, with a few of the images that it answered.

    Attributes
    ----------
    changed : how many other images' labels it changed
    undone : whether a later step has reversed it
    """

    id: int
    summary: str
    images: list[int]
    changed: int
    can_undo: bool
    undone: bool


@dataclass(frozen=True)
class SpotCheck:
    """A random sample: its unanswered images, and the estimate from the others."""

    waiting: list[int]
    drawn: int
    checked: int
    right: int
    current: bool
    accuracy: Accuracy | None
