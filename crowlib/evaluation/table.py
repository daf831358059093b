"""A table of figures, before it is given a format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Cell:
    """A figure. A ``partial`` one averages only some of the pairs, and is never ranked."""

    value: float
    deviation: float | None = None
    partial: bool = False
    interval: tuple[float, float] | None = None

    @classmethod
    def over_seeds(cls, values: np.ndarray, partial: bool = False) -> "Cell | None":
        """Rounded as in ``tables.csv``, so that the two always print alike."""
        if np.isnan(values).any():
            return None
        deviation = round(float(values.std(ddof=1)), 2) if len(values) > 1 else None
        return cls(round(float(values.mean()), 2), deviation, partial)


@dataclass(frozen=True)
class Column:
    """``short`` stands for the title where space counts."""

    title: str
    group: str = ""
    short: str = ""
    ranked: bool = True
    signed: bool = False
    digits: int = 1


@dataclass(frozen=True)
class Line:
    """A line that is not ``ranked`` neither takes nor denies another the emphasis."""

    labels: Sequence[str]
    cells: Sequence[Cell | None]
    notes: Sequence[str] = ()
    ranked: bool = True


@dataclass(frozen=True)
class Table:
    """``labels`` heads the columns of text, which come before ``columns``.

    ``names`` are shown in place of labels and groups, in every format but CSV.
    """

    name: str
    caption: str
    labels: Sequence[str]
    columns: Sequence[Column] = ()
    lines: Sequence[Line] = field(default_factory=list)
    names: Mapping[str, str] = field(default_factory=dict)

    def rank(self, index: int, line: Line) -> int | None:
        """0 for a column's best figure as it is printed, 1 for the next, and so on."""
        cell = line.cells[index]
        if not (cell and line.ranked and self.columns[index].ranked) or cell.partial:
            return None
        cells = [other.cells[index] for other in self.lines if other.ranked]
        rivals = [round(c.value, 1) for c in cells if c and not c.partial]
        if len(rivals) < 2:
            return None
        return sorted(set(rivals), reverse=True).index(round(cell.value, 1))

    def shown(self, label: str) -> str:
        return display_name(label, self.names)


def display_name(label: str, names: Mapping[str, str]) -> str:
    """Look up a label, or the name that comes before its part in parentheses."""
    name, mark, rest = label.partition(" (")
    return names.get(label) or names.get(name, name) + mark + rest
