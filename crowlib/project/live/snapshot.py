"""A project at one moment. Any thread can read it, since nothing in it is altered."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crowlib.artifacts.changes import Change
from crowlib.core.arrays import Ints
from crowlib.core.errors import CrowError
from crowlib.methods.learning.learner import Belief
from crowlib.project.history import History
from crowlib.project.labels import with_answers
from crowlib.project.live.pictures import Pictures
from crowlib.project.live.space import Space
from crowlib.project.state import State
from crowlib.project.text import Suggestions, reads_text, suggestions


@dataclass(frozen=True)
class Snapshot:
    """The state, the labels that go with it, and what is known of its images.

    Attributes
    ----------
    revision, edition : as in `History`. A row means one image within an edition.
    settled : False while ``belief`` lacks what the last answers teach the other images
    suggested : names for the classes that have none, as of the last settled labels
    """

    state: State
    belief: Belief
    changes: tuple[Change, ...]
    revision: str
    edition: str
    settled: bool
    suggested: Suggestions
    space: Space
    pictures: Pictures

    @classmethod
    def of(cls, history: History, pictures: Pictures) -> "Snapshot":
        state, belief = history.state, history.belief
        return cls(
            state=state,
            belief=belief,
            changes=tuple(history.changes),
            revision=history.revision,
            edition=history.edition,
            settled=True,
            suggested=suggestions(state, belief.labels),
            space=Space.of(history.labeller.points(state), state.images.groups),
            pictures=pictures,
        )

    def followed_by(self, history: History) -> "Snapshot":
        """Show further changes to the same edition at once, without learning from them."""
        old, new, belief = self.state, history.state, self.belief
        # These images were moved outright, or owed their label to what is now undone.
        reset = old.images.guesses != new.images.guesses
        reset |= old.confirmed | (belief.labels >= len(new.classes))
        labels = new.merged[np.where(reset, new.images.guesses, belief.labels)]
        confidence = np.where(reset, new.images.confidence, belief.confidence)
        return replace(
            self,
            state=new,
            belief=with_answers(new, Belief(labels, confidence, belief.scores)),
            changes=tuple(history.changes),
            revision=history.revision,
            settled=False,
        )

    def settled_by(self, belief: Belief) -> "Snapshot":
        """Take the labels that the learner has worked out for this state."""
        suggested = suggestions(self.state, belief.labels)
        return replace(self, belief=belief, settled=True, suggested=suggested)

    @property
    def reads_text(self) -> bool:
        return reads_text(self.state)

    @cached_property
    def sizes(self) -> Ints:
        """How many images each class has."""
        return np.bincount(self.belief.labels, minlength=len(self.state.classes))

    def rows(self, given: Sequence[int]) -> Ints:
        """Check numbers that are to stand for images, and drop any repeats."""
        if stray := [row for row in given if not 0 <= row < len(self.state.images)]:
            raise CrowError(f"there is no image {stray[0]}")
        return np.array([*dict.fromkeys(given)], np.int64)

    def number(self, given: int) -> int:
        """Check a class's number, and follow it through any merges."""
        if not 0 <= given < len(self.state.classes):
            raise CrowError("this class is no longer in the project")
        return int(self.state.merged[given])
