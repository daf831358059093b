"""Which backbone to choose: the accuracy of crow-plus's default run, and the cost.

    python benchmarks/backbones.py accuracy DATA [--whole] [--backbones NAME...]
    python benchmarks/backbones.py cost DATA

DATA holds the images in office31/, grocery/ and emoji/. Every backbone gets the same
seeded subset of each class, unless --whole is given. Features that DATA already has, in
the folders that problems.py names, are not encoded again.
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations
from pathlib import Path

import numpy as np
from measurements import Table, show
from problems import Domain, Kind, Pair, Pairs, by_family, read_domain
from trials import Trial, score

from crowlib.artifacts.features import read_paths
from crowlib.core.errors import CrowError
from crowlib.data.files import ImageFiles, find_images
from crowlib.data.precomputed import list_npz
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.backbones.weights import fetch
from crowlib.features.embedder import cache_folder
from crowlib.features.extraction import encode_files
from crowlib.features.recipe import Recipe
from crowlib.features.settings import Extract

BACKBONES = ("dinov2-small", "dinov2-base", "clip-vit-b16", "siglip-base")
# How many images of each class a domain's subset keeps.
PER_CLASS = {
    "office31": {"amazon": 8, "dslr": 8, "webcam": 8},
    "emoji": {"openmoji": 10, "outline": 10, "twemoji": 10},
    "grocery": {"catalogue": 1, "shops-a": 3, "shops-b": 8},
}
PROBLEMS = ("office", "emoji", "shops", "shops-coarse", "catalogue")
SEEDS = 3
TIMED_IMAGES = 12


@dataclass(frozen=True)
class Features:
    """One backbone's view of the images."""

    backbone: str
    whole: bool
    cache: Path

    def pairs(self, data_set: str, *domains: str) -> Pairs:
        """From the first of two domains to the second, or among all of the set's."""

        def read(data: Path) -> list[Pair]:
            wanted = [domains] if domains else permutations(PER_CLASS[data_set], 2)
            return [
                (domain(self, data, data_set, a), domain(self, data, data_set, b))
                for a, b in wanted
            ]

        return read

    def problems(self) -> dict[str, Kind]:
        shops = self.pairs("grocery", "shops-a", "shops-b")
        return {
            "office": Kind("office31", self.pairs("office31")),
            "emoji": Kind("emoji", self.pairs("emoji")),
            "shops": Kind("grocery", shops),
            "shops-coarse": Kind("grocery", by_family(shops)),
            "catalogue": Kind("grocery", self.pairs("grocery", "catalogue", "shops-b")),
        }


@cache
def domain(features: Features, data: Path, data_set: str, name: str) -> Domain:
    files = find_images(data / data_set / name)
    if not features.whole:
        files = subset(files, PER_CLASS[data_set][name])
    classes = np.array([Path(path).parent.name for path in files.paths])
    folder = data / f"{data_set}-{features.backbone.replace('-vit', '')}"
    if folder.is_dir():
        return read_domain(folder, name)[0][rows_of(files, folder, name)], classes
    encoded = encode_files(
        files,
        backbone_spec(features.backbone),
        features.cache / "features",
        settings=Extract(precision="float32"),
    )
    encoded.require_all()
    return encoded.features, classes


def subset(files: ImageFiles, per_class: int) -> ImageFiles:
    classes = np.array([Path(path).parent.name for path in files.paths])
    order = np.random.default_rng(0).permutation(len(files))
    kept = [order[classes[order] == name][:per_class] for name in np.unique(classes)]
    return files.take(np.sort(np.concatenate(kept)))


def rows_of(files: ImageFiles, folder: Path, name: str) -> list[int]:
    """Find images among stored features, by their class folder and file name."""
    stored = folder / f"{name}.npz"
    paths = (
        list_npz(stored).files.paths
        if stored.exists()
        else read_paths(stored.with_suffix(".h5"))
    )
    row_of = {Path(path).parts[-2:]: row for row, path in enumerate(paths)}
    return [row_of[Path(path).parts[-2:]] for path in files.paths]


def accuracy(
    data: Path, backbones: Sequence[Features], problems: Sequence[str], table: Table
) -> None:
    def h_score(kind: Kind) -> float:
        seeds = range(
            1 if len(kind.pairs(data)) > 1 else SEEDS
        )  # Each pair draws anew.
        trials = [Trial(p, seed) for seed in seeds for p in kind.problems(data, seed)]
        return score(trials, [trial.fit().labels for trial in trials])

    for features in backbones:
        kinds = features.problems()
        table.add(features.backbone, {name: h_score(kinds[name]) for name in problems})


def cost(data: Path, backbones: Sequence[Features]) -> None:
    """Time the encoding of photographs, decoding included and loading not."""
    from crowlib.features.encoder import Encoder

    files = find_images(data / "grocery/shops-b")
    paths = [files.root / path for path in files.paths[:TIMED_IMAGES]]
    show("", "MB", "images/CPUs")
    for features in backbones:
        spec = backbone_spec(features.backbone)
        encoder = Encoder(Recipe(backbone=spec, precision="float32"), "cpu", None)
        list(encoder.encode(paths[:2], None))
        start = time.process_time()
        list(encoder.encode(paths, None))
        rate = len(paths) / (time.process_time() - start)
        show(features.backbone, f"{fetch(spec).stat().st_size / 1e6:.0f}", rate)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("part", choices=("accuracy", "cost"))
    add("data", type=Path)
    add("--backbones", nargs="+", default=BACKBONES, metavar="NAME")
    add("--whole", action="store_true", help="use every image")
    add("--problems", nargs="+", choices=PROBLEMS, default=PROBLEMS, metavar="NAME")
    add("--cache", type=Path, help="default: that of the crow command")
    add("--record", action="store_true", help="keep the scores in benchmarks/measured/")
    given = parser.parse_args()
    try:
        kept = cache_folder(given.cache)
        backbones = [Features(name, given.whole, kept) for name in given.backbones]
        if given.part == "cost":
            cost(given.data, backbones)
        else:
            name = "backbones" + ", whole" * given.whole
            table = Table("accuracy", name, given.data, record=given.record)
            accuracy(given.data, backbones, given.problems, table)
    except CrowError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
