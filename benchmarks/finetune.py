"""A fine-tuning step on cached tokens against one that re-encodes its images.

DINOv2-S on the CPU, both at the same precision, with 32 source and 32 target images.
The plain step gets its images already decoded; ours reads its tokens from the disk.

    python benchmarks/finetune.py [--steps N] [--precision float32]
"""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
import plain
import torch
from measurements import Table, recording_parser
from photographs import write_photographs

from crowlib.classifier import Classifier
from crowlib.core.arrays import unit_rows
from crowlib.core.devices import count_threads, resolve_precision
from crowlib.data.files import find_images
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.recipe import Recipe, token_bytes
from crowlib.features.token_cache import TokenSource, fill_cache
from crowlib.features.tokens import tail_copier, token_reader
from crowlib.methods.crow.blocks import Trainer
from crowlib.methods.crow.objective import Objective
from crowlib.methods.settings import Finetune

BATCH = 32
N_SEEN, N_CLASSES = 21, 31


@dataclass(frozen=True)
class Steps:
    """The median time of a step, and each step's loss."""

    seconds: float
    losses: list[float]


def compare_steps(source: TokenSource, device: str, steps: int) -> tuple[Steps, Steps]:
    """Train both ways on the same batches, in turn. The first step is not timed."""
    rng, spec = np.random.default_rng(0), source.recipe.backbone
    assert spec.token_shape
    weights = unit_rows(rng.standard_normal((N_CLASSES, spec.token_shape[1])))
    head = Classifier(weights, np.arange(N_CLASSES), N_SEEN, 20.0)
    objective = Objective(Finetune(train="blocks", balance="batch"), head, weights)
    cached = Trainer(head, tail_copier(source.recipe, device)(), objective)
    tokens = token_reader(source, device)
    model = plain.load_model(spec.weights or spec.model, device)
    whole = plain.Trainer(model, weights, cached.tail.precision == "bfloat16")
    files = plain.Images([source.files.root / path for path in source.files.paths])
    images = torch.stack([files[row] for row in range(len(files))]).to(device)

    def cached_step(rows: np.ndarray) -> float:
        return cached.step(tokens(rows), rows[: len(rows) // 2] % N_SEEN)

    def whole_step(rows: np.ndarray) -> float:
        return whole.step(images[rows], rows[: len(rows) // 2] % N_SEEN)

    draws = [rng.permutation(len(files))[: 2 * BATCH] for _ in range(steps + 1)]
    turns = [[timed(f, rows) for f in (cached_step, whole_step)] for rows in draws]
    ours, theirs = (
        Steps(median(seconds for seconds, _ in side[1:]), [loss for _, loss in side])
        for side in zip(*turns, strict=True)
    )
    return ours, theirs


def timed(step: Callable[[np.ndarray], float], rows: np.ndarray) -> tuple[float, float]:
    started = time.perf_counter()
    loss = step(rows)
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - started, loss


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("--steps", type=int, default=8)
    parser.add_argument("--count", type=int, default=256, help="images in the cache")
    parser.add_argument("--precision", default="auto", choices=["auto", "float32"])
    arguments = parser.parse_args()
    spec = backbone_spec("dinov2-small")
    precision = resolve_precision(arguments.precision, "cpu")
    recipe = Recipe(backbone=spec, precision=precision, output="tokens")
    plain.load_model(spec.model)  # The cache is not charged for the download.
    with tempfile.TemporaryDirectory() as name:
        images = Path(name, "images")
        write_photographs(images, arguments.count)
        source = TokenSource(find_images(images), recipe, Path(name, "cache"))
        started = time.perf_counter()
        fill_cache(source, "cpu", None)
        per_image = (time.perf_counter() - started) / arguments.count
        ours, theirs = compare_steps(source, "cpu", arguments.steps)

    print(f"{precision}, {count_threads()} threads, median of {arguments.steps} steps")
    table = Table("speed", "fine-tuning", record=arguments.record)
    for side, steps in ("re-encoding", theirs), ("cached", ours):
        figures = {"seconds": steps.seconds, "speed-up": theirs.seconds / steps.seconds}
        table.add(side, {name: f"{value:.2f}" for name, value in figures.items()})
    cost = {"seconds": 1000 * per_image, "MB": token_bytes(spec) / 1e3}
    table.add("cache", {name: f"{value:.0f}" for name, value in cost.items()})


if __name__ == "__main__":
    main()
