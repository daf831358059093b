"""Save what a method gave, as a job's ``predictions`` and ``model`` files."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from crowlib.artifacts.model import Model, write_models
from crowlib.artifacts.stages import Stage, write_stage
from crowlib.core.arrays import Floats
from crowlib.core.errors import CrowError
from crowlib.core.names import novel_names
from crowlib.experiment.job import Job
from crowlib.experiment.loading import target_rows, unshuffled
from crowlib.features.recipe import backbone_of, precision_of, scales_of
from crowlib.methods.base import Result, Task
from crowlib.methods.model import build_model
from crowlib.methods.novelty import fit_novelty

KINDS = "predictions", "model"

log = logging.getLogger(__name__)


def save_results(
    job: Job,
    solved: Sequence[tuple[Task, Result]],
    done: Mapping[int, Sequence[dict[str, Any]]],
) -> None:
    """Write both files, given each new seed's task and result, and the others' groups."""
    seen = job.params.seen
    predictions = {seed: groups[0] for seed, groups in done.items()}
    models = {task.seed: _model(job, task, result) for task, result in solved}
    for task, result in solved:
        novel = 100 * np.mean(result.labels >= len(seen))
        log.info("seed %d: %.1f%% of the target is novel", task.seed, novel)
        predictions[task.seed] = {
            "labels": result.labels.astype(np.int32),
            "confidence": result.confidence.astype(np.float32),
            "novelty": _novelty(models[task.seed], task, result).astype(np.float32),
            "notes": list(result.notes),
        }
        predictions[task.seed] = _in_file_order(predictions[task.seed], task)
        predictions[task.seed]["losses"] = np.array(result.losses, np.float32)
    stage = Stage({"classes": seen, "rows": target_rows(job)}, predictions)
    write_stage(job.output.predictions, "predictions", stage, job.origin)
    arrays = {task.seed: _in_file_order(result.arrays, task) for task, result in solved}
    copied = {seed: groups[1] for seed, groups in done.items()}
    write_models(job.output.model, seen, models, arrays, job.origin, copied)


def _in_file_order(arrays: Mapping[str, Any], task: Task) -> dict[str, Any]:
    """Undo the target's shuffle in each array that has an entry for each of its rows."""
    per_row = (len(task.target),)
    return {
        name: unshuffled(v)
        if isinstance(v, np.ndarray) and v.shape[:1] == per_row
        else v
        for name, v in arrays.items()
    }


def _model(job: Job, task: Task, result: Result) -> Model | None:
    if result.classifier is None:
        return None
    seen, source, target = job.params.seen, task.source.features, task.target.features
    return build_model(
        result.classifier,
        fit_novelty(source, task.labels, target, result.labels, task.seed),
        seen + novel_names(result.classifier.n_codes - len(seen), seen),
        source=source,
        labels=task.labels,
        target=target,
        predicted=result.labels,
        backbone=backbone_of(job.input.target),
        precision=precision_of(job.input.target),
        scales=scales_of(job.input.target),
        tail=result.tail,
    )


def _novelty(model: Model | None, task: Task, result: Result) -> Floats:
    """Use the method's score, or its model's, or else rank by label and confidence."""
    if result.novelty is not None:
        own = np.asarray(result.novelty)
        if own.shape != result.labels.shape or not ((own >= 0) & (own <= 1)).all():
            raise CrowError(
                "a method's novelty must be one number from 0 to 1 for each of the "
                f"{len(task.target)} target images"
            )
        return own
    if model and model.scorer:
        return model.scorer.novelty(task.target.features)
    return (1 + np.where(result.labels >= task.n_seen, 1, -1) * result.confidence) / 2
