"""Find the way through a project's tree of changes: what is in effect, undo and redo."""

from crowlib.core.errors import CrowError
from crowlib.project.store.state import Tables
from crowlib.project.store.tables import NONE

DRAW = "audit"  # Drawing a spot check alters no label, so undo and redo pass over it.


def line_to(state: Tables, change: int) -> list[int]:
    """List the changes from the first one up to the given one."""
    line, parents = [], state.changes.parent.tolist()
    while change != NONE:
        line.append(change)
        change = parents[change]
    return line[::-1]


def steps_taken(state: Tables) -> dict[int, list[int]]:
    """Map each step that led to this state to its changes, in order."""
    return _by_step(state, line_to(state, int(state.head.change[0])))


def reversed_steps(state: Tables) -> set[int]:
    """Find the steps that a later step has reversed."""
    return set(state.steps.undoes[[*steps_taken(state)]].tolist()) - {NONE}


def to_undo(state: Tables) -> int | None:
    """Return the step that undo would take back."""
    _, *later = steps_taken(state)
    return next((s for s in reversed(later) if state.steps.kind[s] != DRAW), None)


def to_redo(state: Tables) -> int | None:
    """Return the step that redo would take again: a draw only if nothing else is left."""
    ahead = [*_ahead(state)]
    return next(
        (s for s in ahead if state.steps.kind[s] != DRAW), min(ahead, default=None)
    )


def is_last(state: Tables, step: int) -> bool:
    """Tell whether a step can simply be taken back, as nothing but draws follow it."""
    return step in steps_taken(state) and step >= (to_undo(state) or 1)


def listings(state: Tables) -> list[int]:
    """List the steps that gave the images their rows: the last discovery, and batches."""
    kinds = {step: state.steps.kind[step] for step in steps_taken(state)}
    start = max(step for step, kind in kinds.items() if kind == "discover" or not step)
    return [start, *(step for step in kinds if step > start and kinds[step] == "add")]


def can_redo_listing(state: Tables) -> bool:
    return any(state.steps.kind[step] in ("discover", "add") for step in _ahead(state))


def after_undo(state: Tables, step: int | None) -> tuple[int, int]:
    """Return the step to take back, and the change that is then the last."""
    if step is None and (step := to_undo(state)) is None:
        raise CrowError("there is nothing to undo")
    return step, int(state.changes.parent[steps_taken(state)[step][0]])


def after_redo(state: Tables) -> tuple[int, int]:
    """Return the step to take again, and the change that is then the last."""
    if (step := to_redo(state)) is None:
        raise CrowError("there is nothing to redo")
    for later, changes in _ahead(state).items():
        if later > step and state.steps.kind[later] != DRAW:
            break
        last = changes[-1]
    return step, last


def n_relabelled(state: Tables, changes: list[int]) -> int:
    """Count the other images whose labels a step changed by learning."""
    return int(state.changes.relabelled[changes].sum())


def route(state: Tables, start: int, end: int) -> tuple[list[int], list[int]]:
    """List the changes to take back, and then those to apply, from one to another."""
    back, forth = [], []
    while start != end:  # A change always has a higher number than its parent.
        if start > end:
            back.append(start)
            start = int(state.changes.parent[start])
        else:
            forth.append(end)
            end = int(state.changes.parent[end])
    return back, forth[::-1]


def _ahead(state: Tables) -> dict[int, list[int]]:
    head, tip = int(state.head.change[0]), int(state.head.tip[0])
    ahead = _by_step(state, route(state, head, tip)[1])
    return {s: changes for s, changes in ahead.items() if s > state.changes.step[head]}


def _by_step(state: Tables, changes: list[int]) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {}
    for change, step in zip(changes, state.changes.step[changes].tolist(), strict=True):
        found.setdefault(step, []).append(change)
    return found
