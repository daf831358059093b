"""The whole Snakemake command against a plain float32 script, start-up included.

Both encode the same JPEG files with DINOv2-S on the CPU, on the same cores.

    python benchmarks/extract_workflow.py [--images office31/dslr] [--precision float32]
"""

import json
import shutil
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from commands import REPOSITORY, time_python, time_workflow
from measurements import Table, recording_parser
from photographs import write_photographs

from crowlib.artifacts.features import read_features
from crowlib.artifacts.files import read_origin
from crowlib.core.devices import count_threads
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.backbones.weights import fetch

OUTPUT = "results/features/dinov2-small/bench/photos.h5"
# Operations per image. We run only the class token through the last of the 12 blocks.
BLOCK = 257 * (24 * 384**2 + 4 * 257 * 384)
STEM = 2 * 256 * 588 * 384
OUR_WORK, PLAIN_WORK = STEM + 11 * BLOCK, STEM + 12 * BLOCK


def run_workflow(folder: Path, precision: str) -> float:
    dataset = {"name": "bench", "root": "images", "domains": ["photos", "other"]}
    config = {
        "datasets": [dataset | {"splits": ["1/1"]}],
        "backbone": "dinov2-small",
        "methods": ["crow"],
        "device": "cpu",
        "extract": {"precision": precision},
    }
    (folder / "bench.json").write_text(json.dumps(config))
    return time_workflow(folder, OUTPUT, "--configfile", folder / "bench.json")


def copy_photographs(source: Path, folder: Path, count: int) -> None:
    paths = sorted(source.rglob("*.jpg"))[:count]
    if len(paths) < 2:
        sys.exit(f"{source} holds fewer than two .jpg files")
    for number, path in enumerate(paths):
        (folder / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / "ab"[number % 2] / f"{number:05d}.jpg")


def peak(precision: str) -> float:
    """Operations per second in torch's best product of two large matrices."""
    import torch

    torch.set_num_threads(count_threads())
    matrix = torch.randn(2048, 2048).to(getattr(torch, precision))
    return 2 * 2048**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=6))


def compare(folder: Path, precision: str, table: Table) -> None:
    photos = folder / "images/photos"
    plain = time_python(
        REPOSITORY / "benchmarks/plain.py", photos, folder / "plain.npy"
    )
    ours = run_workflow(folder, precision)
    features = read_features(folder / OUTPUT)
    cosines = (features * np.load(folder / "plain.npy")).sum(axis=1)
    write_photographs(photos, 10, seed=1)
    update = run_workflow(folder, precision)
    made, n = read_origin(folder / OUTPUT), len(features)

    print(f"{n} images, {count_threads()} threads")
    for name, seconds, work, used in (
        ("plain script", plain, PLAIN_WORK, "float32"),
        ("snakemake", ours, OUR_WORK, made["precision"]),
    ):
        figures = {"precision": used, "seconds": f"{seconds:.1f}"}
        figures["speed-up"] = f"{plain / seconds:.2f}"
        figures["share of peak"] = f"{100 * n * work / seconds / peak(used):.0f}"
        table.add(name, figures)
    table.add("snakemake", {"cosine": f"{cosines.mean():.4f}", "ten more": update})


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("--images", type=Path, help="JPEG files; default: generated")
    parser.add_argument("--count", type=int, default=498)
    parser.add_argument("--precision", default="auto")
    arguments = parser.parse_args()
    data = arguments.images and arguments.images.parents[1]
    table = Table("speed", "whole command", data, record=arguments.record)
    fetch(backbone_spec("dinov2-small"))  # Neither side is charged for the download.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_photographs(folder / "images/other", 2)
        if arguments.images:
            copy_photographs(
                arguments.images, folder / "images/photos", arguments.count
            )
        else:
            write_photographs(folder / "images/photos", arguments.count)
        compare(folder, arguments.precision, table)


if __name__ == "__main__":
    main()
