"""What each backbone costs: its download, and the images that it encodes in a second.

    python benchmarks/backbones.py DATA [--backbones NAME...]

DATA holds the photographs in grocery/. Decoding is timed, and loading the weights is not.
For their accuracy, run configs/headline.yaml with each backbone.
"""

import time
from collections.abc import Sequence
from pathlib import Path

from measurements import Table, recording_parser

from crowlib.core.devices import Precision
from crowlib.data.files import find_images
from crowlib.features.backbones.registry import BackboneSpec, backbone_spec
from crowlib.features.backbones.weights import fetch
from crowlib.features.encoder import Encoder
from crowlib.features.recipe import Recipe

BACKBONES = ("siglip-base", "clip-vit-b16", "dinov2-small")
PRECISIONS: tuple[Precision, ...] = ("float32", "int8")
TIMED_IMAGES = 24


def rate(spec: BackboneSpec, precision: Precision, paths: Sequence[Path]) -> float:
    encoder = Encoder(Recipe(backbone=spec, precision=precision), "cpu", None)
    list(encoder.encode(paths[:2], None))
    start = time.process_time()
    list(encoder.encode(paths, None))
    return len(paths) / (time.process_time() - start)


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--backbones", nargs="+", default=BACKBONES, metavar="NAME")
    given = parser.parse_args()
    table = Table("speed", "backbones", given.data, record=given.record)
    files = find_images(given.data / "grocery/shops-b")
    paths = [files.root / path for path in files.paths[:TIMED_IMAGES]]
    for spec in map(backbone_spec, given.backbones):
        rates = {str(name): rate(spec, name, paths) for name in PRECISIONS}
        table.add(spec.name, {"MB": f"{fetch(spec).stat().st_size / 1e6:.0f}", **rates})


if __name__ == "__main__":
    main()
