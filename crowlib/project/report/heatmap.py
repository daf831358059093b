"""The matching matrix, laid out so that matches run down the diagonal."""

from dataclasses import dataclass

import numpy as np

from crowlib.project.findings import Findings

MAX_ROWS = 400
MAX_COLUMNS = 600
MAX_CELLS = 6000  # Past this, each row loses its faintest cells.


@dataclass(frozen=True)
class Cell:
    row: int
    column: int
    count: int
    share: float
    matched: bool


@dataclass(frozen=True)
class Column:
    """A cluster, named after the label that most of its images ended with."""

    cluster: int
    name: str
    size: int
    novel: bool


@dataclass(frozen=True)
class Heatmap:
    """Known classes by target clusters. Empty cells are left out."""

    rows: list[str]
    columns: list[Column]
    cells: list[Cell]
    complete: bool


def make_heatmap(found: Findings) -> Heatmap:
    counts = found.fit.arrays["cooccurrence"].T[:MAX_ROWS]
    matches = found.fit.arrays["matches"].T
    first_match = np.where(matches.any(axis=0), matches.argmax(axis=0), len(matches))
    codes, sizes = _describe_clusters(found, matches.shape[1])
    order = np.lexsort((codes, first_match))[:MAX_COLUMNS]
    columns = [
        Column(c, found.names[codes[c]], int(sizes[c]), bool(codes[c] >= found.n_known))
        for c in order.tolist()
    ]
    cells = []
    for row, (total, line) in enumerate(
        zip(counts.sum(1), counts[:, order], strict=True)
    ):
        matched = matches[row, order]
        for column in np.lexsort((-line, ~matched))[
            : MAX_CELLS // len(counts)
        ].tolist():
            if (count := int(line[column])) or matched[column]:
                share = count / max(int(total), 1)
                cells.append(Cell(row, column, count, share, bool(matched[column])))
    complete = (len(counts), len(columns)) == matches.shape
    return Heatmap(found.names[: len(counts)], columns, cells, complete)


def _describe_clusters(found: Findings, n_clusters: int) -> tuple[np.ndarray, ...]:
    """Each cluster's commonest final code, and its size."""
    overlap = np.zeros((n_clusters, len(found.names)), np.int32)
    np.add.at(overlap, (found.fit.arrays["clusters"], found.fit.labels), 1)
    return overlap.argmax(axis=1), overlap.sum(axis=1)
