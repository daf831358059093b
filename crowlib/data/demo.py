"""The two folders of ``crow demo``, as a user might bring them."""

import tempfile
from pathlib import Path

from crowlib.data import emoji

KNOWN = emoji.CLASSES[: len(emoji.CLASSES) // 2]


def draw_demo(labelled: Path, unsorted: Path) -> None:
    """Put half of the classes in folders, and all classes in a heap in another style.

    Neither folder may exist, and they must have the same parent.
    """
    with tempfile.TemporaryDirectory(dir=unsorted.parent, prefix=".") as temporary:
        drawn = Path(temporary)
        emoji.render(drawn)
        for folder in ("labelled", "unsorted"):
            (drawn / folder).mkdir()
        for name in KNOWN:
            (drawn / "twemoji" / name).rename(drawn / "labelled" / name)
        for file in drawn.glob("openmoji/*/*.png"):
            file.rename(drawn / "unsorted" / file.name)
        (drawn / "labelled").rename(labelled)
        (drawn / "unsorted").rename(unsorted)
