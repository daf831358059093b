"""A user's folders for ``crow run encode``, and the commands that follow it."""

import io
import re
import shlex

from image_samples import write_frames
from pictures import draw_source, draw_target, succeed
from PIL import Image
from tiny_models import write_tiny_dinov2

from crowlib import Project
from crowlib.features import encoder


def draw_folders(home):
    """Write 12 and 16 images and a broken file, and return settings for two shards.

    Neither folder alone gives its thermal frames the scale that the two share.
    """
    draw_source(home / "labelled", {"red": "red", "green": "green"}, 4)
    write_frames(home / "labelled/cold", 7000, range(4))
    draw_target(home / "my photos", {"red": 4, "green": 4, "blue": 4})
    write_frames(home / "my photos/hot", 12000, range(4, 8))
    (home / "my photos/broken.jpg").write_text("not a picture")
    write_tiny_dinov2(home / "weights")
    return [
        *("source=labelled", "target=my photos", "out=found", "cache=shared cache"),
        *("backbone=dinov2-small", "weights=weights", "extract={shard_size: 20}"),
    ]


def follow_without_encoding(output, home, monkeypatch):
    """Run the command that a run printed, with no backbone. Return the app's pictures."""
    command = re.search(r"Next, run\s+crow (.*)", output)[1]
    with monkeypatch.context() as patch:
        patch.delattr(encoder, "Encoder")
        succeed(*shlex.split(command))
        project = Project(home / "found", cache=home / "shared cache")
        rows, pictures = range(len(project.table())), project.snapshot().pictures
        return [Image.open(io.BytesIO(pictures.image(row, "small"))) for row in rows]
