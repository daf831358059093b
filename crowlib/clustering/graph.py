"""Nearest-neighbour graphs, and Leiden clustering on them."""

import random
from functools import partial

import numpy as np
from scipy import sparse

from crowlib.core.arrays import Floats, Ints, group_sums, nearest, unit_rows
from crowlib.core.errors import CrowError

NEIGHBOURS = 14
BISECTIONS = 14
RESOLUTIONS = (1e-3, 1e4)


def sample_rows(n_rows: int, n_clusters: int, rng: np.random.Generator) -> Ints:
    """Enough rows to find ``n_clusters`` in, which bounds the neighbour search."""
    size = max(8192, min(64 * n_clusters, 32768), 2 * n_clusters)
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(rng.choice(n_rows, size, replace=False))


def neighbours(rows: Floats, k: int, queries: Floats | None = None) -> sparse.csr_array:
    """Link each query to its ``k`` nearest rows (or all, if fewer), weighted by cosine.

    Without ``queries``, each row is linked to the nearest other rows. The result has
    shape (n_queries, n_rows).
    """
    from sklearn.neighbors import NearestNeighbors

    k = min(k, len(rows) - (queries is None))
    n_queries = len(rows if queries is None else queries)
    if k == 0 or n_queries == 0:
        return sparse.csr_array((n_queries, len(rows)), dtype=np.float32)
    search = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(rows)
    distances, found = search.kneighbors(queries)
    cosines = (1 - distances**2 / 2).astype(np.float32)
    starts = np.arange(0, found.size + 1, k)
    shape = (n_queries, len(rows))
    return sparse.csr_array((cosines.ravel(), found.ravel(), starts), shape=shape)


def links(graph: sparse.csr_array) -> sparse.csr_array:
    """Set the weight of every edge to 1."""
    ones = np.ones_like(graph.data)
    return sparse.csr_array((ones, graph.indices, graph.indptr), shape=graph.shape)


def one_hot(groups: Ints) -> sparse.csr_array:
    """Link each row to its group, in an array of shape (n, n_groups)."""
    ones, starts = np.ones(len(groups), np.float32), np.arange(len(groups) + 1)
    shape = (len(groups), groups.max(initial=-1) + 1)
    return sparse.csr_array((ones, groups, starts), shape=shape)


def mutual_graph(rows: Floats, k: int, one_sided: float) -> sparse.csr_array:
    """Link neighbours both ways: by 1 if they choose each other, else by ``one_sided``."""
    chosen = links(neighbours(rows, k))
    mutual = chosen.multiply(chosen.T)
    return ((1 - 2 * one_sided) * mutual + one_sided * (chosen + chosen.T)).tocsr()


def random_walk(graph: sparse.csr_array) -> sparse.csr_array:
    """Scale each row's links to sum to 1."""
    return sparse.diags_array(1 / graph.sum(axis=1).clip(1e-6)) @ graph


def smooth(
    graph: sparse.csr_array, values: Floats, share: float, steps: int = 3
) -> Floats:
    """Mix each row's values with its neighbours', which get ``share`` at each step."""
    walk, smoothed = share * random_walk(graph), values
    for _ in range(steps):
        smoothed = (1 - share) * values + walk @ smoothed
    return smoothed


def leiden(
    features: Floats, n_clusters: int, *, seed: int, louvain: bool = False
) -> Ints:
    """Cluster unit rows by the Leiden algorithm, numbering clusters without gaps.

    Mutual neighbours weigh double, and the resolution is bisected to ``n_clusters``.
    Where no resolution gives exactly that many, the smallest surplus clusters join
    their most similar ones. Large inputs are clustered on a seeded sample, and each
    other row joins the nearest cluster mean. ``louvain`` takes Leiden's predecessor.
    """
    if n_clusters > len(features):
        raise CrowError(
            f"cannot form {n_clusters} clusters from {len(features)} images"
        )
    sample = sample_rows(len(features), n_clusters, np.random.default_rng(seed))
    rows = features[sample]
    found = _bisect(links(neighbours(rows, NEIGHBOURS)), n_clusters, seed, louvain)
    means = unit_rows(group_sums(rows, found, found.max() + 1))
    largest = np.argsort(-np.bincount(found), kind="stable")[:n_clusters]
    homes = nearest(means, means[largest])
    homes[largest] = np.arange(len(largest))
    clusters = nearest(features, means[largest])
    clusters[sample] = homes[found]
    return clusters


def _bisect(edges: sparse.csr_array, n_clusters: int, seed: int, louvain: bool) -> Ints:
    """Search for the coarsest partition with at least ``n_clusters`` clusters."""
    import igraph

    upper = sparse.triu(edges + edges.T, 1).tocoo()
    graph = igraph.Graph(edges.shape[0], np.column_stack(upper.coords).tolist())
    partition = partial(graph.community_leiden, "modularity")
    if louvain:
        partition = partial(graph.community_multilevel)
    best = np.arange(graph.vcount())
    low, high = RESOLUTIONS
    igraph.set_random_number_generator(random.Random(seed))
    try:
        for _ in range(BISECTIONS):
            if best.max() + 1 == n_clusters:
                break
            resolution = (low * high) ** 0.5
            found = partition(weights=upper.data.tolist(), resolution=resolution)
            if len(found) < n_clusters:
                low = resolution
            else:
                high = resolution
                best = min(np.array(found.membership), best, key=np.max)
    finally:
        igraph.set_random_number_generator(random)
    return best
