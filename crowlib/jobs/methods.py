"""The job that runs any method from features to predictions."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crowlib.arrays import Ints
from crowlib.artifacts.stages import Stage, write_stage
from crowlib.device import resolve_device
from crowlib.errors import CrowError
from crowlib.jobs.loading import Sides
from crowlib.methods.base import Names, Result
from crowlib.methods.registry import method_class
from crowlib.settings import Settings

log = logging.getLogger(__name__)


def run_method(
    output: Path,
    model: Path,
    method: str,
    options: dict[str, Any],
    settings: Settings,
    n_novel: int | None,
    seeds: list[int],
    origin: dict[str, Any],
    unseen_names: list[str] | None = None,
    code: str | None = None,
    **files: Any,
) -> None:
    sides, names = Sides(**files), None
    if unseen_names is not None:
        from crowlib.encoding.text import text_encoder

        encode = text_encoder(sides.target, resolve_device(sides.device))
        names = Names(sides.seen, unseen_names, encode)
    results = {
        task.seed: method_class(method)(**options).fit(task)
        for task in sides.tasks(seeds, settings=settings, n_novel=n_novel, names=names)
    }
    write_predictions(output, results, sides.seen, sides.rows(), origin)
    found = {
        seed: {"classifier": r.classifier and vars(r.classifier), **r.arrays}
        for seed, r in results.items()
    }
    write_stage(model, "model", Stage({"classes": sides.seen}, found), origin)


def write_predictions(
    output: Path,
    results: Mapping[int, Result],
    seen: Sequence[str],
    rows: Ints,
    origin: dict[str, Any],
) -> None:
    found = {}
    for seed, result in results.items():
        labels, confidence = np.asarray(result.labels), np.asarray(result.confidence)
        one_each = labels.shape == confidence.shape == rows.shape
        if not (one_each and labels.dtype.kind in "iu" and labels.min() >= 0):
            raise CrowError(
                "a method must return one non-negative integer label and one "
                f"confidence for each of the {len(rows)} target images"
            )
        novel = 100 * np.mean(labels >= len(seen))
        log.info("seed %d: %.1f%% of the target is novel", seed, novel)
        found[seed] = {
            "labels": labels.astype(np.int32),
            "confidence": confidence.astype(np.float32),
            "notes": list(result.notes),
        }
    shared = {"classes": list(seen), "rows": rows}
    write_stage(output, "predictions", Stage(shared, found), origin)
