"""Check the GPU's results against the CPU's, and print the GPU's speed-ups.

It needs crow with its ``dev`` extra, and no network: the weights are random and the
images generated. It fails if any check does.

    python benchmarks/gpu.py [--backbone dinov2-large] [--count 4096]

``--device cpu --backbone dinov2-small --count 8 --steps 1`` rehearses it without a GPU.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import plain
import timm
import torch
from finetune import compare_steps
from photographs import write_photographs
from safetensors.torch import save_file
from sklearn.metrics import adjusted_rand_score
from transformers import Dinov2Config, Dinov2Model

from crowlib.clustering.kmeans import kmeans
from crowlib.core.arrays import Floats, Ints, unit_rows
from crowlib.core.devices import count_gpus, count_threads, resolve_precision
from crowlib.data.files import ImageFiles, find_images
from crowlib.features.backbones.registry import BackboneSpec, backbone_spec
from crowlib.features.encoder import Encoder
from crowlib.features.recipe import Recipe
from crowlib.features.token_cache import TokenSource, fill_cache
from crowlib.methods.crow.matching import count_cooccurrence

SHAPES = {
    "dinov2-small": (384, 12),
    "dinov2-base": (768, 12),
    "dinov2-large": (1024, 24),
}

# What was compared, and whether it agrees: None if it could not be checked.
Check = tuple[str, bool | None]


def random_dinov2(name: str, folder: Path) -> BackboneSpec:
    width, depth = SHAPES[name]
    config = Dinov2Config(
        hidden_size=width, num_hidden_layers=depth, num_attention_heads=width // 64
    )
    Dinov2Model(config).save_pretrained(folder)
    return backbone_spec(name, folder)


def random_resnet(folder: Path) -> BackboneSpec:
    folder.mkdir()
    save_file(timm.create_model("resnet50").state_dict(), folder / "model.safetensors")
    return backbone_spec("resnet50", folder)


def encoder_on(spec: BackboneSpec, device: Any, precision: Any = "auto") -> Encoder:
    recipe = Recipe(backbone=spec, precision=resolve_precision(precision, device))
    return Encoder(recipe, device, None)


def encode(encoder: Encoder, paths: list[Path]) -> Floats:
    return np.concatenate([batch.values for batch in encoder.encode(paths, None)])


def check_features(spec: BackboneSpec, paths: list[Path], device: str) -> Check:
    """Random networks give similar rows for all images, so the mean is removed."""
    rows = [encode(encoder_on(spec, "cpu", "float32"), paths)]
    rows.append(encode(encoder_on(spec, device), paths))
    expected, found = (unit_rows(side - side.mean(axis=0)) for side in rows)
    cosine = float((expected * found).sum(axis=1).mean())
    return f"{spec.name} features, mean cosine {cosine:.4f}", cosine >= 0.99


def blobs() -> tuple[Floats, Ints]:
    rng = np.random.default_rng(0)
    labels = rng.integers(20, size=20_000)
    noise = 0.03 * rng.standard_normal((len(labels), 64))
    return unit_rows(np.eye(64)[labels] + noise), labels


def check_steps_on_features(device: str) -> Iterator[Check]:
    features, labels = blobs()
    if device == "cuda" and find_spec("cupy"):
        problem = features, labels, 20, np.eye(64, dtype=np.float32)[:25]
        counts = [count_cooccurrence(*problem, where) for where in ("cpu", device)]
        yield "counting on CuPy", np.array_equal(counts[0], counts[1])
    else:
        yield "counting on CuPy", None
    if device == "cuda" and find_spec("cuml"):
        found = [kmeans(features, 20, seed=0, backend=b) for b in ("sklearn", "cuml")]
        yield "K-means on cuML", adjusted_rand_score(*found) >= 0.9
    else:
        yield "K-means on cuML", None


def time_extraction(spec: BackboneSpec, paths: list[Path], device: str) -> float:
    """Our speed over that of a float32 DataLoader loop, with both models loaded."""
    assert spec.weights
    encoder, model = encoder_on(spec, device), plain.load_model(spec.weights, device)
    seconds = []
    for name, run in (
        (
            "DataLoader, float32",
            lambda some: plain.encode(model, some, count_threads()),
        ),
        (f"crow, {encoder.recipe.precision}", lambda some: encode(encoder, some)),
    ):
        run(paths[: len(paths) // 8])
        started = time.perf_counter()
        run(paths)
        seconds.append(time.perf_counter() - started)
        print(f"extraction, {name}: {len(paths) / seconds[-1]:.0f} images a second")
    return seconds[0] / seconds[1]


def time_training(source: TokenSource, device: str, steps: int) -> Check:
    fill_cache(source, device, None)
    ours, theirs = compare_steps(source, device, steps)
    print(
        f"fine-tuning step: {1000 * ours.seconds:.0f} ms cached, "
        f"{1000 * theirs.seconds:.0f} ms re-encoding, "
        f"{theirs.seconds / ours.seconds:.2f} times faster"
    )
    gap = float(np.abs(np.subtract(ours.losses, theirs.losses)).max())
    return f"losses against plain training, largest gap {gap:.4f}", gap <= 0.05


def run(folder: Path, files: ImageFiles, arguments: argparse.Namespace) -> bool:
    device, paths = arguments.device, [files.root / path for path in files.paths]
    spec = random_dinov2(arguments.backbone, folder / "dinov2")
    precision = resolve_precision("auto", device)
    recipe = Recipe(backbone=spec, precision=precision, output="tokens")
    source = TokenSource(files.take(range(len(files))[:256]), recipe, folder / "cache")
    checks = [
        check_features(spec, paths[:16], device),
        check_features(random_resnet(folder / "resnet"), paths[:16], device),
        *check_steps_on_features(device),
        time_training(source, device, arguments.steps),
    ]
    ratio = time_extraction(spec, paths, device)
    for text, agrees in checks:
        print(
            f"{text}: {'not checked' if agrees is None else 'ok' if agrees else 'FAILED'}"
        )
    print(f"speed-up: {ratio:.2f}")
    return all(agrees is None or agrees for _, agrees in checks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--backbone", default="dinov2-large", choices=SHAPES)
    parser.add_argument("--count", type=int, default=4096, help="images, at least 8")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    arguments = parser.parse_args()
    if arguments.device == "cuda" and not count_gpus():
        sys.exit("no CUDA GPU is visible here, so nothing was checked")
    gpu = torch.cuda.get_device_name() if arguments.device == "cuda" else "no GPU"
    print(f"{gpu}, {count_threads()} threads, {arguments.backbone}")
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as name:
        write_photographs(Path(name, "images"), arguments.count)
        passed = run(Path(name), find_images(Path(name, "images")), arguments)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
