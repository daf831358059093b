"""A table of figures, before it is given a format."""

from collections.abc import Sequence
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
        deviation = round(float(values.std()), 2) if len(values) > 1 else None
        return cls(round(float(values.mean()), 2), deviation, partial)


@dataclass(frozen=True)
class Column:
    """``short`` stands for the title where space counts."""

    title: str
    group: str = ""
    short: str = ""
    ranked: bool = True
    signed: bool = False


@dataclass(frozen=True)
class Line:
    labels: Sequence[str]
    cells: Sequence[Cell | None]
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Table:
    """``labels`` heads the columns of text, which come before ``columns``."""

    name: str
    caption: str
    labels: Sequence[str]
    columns: Sequence[Column] = ()
    lines: Sequence[Line] = field(default_factory=list)

    def rank(self, index: int, cell: Cell) -> int | None:
        """0 for a column's best figure as it is printed, 1 for the next, and so on."""
        cells = [line.cells[index] for line in self.lines]
        rivals = [round(c.value, 1) for c in cells if c and not c.partial]
        if cell.partial or len(rivals) < 2 or not self.columns[index].ranked:
            return None
        return sorted(set(rivals), reverse=True).index(round(cell.value, 1))
