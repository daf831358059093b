"""The job that runs any method from features to predictions."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crowlib.artifacts.model import write_models
from crowlib.artifacts.stages import Stage, write_stage
from crowlib.core.arrays import Ints
from crowlib.core.devices import resolve_device
from crowlib.core.names import novel_names
from crowlib.experiment.jobs.loading import Sides
from crowlib.features.recipe import backbone_of
from crowlib.methods.base import Names, Result, Task
from crowlib.methods.fitting import fit_task
from crowlib.methods.model import build_model
from crowlib.methods.settings import Settings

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
        from crowlib.features.text import text_encoder

        encode = text_encoder(sides.target, resolve_device(sides.device))
        names = Names(sides.seen, unseen_names, encode)
    tasks = list(sides.tasks(seeds, settings=settings, n_novel=n_novel, names=names))
    results = {task.seed: fit_task(method, task, options) for task in tasks}
    write_predictions(output, results, sides.seen, sides.rows(), origin)
    save_models(model, sides, tasks[0], results, origin)


def save_models(
    path: Path,
    sides: Sides,
    task: Task,
    results: Mapping[int, Result],
    origin: dict[str, Any],
) -> None:
    seen, backbone = list(sides.seen), backbone_of(sides.target)
    models = {
        seed: build_model(
            result.classifier,
            seen + novel_names(result.classifier.n_codes - len(seen), seen),
            source=task.source.features,
            labels=task.labels,
            target=task.target.features,
            predicted=result.labels,
            backbone=backbone,
            tail=result.tail,
        )
        if result.classifier
        else None
        for seed, result in results.items()
    }
    arrays = {seed: result.arrays for seed, result in results.items()}
    write_models(path, seen, models, arrays, origin)


def write_predictions(
    output: Path,
    results: Mapping[int, Result],
    seen: Sequence[str],
    rows: Ints,
    origin: dict[str, Any],
) -> None:
    found = {}
    for seed, result in results.items():
        labels, confidence = result.labels, result.confidence
        novel = 100 * np.mean(labels >= len(seen))
        log.info("seed %d: %.1f%% of the target is novel", seed, novel)
        found[seed] = {
            "labels": labels.astype(np.int32),
            "confidence": confidence.astype(np.float32),
            "notes": list(result.notes),
        }
    shared = {"classes": list(seen), "rows": rows}
    write_stage(output, "predictions", Stage(shared, found), origin)
