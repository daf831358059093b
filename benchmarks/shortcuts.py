"""Try ways to encode faster than crow's int8, on SigLIP, and measure what they cost.

    python benchmarks/shortcuts.py DATA [--count N] [--record]

DATA holds the grocery photographs and their SigLIP features. Each way encodes the same
photographs on one thread. A logistic regression, fitted to the float features of the other
shops, then labels them; ``same label`` is how often it says what it does in float32.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from measurements import Table, recording_parser
from onnxruntime.quantization import quantize_dynamic
from problems import read_domain, rows_of
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from crowlib.core.arrays import unit_rows
from crowlib.data.files import find_images
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.backbones.tracing import traced
from crowlib.features.encoder import Encoder
from crowlib.features.pixels import read_pixels
from crowlib.features.recipe import Recipe

SPEC = backbone_spec("siglip-base")
Way = Callable[[Tensor], np.ndarray]


class Merging(nn.Module):
    """Average each of the ``n`` most redundant tokens into its likest, as ToMe does."""

    def __init__(self, n: int) -> None:
        super().__init__()
        self.n = n

    def forward(self, tokens: Tensor) -> Tensor:
        some, others = tokens[0, ::2], tokens[0, 1::2]
        unit = nn.functional.normalize(tokens[0], dim=1)
        cosines, likest = (unit[::2] @ unit[1::2].T).max(dim=1)
        merged, kept = cosines.argsort(descending=True).tensor_split([self.n])
        others = others.index_reduce(0, likest[merged], some[merged], "mean")
        return torch.cat([some[kept], others])[None]


def ways(folder: Path) -> Iterator[tuple[str, Way]]:
    encoder = Encoder(Recipe(backbone=SPEC, precision="int8"), "cpu", None)
    layers = [layer for part in encoder.network.children() for layer in part.children()]

    def merging(n: int, after: int) -> Way:
        network = nn.Sequential(*layers[: after + 1], Merging(n), *layers[after + 1 :])
        return lambda image: network(image).numpy()

    yield "int8", lambda image: encoder.network(image).numpy()
    yield "a quarter merged after block 6", merging(49, 6)
    yield "half merged after block 4", merging(98, 4)
    onnx.save(traced(SPEC, ("pixels", "features"), 20)[0], folder / "plain.onnx")
    # In a process of its own, since its modules have the same names as ours.
    fuse = [
        sys.executable,
        "-m",
        "onnxruntime.transformers.optimizer",
        "--model_type=vit",
    ]
    files = ["--input=plain.onnx", f"--output={(exact := folder / 'fused.onnx')}"]
    subprocess.run([*fuse, *files, "--opt_level=0"], cwd=folder, check=True)
    extras = {"DefaultTensorType": 1}
    quantize_dynamic(
        exact,
        rounded := folder / "int8.onnx",
        per_channel=True,
        reduce_range=True,
        extra_options=extras,
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(rounded, options)
    yield (
        "one static int8 graph",
        lambda image: session.run(None, {"pixels": image.numpy()})[0],
    )


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--count", type=int, default=200)
    given = parser.parse_args()
    table = Table("precision", "shortcuts", given.data, record=given.record)
    torch.set_num_threads(1)
    stored, files = (
        given.data / "grocery-siglip-base",
        find_images(given.data / "grocery/shops-b"),
    )
    chosen = np.random.default_rng(0).permutation(len(files))[: given.count]
    exact = read_domain(stored, "shops-b")[0][
        np.array(rows_of(files, stored, "shops-b"))[chosen]
    ]
    model = LogisticRegression(C=100, max_iter=300).fit(*read_domain(stored, "shops-a"))
    assert SPEC.preprocess
    pixels = [
        read_pixels(files.root / files.paths[row], SPEC.preprocess) for row in chosen
    ]
    images = torch.tensor(np.stack(pixels)).permute(0, 3, 1, 2).contiguous() / 127.5 - 1
    baseline = 0.0
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        for name, way in ways(Path(folder)):
            started = time.process_time()
            found = unit_rows(np.concatenate([way(image[None]) for image in images]))
            seconds = time.process_time() - started
            baseline = baseline or seconds
            figures: dict[str, float | str] = {
                "speed over int8": f"{baseline / seconds:.2f}",
                "cosine": f"{(found * exact).sum(axis=1).mean():.3f}",
                "same label": 100
                * np.mean(model.predict(found) == model.predict(exact)),
            }
            table.add(name, figures)


if __name__ == "__main__":
    main()
