"""Why CROW scores less on CLIP ViT-B/16 than the paper does on ViT-L/14.

    python benchmarks/clip_gap.py DATA

Each row changes one thing, on Office-31's six pairs at 16/15 with one seed. DATA holds
office31-clip-b16/, with a file of features for each domain.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from measurements import show
from problems import OFFICE_CLIP, cut
from trials import Trial

from crowlib.clustering.kmeans import kmeans
from crowlib.core.arrays import Ints
from crowlib.evaluation.metrics import (
    clustering_accuracies,
    discovery_accuracies,
    h_score,
)
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.text import TextEncoder
from crowlib.methods.base import Names
from crowlib.methods.crow import prototypes
from crowlib.methods.fitting import fit_task
from crowlib.methods.settings import Settings

N_SEEN, N_CLASSES = 16, 31
VARIANTS: dict[str, dict[str, Any]] = {
    "crow": {},
    "no fine-tuning": {"finetune": {"train": "none"}},
    "logit scale 10": {"logit_scale": 10},
    "logit scale 100": {"logit_scale": 100},
    "full-batch heads": {"clustering": {"prototypes": "full-batch"}},
    "louvain": {"clustering": {"algorithm": "louvain"}},
}


class Pair:
    """A pair of domains, whose K-means clusters all variants share."""

    def __init__(self, trial: Trial, names: Names) -> None:
        self.problem = trial.problem
        self.task = replace(trial.task(N_CLASSES), names=names)
        self.clusters = kmeans(self.problem.target, N_CLASSES, seed=0, restarts=10)

    def crow(
        self, clusters: Ints | None = None, **settings: Any
    ) -> tuple[float, float]:
        clusters = self.clusters if clusters is None else clusters
        with patch.object(prototypes, "kmeans", return_value=clusters):
            found = fit_task("crow", replace(self.task, settings=Settings(**settings)))
        return discovery_accuracies(self.problem.truth, found.labels, N_SEEN)

    def other(self, method: str, **options: Any) -> tuple[float, float]:
        found = fit_task(method, self.task, options)
        return discovery_accuracies(self.problem.truth, found.labels, N_SEEN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    domains, rng = OFFICE_CLIP(parser.parse_args().data), np.random.default_rng(0)
    classes = np.unique(domains[0][0][1]).tolist()
    encode = cache(TextEncoder(backbone_spec("clip-vit-b16"), "cpu"))
    names = Names(
        classes[:N_SEEN], classes[N_SEEN:], lambda texts: encode(tuple(texts))
    )
    pairs = [Pair(Trial(cut(pair, classes, N_SEEN, rng), 0), names) for pair in domains]

    def row(name: str, accuracies: Callable[[Pair], tuple[float, float]]) -> None:
        seen, unseen = np.mean([accuracies(pair) for pair in pairs], axis=0)
        show(name, seen, unseen, h_score(seen, unseen))

    show("", "seen", "unseen", "H-score")
    for name, settings in VARIANTS.items():
        row(name, partial(Pair.crow, **settings))
    row("true clusters", lambda pair: pair.crow(pair.problem.truth))
    row("kmeans", lambda p: clustering_accuracies(p.problem.truth, p.clusters, N_SEEN))
    row("simple", lambda pair: pair.other("simple"))
    row("simple, tuned", lambda pair: pair.other("simple", threshold_scale=0.3))
    row("zero-shot", lambda pair: pair.other("zero-shot"))
    large = ["benchmark:domainnet"]
    row("zero-shot, large", lambda pair: pair.other("zero-shot", vocabulary=large))


if __name__ == "__main__":
    main()
