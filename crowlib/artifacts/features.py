"""Feature files: one row for each image of a manifest that could be decoded."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crowlib.artifacts.files import creating, get, put, reading
from crowlib.core.arrays import Floats, Ints


def write_features(
    path: Path,
    blocks: Iterable[Floats],
    paths: list[str],
    manifest_rows: Ints,
    skipped: Mapping[str, str],
    origin: Mapping[str, Any],
) -> None:
    """Stream blocks of unit rows, one row per path, into a feature file.

    ``skipped`` maps each undecodable path to the reason.
    """
    with creating(path, "features", origin) as file:
        start = 0
        for block in blocks:
            shape = (len(paths), block.shape[1])
            features = file.require_dataset("features", shape, np.float32)
            features[start : start + len(block)] = block
            start += len(block)
        assert start == len(paths) == len(manifest_rows)
        put(file, {"paths": paths, "manifest_rows": manifest_rows})
        put(file, {"skipped": {"paths": [*skipped], "reasons": [*skipped.values()]}})


def join_features(path: Path, parts: Sequence[Path], origin: Mapping[str, Any]) -> None:
    """Write the rows of several feature files, in order, as one."""
    paths = [read_paths(part) for part in parts]
    write_features(
        path,
        (read_features(part) for part, some in zip(parts, paths, strict=True) if some),
        [name for some in paths for name in some],
        np.concatenate([read_manifest_rows(part) for part in parts]),
        {name: why for part in parts for name, why in read_skipped(part).items()},
        origin,
    )


def read_features(path: Path, rows: Ints | None = None) -> Floats:
    with reading(path, "features") as file:
        features = get(file["features"])
    whole = rows is None or np.array_equal(rows, np.arange(len(features)))
    return features if whole else features[rows]


def read_paths(path: Path) -> list[str]:
    with reading(path, "features") as file:
        return get(file["paths"])


def read_manifest_rows(path: Path) -> Ints:
    with reading(path, "features") as file:
        return get(file["manifest_rows"])


def read_skipped(path: Path) -> dict[str, str]:
    with reading(path, "features") as file:
        skipped = get(file["skipped"])
    return dict(zip(skipped["paths"], skipped["reasons"], strict=True))
