"""Files of the stages after extraction: shared values, and a group for each seed."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crowlib.artifacts.files import creating, get, put, reading

SEED_PREFIX = "seed_"


@dataclass(frozen=True)
class Stage:
    """What a stage saved. docs/artifacts.md lists the names for each kind."""

    shared: dict[str, Any]
    seeds: dict[int, dict[str, Any]]


def write_stage(path: Path, kind: str, stage: Stage, origin: Mapping[str, Any]) -> None:
    with creating(path, kind, origin) as file:
        put(file, stage.shared)
        put(file, {f"{SEED_PREFIX}{seed}": tree for seed, tree in stage.seeds.items()})


def read_stage(path: Path, kind: str) -> Stage:
    with reading(path, kind) as file:
        tree = get(file)
    groups = [name for name in tree if name.startswith(SEED_PREFIX)]
    seeds = {int(name.removeprefix(SEED_PREFIX)): tree.pop(name) for name in groups}
    return Stage(tree, dict(sorted(seeds.items())))
