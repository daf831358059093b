"""Decoding photographs with crow's checks, against Pillow alone.

    python benchmarks/decoding.py [FOLDER...]

Without a folder it generates JPEG files.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from measurements import Table, recording_parser
from photographs import write_photographs
from PIL import Image, ImageOps

from crowlib.data.files import find_images
from crowlib.data.images import load_image

SIDE = 448  # As for DINOv2.


def with_pillow(path: Path, side: int) -> Image.Image:
    with Image.open(path) as image:
        image.draft(None, (side, side))
        ImageOps.exif_transpose(image, in_place=True)
        return image.convert("RGB")


def seconds(decode: Callable[[Path, int], Image.Image], paths: list[Path]) -> float:
    started = time.process_time()
    for path in paths:
        decode(path, SIDE)
    return time.process_time() - started


def compare(folder: Path, count: int, table: Table) -> None:
    names = find_images(folder).paths
    paths = [folder / name for name in names[:: -(-len(names) // count)]]
    # In turns, so that a change in the machine's load falls on both alike.
    parts = [paths[start : start + 20] for start in range(0, len(paths), 20)]
    times = [(seconds(load_image, part), seconds(with_pillow, part)) for part in parts]
    ratio = sum(ours for ours, _ in times) / sum(plain for _, plain in times)
    table.add(folder.name, {"files": str(len(paths)), "over Pillow": f"{ratio:.2f}"})


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--count", type=int, default=5000, help="at most, per folder")
    arguments = parser.parse_args()
    data = arguments.folders[0].parent if arguments.folders else None
    table = Table("speed", "decoding", data, record=arguments.record)
    with tempfile.TemporaryDirectory() as name:
        if not arguments.folders:
            write_photographs(Path(name), min(arguments.count, 200))
        for folder in arguments.folders or [Path(name)]:
            compare(folder, arguments.count, table)


if __name__ == "__main__":
    main()
