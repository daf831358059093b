"""Say what a step did."""

from dataclasses import dataclass

import numpy as np

from crowlib.core.errors import CrowError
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
    was : the class that each of those had before
    """

    number: int
    summary: str
    new_classes: list[str]
    changed: list[str]
    was: dict[str, str | None]


def read_outcome(store: Store, step: int) -> Outcome:
    """Describe a step that is in effect. The store is in a transaction."""
    state = store.state
    if step not in (steps := history.steps_taken(state)):
        raise CrowError(f"step {step} is not in the history")
    (decision, *learning), was = steps[step], dict[str, str | None]()
    for number in learning:
        (rows, new), (_, old) = (
            change.written("assignments", "label")
            for change in store.read_change(number)
        )
        moved = state.merged[new] != state.merged[old]
        # A later discovery may have numbered the images afresh.
        if all(
            state.steps.kind[later] != "discover" for later in steps if later > step
        ):
            names = state.classes.name[state.merged[old[moved]]]
            paths = state.images.path[rows[moved]]
            was = {p: name or None for p, name in zip(paths, names, strict=True)} | was
    made = np.arange(1, len(state.classes))
    if step:
        rows, present = store.read_change(decision)[0].written("classes", "present")
        made = rows[present]
    made = made[state.classes.present[made]]
    summary, names = state.steps.summary[step], state.classes.name[made].tolist()
    return Outcome(step, summary, names, list(was), was)
