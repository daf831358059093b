"""A project's images, classes and history as pandas frames.

Text columns hold objects, because pandas's own text type loses None and stray bytes.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from crowlib.methods.naming.suggestions import Suggestions
from crowlib.project.browse.proposals import Move
from crowlib.project.store import history
from crowlib.project.store.state import State


def image_frame(state: State) -> pd.DataFrame:
    images, names = state.images, state.classes.name[state.labels]
    is_copy = images.original != np.arange(len(images))
    columns = {
        "path": _objects(images.path),
        "label": _objects(name or None for name in names),
        "novel": state.novel[state.labels],
        "confidence": state.assignments.confidence,
        "novelty": images.novelty,
        "confirmed": state.confirmed,
        "batch": images.batch,
        "duplicate_of": _objects(
            path if copy else None
            for path, copy in zip(images.path[images.original], is_copy, strict=True)
        ),
    }
    columns |= {name: _objects(values) for name, values in images.described.items()}
    columns["taken"] = _objects(time or None for time in images.taken)
    return pd.DataFrame(columns, copy=True)


def class_frame(state: State, suggested: Suggestions) -> pd.DataFrame:
    listed = state.listed
    confirmed = np.bincount(state.labels[state.confirmed], minlength=len(state.classes))
    columns = {
        "name": _objects(state.classes.name[listed]),
        "novel": state.novel[listed],
        "images": state.sizes[listed],
        "confirmed": confirmed[listed],
        "suggested": _objects(suggested.get(number, ()) for number in listed),
    }
    return pd.DataFrame(columns)


def pair_frame(state: State, pairs: list[tuple[int, int]]) -> pd.DataFrame:
    first, second = np.array(pairs, np.int64).reshape(-1, 2).T
    names = state.classes.name
    return pd.DataFrame(
        {"first": _objects(names[first]), "second": _objects(names[second])}
    )


def move_frame(state: State, moves: list[Move]) -> pd.DataFrame:
    rows, names = [row for move in moves for row in move.images], state.classes.name
    columns = {
        "path": _objects(state.images.path[rows]),
        "label": _objects(names[state.labels[rows]]),
        "proposed": _objects(names[m.target] for m in moves for _ in m.images),
    }
    return pd.DataFrame(columns)


def history_frame(state: State) -> pd.DataFrame:
    taken = history.steps_taken(state)
    numbers = [*taken]
    steps = state.steps.take(np.array(numbers))
    columns = {
        "step": numbers,
        "kind": _objects(steps.kind),
        "summary": _objects(steps.summary),
        "time": pd.to_datetime(steps.time, utc=True),
        "changed": [history.n_relabelled(state, changes) for changes in taken.values()],
        "undone": np.isin(numbers, [*history.reversed_steps(state)]),
    }
    return pd.DataFrame(columns).set_axis(numbers)


def _objects(values: Iterable[object]) -> pd.Series:
    return pd.Series(np.fromiter(values, object), dtype=object)
