"""Seeded K-means with restarts, on cuML or scikit-learn."""

import warnings
from functools import partial
from importlib.util import find_spec

import numpy as np

from crowlib.clustering.seeding import seed_centres
from crowlib.core.arrays import Floats, Ints
from crowlib.core.devices import Device, resolve_device
from crowlib.core.errors import CrowError

MAX_ITER = 300
TOLERANCE = 1e-4
SMALL = 500_000  # Rows times clusters.
SAMPLE_ROWS = 20_000
SAMPLE_ROWS_PER_CLUSTER = 64


def choose_backend(backend: str, device: Device) -> str:
    """Settle ``auto``; refuse ``cuml`` where it cannot run."""
    if backend == "sklearn":
        return backend
    if resolve_device(device) == "cuda" and find_spec("cuml"):
        return "cuml"
    if backend == "cuml":
        raise CrowError(
            "clustering.backend 'cuml' needs a CUDA GPU, a device other than 'cpu' and "
            'the gpu extra (pip install "crowlib[gpu]")'
        )
    return "sklearn"


def kmeans(
    features: Floats,
    n_clusters: int,
    *,
    seed: int,
    restarts: int = 10,
    backend: str = "sklearn",
) -> Ints:
    """Return each row's cluster, numbered without gaps.

    There are fewer than ``n_clusters`` only if there are fewer distinct rows, or if
    cuML leaves a cluster empty.
    """
    if n_clusters > len(features):
        raise CrowError(
            f"cannot form {n_clusters} clusters from {len(features)} images"
        )
    fit = _fit_cuml if backend == "cuml" else _fit_sklearn
    clusters = fit(np.asarray(features, np.float32), n_clusters, seed, restarts)
    return np.unique(clusters, return_inverse=True)[1]


def _fit_sklearn(features: Floats, n_clusters: int, seed: int, restarts: int) -> Ints:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    model = partial(
        KMeans, n_clusters, max_iter=MAX_ITER, tol=TOLERANCE, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if len(features) * n_clusters <= SMALL:
            return model(n_init=restarts).fit_predict(features)
        # Let the restarts compete on a sample, and finish the best one on every row.
        rng = np.random.default_rng(seed)
        size = max(SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER * n_clusters)
        sample = features[np.sort(rng.permutation(len(features))[:size])]
        starts = seed_centres(sample, n_clusters, restarts, rng)
        fits = (model(init=sample[rows], n_init=1).fit(sample) for rows in starts)
        best = min(fits, key=lambda fit: fit.inertia_)
        return model(init=best.cluster_centers_, n_init=1).fit_predict(features)


def _fit_cuml(features: Floats, n_clusters: int, seed: int, restarts: int) -> Ints:
    import cupy
    from cuml.cluster import KMeans

    rows = cupy.asarray(features)
    # scikit-learn scales its tolerance by the mean variance and cuML does not.
    tolerance = max(TOLERANCE * float(rows.var(axis=0).mean()), 1e-12)
    model = KMeans(
        n_clusters=n_clusters,
        init="k-means++",
        n_init=restarts,
        max_iter=MAX_ITER,
        tol=tolerance,
        random_state=seed,
        output_type="numpy",
    )
    return model.fit_predict(rows)
