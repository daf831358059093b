"""Small drawn image folders, and the ``crow`` command run inside the test's process."""

import contextlib
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from crowlib.cli import main

COLOURS = {
    "red": (220, 30, 30),
    "green": (30, 170, 50),
    "blue": (30, 60, 220),
    "yellow": (240, 220, 30),
    "black": (15, 15, 15),
}


def draw(path, kind, number, background="white"):
    """A shape whose colour and outline give its class, a little different each time."""
    rng = np.random.default_rng([list(COLOURS).index(kind), number])
    colour = tuple(np.clip(COLOURS[kind] + rng.integers(-8, 9, 3), 0, 255).tolist())
    image = Image.new("RGB", (64, 64), background)
    circle = (*(32 + rng.integers(-1, 2, 2)).tolist(), 28 + int(rng.integers(3)))
    sides = {"red": 40, "green": 4, "blue": 3, "yellow": 6, "black": 5}[kind]
    ImageDraw.Draw(image).regular_polygon(circle, sides, fill=colour)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, "PNG")
    return path


def draw_source(folder, classes, per_class=5):
    """``classes`` maps a class folder's name to a kind of shape."""
    for name, kind in classes.items():
        for number in range(per_class):
            draw(folder / name / f"{number}.png", kind, number)
    return folder


def draw_target(folder, sizes, start=100):
    """Files are named ``<kind>-<number>.png``, on a slightly different background."""
    for kind, size in sizes.items():
        for number in range(start, start + size):
            draw(folder / f"{kind}-{number}.png", kind, number, (245, 245, 240))
    return folder


@dataclass
class Outcome:
    status: int
    text: str  # Both streams, with line breaks as spaces.


def crow(*arguments):
    stream = io.StringIO()
    with contextlib.redirect_stdout(stream), contextlib.redirect_stderr(stream):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
    return Outcome(status, " ".join(stream.getvalue().split()))


def succeed(*arguments):
    outcome = crow(*arguments)
    assert outcome.status == 0, outcome.text
    return outcome.text


def fail(*arguments):
    outcome = crow(*arguments)
    assert outcome.status != 0, outcome.text
    return outcome.text
