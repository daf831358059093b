"""Why CROW trails K-means on CLIP's features, when the paper's is 8 points ahead.

    python benchmarks/clip_gap.py DATA office31-clip-b16 [--record]

Each row changes one thing, on Office-31's six pairs at 16/15. DATA holds the named folder,
with a file of features for each domain. Some rows read target labels, to locate a loss.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
from measurements import Table, recording_parser
from numpy.typing import NDArray
from problems import read_domain

from crowlib.clustering.kmeans import kmeans
from crowlib.core.arrays import Floats, Ints
from crowlib.data.benchmarks import BENCHMARKS
from crowlib.evaluation.metrics import (
    Accuracies,
    assign_clusters,
    clustering_accuracies,
    discovery_accuracies,
    h_score,
)
from crowlib.experiment.loading import shuffled
from crowlib.methods.base import Domain, Task
from crowlib.methods.crow.finetune import finetune
from crowlib.methods.crow.matching import (
    Matches,
    count_cooccurrence,
    join_prototypes,
    match_prototypes,
)
from crowlib.methods.crow.prototypes import Clusters, cluster_target, train_prototypes
from crowlib.methods.settings import Clustering, Settings

OFFICE = BENCHMARKS["office31"]
N_SEEN, N_CLASSES = 16, len(OFFICE.classes)
SCALE, THRESHOLD = Settings().logit_scale, Settings().matching.threshold
CLUSTERINGS = {
    "K-means": Clustering(),
    "Louvain": Clustering(algorithm="louvain"),
}


@dataclass(frozen=True)
class Images:
    """A domain's features and class names, with its clusters by each algorithm."""

    features: Floats
    names: NDArray[np.str_]
    clusters: dict[str, Clusters]

    def codes(self, order: Sequence[str]) -> Ints:
        return np.array([order.index(name) for name in self.names])


def clustered(folder: Path, domain: str, seed: int) -> Images:
    features, names = read_domain(folder, domain)
    rows = shuffled(len(names))
    run = partial(cluster_target, scale=SCALE, seed=seed, device="cpu")
    found = {k: run(features[rows], N_CLASSES, how) for k, how in CLUSTERINGS.items()}
    return Images(features[rows], names[rows], found)


class Pair:
    """CROW's steps on one pair, where the first classes of ``order`` are the seen ones."""

    def __init__(
        self, source: Images, target: Images, order: Sequence[str], seed: int
    ) -> None:
        self.source, self.target, self.order = source, target, order
        self.codes, self.truth = source.codes(order), target.codes(order)
        known = self.codes < N_SEEN
        sides = Domain(source.features[known]), self.codes[known]
        self.task = Task(*sides, Domain(target.features), N_CLASSES, seed)
        self.train = partial(train_prototypes, scale=SCALE, seed=seed)
        self.seen = self.train(self.task.source.features, self.task.labels, N_SEEN)

    def matches(self, clusters: Clusters) -> Matches:
        source = self.task.source.features, self.task.labels, N_SEEN
        counts = count_cooccurrence(*source, clusters.prototypes)
        return match_prototypes(counts, threshold=THRESHOLD)

    def true_matches(self, clusters: Clusters) -> Matches:
        """Name the clusters as the score of K-means does."""
        classes = np.empty(len(clusters.prototypes), np.int64)
        classes[clusters.assignments] = assign_clusters(
            self.truth, clusters.assignments
        )
        matches = classes[:, None] == np.arange(N_SEEN)
        return Matches(matches.astype(np.int64), matches.astype(np.float32), matches)

    def crow(
        self,
        clusters: Clusters,
        matches: Matches | None = None,
        seen: Floats | None = None,
    ) -> Accuracies:
        seen = self.seen if seen is None else seen
        matches = matches or self.matches(clusters)
        head = join_prototypes(seen, clusters.prototypes, matches, SCALE)
        found = finetune(head, self.task).head.predict(self.target.features)
        return discovery_accuracies(self.truth, found, N_SEEN)

    def leaked(self) -> Floats:
        """Train the seen prototypes on all classes, as the authors' code does."""
        return self.train(self.source.features, self.codes, N_CLASSES)[:N_SEEN]

    def claimed(self, clusters: Clusters) -> Iterator[str]:
        """Name each seen class that matches a cluster of an unseen one, and that one."""
        for cluster, code in np.argwhere(self.matches(clusters).matches):
            most = np.bincount(self.truth[clusters.assignments == cluster]).argmax()
            if most >= N_SEEN:
                yield f"{self.order[code]} claims {self.order[int(most)]}"


def changes(pair: Pair) -> Iterator[tuple[str, Accuracies]]:
    features, seed = pair.target.features, pair.task.seed
    once = kmeans(features, N_CLASSES, seed=seed, restarts=1)
    yield "K-means alone, one start", clustering_accuracies(pair.truth, once, N_SEEN)
    for name, clusters in pair.target.clusters.items():
        alone = clustering_accuracies(pair.truth, clusters.assignments, N_SEEN)
        yield f"{name} alone", alone
        yield f"crow on {name}", pair.crow(clusters)
    clusters = pair.target.clusters["K-means"]
    yield "crow, true matches", pair.crow(clusters, pair.true_matches(clusters))
    yield "crow, leak", pair.crow(clusters, seen=pair.leaked())
    assert OFFICE.unida_order
    other = Pair(pair.source, pair.target, OFFICE.unida_order, seed)
    for name, clusters in pair.target.clusters.items():
        alone = clustering_accuracies(other.truth, clusters.assignments, N_SEEN)
        yield f"{name} alone, UniDA order", alone
        yield f"crow on {name}, UniDA order", other.crow(clusters)


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("features", help="a folder in DATA")
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    rows, claims = defaultdict(list), Counter[str]()
    for seed in range(given.seeds):
        folder = given.data / given.features
        domains = [clustered(folder, name, seed) for name in OFFICE.domains]
        for source, target in permutations(domains, 2):
            pair = Pair(source, target, OFFICE.classes, seed)
            claims.update(pair.claimed(target.clusters["K-means"]))
            for name, accuracies in changes(pair):
                rows[name].append(accuracies)
    table = Table("clip_gap", given.features, given.data, record=given.record)
    for name, found in rows.items():
        seen, unseen = np.mean(found, axis=0)
        table.add(name, {"seen": seen, "unseen": unseen, "H": h_score(seen, unseen)})
    runs = len(rows["crow on K-means"])
    commonest = {claim: f"{n} of {runs}" for claim, n in claims.most_common(5)}
    table.add("wrong matches", {"in a run": claims.total() / runs, **commonest})


if __name__ == "__main__":
    main()
