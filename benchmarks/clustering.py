"""Our K-means against scikit-learn's and faiss's, at equal quality.

Times are CPU seconds. Quality is the mean squared distance to the cluster's mean.
Each peer runs with its defaults, then with twice the restarts until it is as good as ours
or has taken twice as long. faiss is compared if ``faiss-cpu`` is installed.

    python benchmarks/clustering.py [--rows N --width D --classes K]
"""

import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np
from generated import generate_domain
from measurements import Table, recording_parser
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from crowlib.clustering.kmeans import kmeans
from crowlib.core.arrays import Floats, Ints, group_sums

EQUAL = 1.001  # A cost within 0.1% counts as equal.


def with_sklearn(features: Floats, k: int, restarts: int) -> Ints:
    return KMeans(k, n_init=restarts, random_state=0).fit_predict(features)


def with_faiss(features: Floats, k: int, restarts: int) -> Ints:
    import faiss

    model = faiss.Kmeans(features.shape[1], k, nredo=restarts, seed=0)
    model.train(features)
    return model.assign(features)[1]


def cost(features: Floats, clusters: Ints) -> float:
    sizes = np.bincount(clusters)
    sums = group_sums(features, clusters, len(sizes))
    return float(1 - ((sums**2).sum(axis=1) / sizes.clip(1)).sum() / len(features))


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--width", type=int, default=768)
    parser.add_argument("--classes", type=int, default=345)
    args = parser.parse_args()
    k, table = args.classes, Table("speed", "k-means", record=args.record)
    features, labels = generate_domain(args.rows, args.width, k, domain=0)

    def measure(name: str, fit: Callable[[], Ints]) -> tuple[float, float]:
        start = time.process_time()
        clusters = fit()
        seconds, value = time.process_time() - start, cost(features, clusters)
        ari = adjusted_rand_score(labels, clusters)
        table.add(
            name, {"seconds": seconds, "cost": f"{value:.4f}", "ARI": f"{ari:.3f}"}
        )
        return seconds, value

    our_time, our_cost = measure(
        "crow, best of 10", lambda: kmeans(features, k, seed=0)
    )
    for name, peer in ("scikit-learn", with_sklearn), ("faiss", with_faiss):
        if name == "faiss" and not find_spec("faiss"):
            print("faiss: not compared, since faiss-cpu is not installed")
            continue
        for restarts in 2 ** np.arange(8):
            fit = partial(peer, features, k, int(restarts))
            seconds, value = measure(f"{name}, best of {restarts}", fit)
            if value <= our_cost * EQUAL or seconds > 2 * our_time:
                break


if __name__ == "__main__":
    main()
