"""Files of the stages after extraction: shared values, and a group for each seed."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py

from crowlib.artifacts.files import creating, get, put, reading

SEED_PREFIX = "seed_"
# For each kind, the names at the file's root and those in each seed's group.
LAYOUTS = {
    "selection": (["rows"], []),
    "counts": ([], ["n_classes", "candidates", "scores"]),
    "clusters": (["rows"], ["assignments", "prototypes", "backend"]),
    "prototypes": (["classes"], ["prototypes"]),
    "matching": (["classes"], ["cooccurrence", "distribution", "matches"]),
    "checkpoint": (["classes"], ["classifier", "tail", "losses"]),
    "predictions": (
        ["classes", "rows"],
        ["labels", "confidence", "novelty", "notes", "losses"],
    ),
}


@dataclass(frozen=True)
class Stage:
    """The contents of a stage's file, under the names in `LAYOUTS`."""

    shared: dict[str, Any]
    seeds: dict[int, dict[str, Any]]


def write_stage(path: Path, kind: str, stage: Stage, origin: Mapping[str, Any]) -> None:
    shared, per_seed = LAYOUTS[kind]
    with creating(path, kind, origin) as file:
        put(file, {name: stage.shared[name] for name in shared})
        for seed, values in stage.seeds.items():
            group = file.create_group(f"{SEED_PREFIX}{seed}")
            put(group, {name: values[name] for name in per_seed})


def read_stage(path: Path, kind: str) -> Stage:
    with reading(path, kind) as file:
        seeds = {seed: get(group) for seed, group in seed_groups(file).items()}
        names = (name for name in file if not name.startswith(SEED_PREFIX))
        return Stage({name: get(file[name]) for name in names}, seeds)


def seed_groups(file: h5py.File) -> dict[int, h5py.Group]:
    """Find each seed's group, in the order of the seeds."""
    names = (name for name in file if name.startswith(SEED_PREFIX))
    seeds = sorted(int(name.removeprefix(SEED_PREFIX)) for name in names)
    return {seed: file[f"{SEED_PREFIX}{seed}"] for seed in seeds}
