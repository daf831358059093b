"""CROW's stages. Each job covers every seed; ``files`` are the fields of `Sides`."""

import logging
from pathlib import Path
from typing import Any, Literal

from crowlib.artifacts.model import classifier_arrays, classifier_from
from crowlib.artifacts.stages import Stage, read_stage, write_stage
from crowlib.core.devices import resolve_device
from crowlib.experiment.jobs.loading import Sides
from crowlib.experiment.jobs.methods import write_predictions
from crowlib.methods import fitting
from crowlib.methods.crow import finetune as training
from crowlib.methods.crow import method as crow
from crowlib.methods.crow.matching import (
    Matches,
    count_cooccurrence,
    join_prototypes,
    match_prototypes,
)
from crowlib.methods.crow.prototypes import cluster_target, train_prototypes
from crowlib.methods.settings import Clustering, Finetune, Settings

log = logging.getLogger(__name__)


def count_classes(
    output: Path,
    rule: Literal["estimate", "paper"],
    seeds: list[int],
    origin: dict[str, Any],
    **files: Any,
) -> None:
    found = {}
    for task in Sides(**files).tasks(seeds):
        source, target = task.source.features, task.target.features
        estimate = fitting.count_classes(
            source, task.labels, target, rule=rule, seed=task.seed
        )
        log.info("seed %d: %d classes", task.seed, estimate.n_classes)
        found[task.seed] = {
            "n_classes": estimate.n_classes,
            "candidates": estimate.candidates,
            "scores": estimate.scores,
        }
    write_stage(output, "counts", Stage({}, found), origin)


def cluster(
    output: Path,
    clustering: Clustering,
    scale: float,
    seeds: list[int],
    origin: dict[str, Any],
    **files: Any,
) -> None:
    sides = Sides(**files)
    target, found = sides.load_target().features, {}
    for seed in seeds:
        count = sides.class_count(seed)
        clusters = cluster_target(
            target, count, clustering, scale=scale, seed=seed, device=sides.device
        )
        log.info("seed %d: %d clusters by %s", seed, count, clusters.backend)
        found[seed] = {
            "assignments": clusters.assignments,
            "prototypes": clusters.prototypes,
            "backend": clusters.backend,
        }
    origin = origin | {"backend": clusters.backend}
    write_stage(output, "clusters", Stage({"rows": sides.rows()}, found), origin)


def seen_prototypes(
    output: Path, scale: float, seeds: list[int], origin: dict[str, Any], **files: Any
) -> None:
    sides = Sides(**files)
    source, labels = sides.load_source()
    found = {
        seed: {
            "prototypes": train_prototypes(
                source.features, labels, len(sides.seen), scale=scale, seed=seed
            )
        }
        for seed in seeds
    }
    write_stage(output, "prototypes", Stage({"classes": sides.seen}, found), origin)


def match(
    output: Path, clusters: Path, threshold: float, origin: dict[str, Any], **files: Any
) -> None:
    sides = Sides(**files)
    source, labels = sides.load_source()
    device, found = resolve_device(sides.device), {}
    for seed, saved in read_stage(clusters, "clusters").seeds.items():
        prototypes = saved["prototypes"]
        sides.check_width(source.features.shape[1], prototypes.shape[1])
        counts = count_cooccurrence(
            source.features, labels, len(sides.seen), prototypes, device
        )
        matches = match_prototypes(counts, threshold=threshold)
        log.info("seed %d: %d clusters are unmatched", seed, matches.novel.sum())
        found[seed] = matches.arrays()
    write_stage(output, "matching", Stage({"classes": sides.seen}, found), origin)


def finetune(
    output: Path,
    prototypes: Path,
    clusters: Path,
    matching: Path,
    finetune: Finetune,
    scale: float,
    origin: dict[str, Any],
    **files: Any,
) -> None:
    sides = Sides(**files)
    seen = read_stage(prototypes, "prototypes").seeds
    target = read_stage(clusters, "clusters").seeds
    matches, found = read_stage(matching, "matching").seeds, {}
    for task in sides.tasks(list(seen), settings=Settings(finetune=finetune)):
        seed = task.seed
        halves = seen[seed]["prototypes"], target[seed]["prototypes"]
        head = join_prototypes(*halves, Matches.from_arrays(matches[seed]), scale)
        head, tail = training.finetune(head, task)
        found[seed] = {"classifier": classifier_arrays(head), "tail": tail or None}
    write_stage(output, "model", Stage({"classes": sides.seen}, found), origin)


def predict(output: Path, model: Path, origin: dict[str, Any], **files: Any) -> None:
    sides, saved = Sides(**files), read_stage(model, "model")
    target, new_tail = sides.load_target(), sides.tail_factory()
    results = {
        seed: crow.predict(
            classifier_from(parts["classifier"]),
            parts.get("tail", {}),
            target,
            new_tail,
        )
        for seed, parts in saved.seeds.items()
    }
    write_predictions(output, results, saved.shared["classes"], sides.rows(), origin)
