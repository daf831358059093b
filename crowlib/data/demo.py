"""The two folders of ``crow demo``, as a user might bring them."""

import tempfile
from pathlib import Path

from crowlib.data import emoji
from crowlib.data.csvfiles import write_csv

KNOWN = emoji.CLASSES[: len(emoji.CLASSES) // 2]


def draw_demo(labelled: Path, unsorted: Path) -> None:
    """Put half of the classes in folders, and all classes in a heap in another style.

    Neither folder may exist, and they must have the same parent. It gets ``truth.csv``,
    with the true class of each unsorted image.
    """
    with tempfile.TemporaryDirectory(dir=unsorted.parent, prefix=".") as temporary:
        drawn = Path(temporary)
        emoji.render(drawn)
        for folder in ("labelled", "unsorted"):
            (drawn / folder).mkdir()
        for name in KNOWN:
            (drawn / "twemoji" / name).rename(drawn / "labelled" / name)
        files = sorted(drawn.glob("openmoji/*/*.png"))
        for file in files:
            file.rename(drawn / "unsorted" / file.name)
        (drawn / "labelled").rename(labelled)
        (drawn / "unsorted").rename(unsorted)
    truth = ((f"{unsorted.name}/{file.name}", file.parent.name) for file in files)
    write_csv(unsorted.with_name("truth.csv"), ["path", "label"], truth)
