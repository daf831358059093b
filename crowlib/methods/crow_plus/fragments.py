"""Cut the target into fragments: groups so small that each holds one class."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from crowlib.clustering.graph import links, neighbours
from crowlib.clustering.ward import components, ward_merges
from crowlib.core.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.core.copies import first_copies
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.space import Space

MAX_NEIGHBOURS = 30
OWN_WEIGHT = 0.3
ONE_SIDED_WEIGHT = 0.35  # Of a neighbour who does not return the choice.
FRAGMENTS_PER_CLASS = 4
MIN_FRAGMENTS = 64


@dataclass(frozen=True)
class Fragments:
    """The sampled target rows of a `Space`, in fragments.

    Attributes
    ----------
    of_rows : array of shape (m,)
        Each row's fragment.
    smoothed : array of shape (m, d), unit rows
    sums, smoothed_sums : arrays of shape (n_fragments, d)
    graph : symmetric array of shape (m, m), which links rows to their neighbours
    rough_clusters : array of shape (m,)
        The clusters of Ward's rule alone, without the source's labels.
    n_classes : the number of classes that all this was sized for
    """

    of_rows: Ints
    smoothed: Floats
    sums: Floats
    smoothed_sums: Floats
    graph: sparse.csr_array
    rough_clusters: Ints
    n_classes: int

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.of_rows)

    @property
    def class_size(self) -> float:
        return len(self.of_rows) / self.n_classes


def find_fragments(space: Space, n_classes: int, recipe: Recipe) -> Fragments:
    """Smooth both domains together, and cut Ward's tree of the target low down."""
    target, n_rows = space.target, len(space.target)
    firsts = first_copies(target)  # A condensed class is copies, which must not part.
    n_distinct = len(np.unique(firsts))
    n_classes = min(n_classes, n_distinct)
    class_size = n_rows / n_classes
    k = min(round(2 * class_size**0.5), int(class_size / 2), MAX_NEIGHBOURS)
    # Source rows link the parts of a class that the target's own rows leave apart.
    smoothed = smooth(np.vstack([target, space.source]), k, recipe.smoothing)[firsts]
    merges = ward_merges(smoothed)
    count = min(max(FRAGMENTS_PER_CLASS * n_classes, MIN_FRAGMENTS), n_distinct)
    of_rows = components(merges[: n_rows - count], n_rows)
    graph = links(neighbours(target, max(k, 1)))
    return Fragments(
        of_rows,
        smoothed,
        group_sums(target, of_rows, count),
        group_sums(smoothed, of_rows, count),
        graph + graph.T,
        components(merges[: n_rows - n_classes], n_rows),
        n_classes,
    )


def smooth(rows: Floats, k: int, rounds: int) -> Floats:
    """Average each row with its ``k`` neighbours, favouring the mutual ones."""
    if not k:
        return rows
    graph = neighbours(rows, k)
    graph.data = np.exp(graph.data - 1)
    mutual = graph.minimum(graph.T)
    graph = mutual + ONE_SIDED_WEIGHT * (graph.maximum(graph.T) - mutual)
    for _ in range(rounds):
        rows = unit_rows(OWN_WEIGHT * rows + graph @ rows)
    return rows
