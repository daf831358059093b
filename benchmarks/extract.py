"""Images a second on the CPU: crow with decoding, against its peers without.

    python benchmarks/extract.py [--images FOLDER] [--backbones NAME...] [--count N]

Each gets the same images and cores, and its best of a few passes; a peer's passes have
batches of different sizes. It needs the extra `peers`. Loading is not timed:
extract_workflow.py times a whole command.
"""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from measurements import Table, recording_parser
from peers import Peer, peers
from photographs import write_photographs

from crowlib.core.arrays import unit_rows
from crowlib.core.devices import Precision, count_threads, resolve_precision
from crowlib.features.backbones.registry import BackboneSpec, backbone_spec
from crowlib.features.encoder import Encoder
from crowlib.features.pixels import read_pixels
from crowlib.features.recipe import Recipe

BATCH_SIZES = (1, 8)
Pass = Callable[[], np.ndarray]


def contenders(
    spec: BackboneSpec,
    paths: Sequence[Path],
    folder: Path,
    precisions: Sequence[Precision],
) -> Iterator[tuple[str, list[Pass]]]:
    """Yield each contender, warmed up, with its passes over the images."""

    def run_peer(peer: Peer, size: int) -> np.ndarray:
        return np.concatenate([peer(batch) for batch in images.split(size)])

    def run_crow(encoder: Encoder, files: Sequence[Path]) -> np.ndarray:
        return np.concatenate([batch.values for batch in encoder.encode(files, None)])

    how = spec.preprocess
    assert how, "this takes the backbones that have a short name"
    pixels = np.stack([read_pixels(path, how) for path in paths])
    images = torch.tensor((pixels / 255 - how.mean) / how.std).float()
    images = images.permute(0, 3, 1, 2).contiguous()
    for name, peer in peers(spec, images[:4], folder):
        peer(images[:1])
        yield name, [partial(run_peer, peer, size) for size in BATCH_SIZES]
    for precision in precisions:
        encoder = Encoder(Recipe(backbone=spec, precision=precision), "cpu", None)
        run_crow(encoder, paths[:2])
        yield (
            f"crow, {precision}",
            [partial(run_crow, encoder, paths)] * len(BATCH_SIZES),
        )


def timed(run: Pass) -> tuple[float, np.ndarray]:
    """One thread goes by CPU time, which other programs hardly disturb."""
    clock = time.process_time if count_threads() == 1 else time.perf_counter
    started, features = clock(), run()
    return len(features) / (clock() - started), unit_rows(features)


def compare(
    spec: BackboneSpec,
    paths: Sequence[Path],
    folder: Path,
    precisions: Sequence[Precision],
    table: Table,
) -> None:
    reference = None
    for name, passes in contenders(spec, paths, folder, precisions):
        rate, features = max(map(timed, passes), key=lambda result: result[0])
        eager, exact = reference = reference or (rate, features)
        cosine = (features * exact).sum(axis=1).mean()
        figures = {
            "images a second": f"{rate:.2f}",
            "over eager": f"{rate / eager:.2f}",
        }
        table.add(f"{spec.name}: {name}", figures | {"cosine": f"{cosine:.3f}"})


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("--images", type=Path, help="JPEG files; default: generated")
    parser.add_argument("--count", type=int, default=64)
    parser.add_argument("--backbones", nargs="+", default=["dinov2-small"])
    parser.add_argument("--precision", default="auto", help="crow's, beside int8")
    given = parser.parse_args()
    data = given.images and given.images.parents[1]
    table = Table("precision", "extraction", data, record=given.record)
    torch.set_num_threads(count_threads())
    precisions = [*dict.fromkeys([resolve_precision(given.precision, "cpu"), "int8"])]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not given.images:
            write_photographs(folder, given.count)
        paths = sorted((given.images or folder).rglob("*.jpg"))
        paths = paths[:: max(len(paths) // given.count, 1)][: given.count]
        print(f"{len(paths)} images, {count_threads()} threads")
        for backbone in given.backbones:
            compare(backbone_spec(backbone), paths, folder, precisions, table)


if __name__ == "__main__":
    main()
