"""Say what the last step did."""

from dataclasses import dataclass

import numpy as np

from crowlib.project.store import history
from crowlib.project.store.store import Store


@dataclass(frozen=True)
class Outcome:
    """A step and its effects.

    Attributes
    ----------
    number, summary : as in `Project.history`
    new_classes : the names of the classes that it made
    changed : the paths of the other images, whose labels changed by learning from it
    """

    number: int
    summary: str
    new_classes: list[str]
    changed: list[str]


def last_outcome(store: Store) -> Outcome:
    """Describe the last step that is in effect. The store is in a transaction."""
    state = store.state
    step, (decision, *learning) = history.steps_taken(state).popitem()
    before = state.assignments.label.copy()
    for change in reversed(learning):
        rows, labels = store.read_change(change)[1].written("assignments", "label")
        before[rows] = labels
    made = np.arange(1, len(state.classes))
    if step:
        rows, present = store.read_change(decision)[0].written("classes", "present")
        made = rows[present]
    return Outcome(
        step,
        state.steps.summary[step],
        state.classes.name[made[state.classes.present[made]]].tolist(),
        state.images.path[state.merged[before] != state.labels].tolist(),
    )
