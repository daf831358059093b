"""Run ``crow review`` in a process of its own, on a small project that needs no model."""

import multiprocessing
import os
import sys
from dataclasses import replace

import numpy as np
from PIL import Image
from projects import CENTRES, KINDS, discover, save_features, truth

from crowlib import Project
from crowlib.artifacts.model import Backbone
from crowlib.cli import main
from crowlib.core.vocabulary import UnreadableText, Vocabulary
from crowlib.project.store.changes import Change, Step
from crowlib.project.store.store import Store

PER_CLASS = 24
# Each server is forked from one process that has the slow imports behind it.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["crowlib.cli", "crowlib.review.server", "sklearn.neighbors"]
)


def make_home(home):
    """Ants, bees and cats are known; dogs, eels and foxes are new. Each has a colour."""
    save_features(home / "known/source.npz", KINDS[:3], 5, start=900)
    save_features(home / "photos/target.npz", KINDS[:6], PER_CLASS)
    for file in home.glob("*/*.png"):
        shade = 40 * KINDS.index(truth(file.name))
        Image.new("RGB", (400, 300), (shade, 120, 255 - shade)).save(file)
    discover(home)
    return home


def teach_words(folder):
    """Make a project look as if its backbone read text, in which a kind is its centre."""
    store, rows = Store(folder / "project.db"), CENTRES.astype(np.float32)
    with store.transaction(write=True):
        found = store.state.found
        model = replace(
            found.model,
            backbone=Backbone("clip-vit-b16", "made up"),
            vocabulary=Vocabulary(KINDS, rows[: len(KINDS)], rows[-1]),
        )
        found = replace(found, model=model)
        store.add(Step("discover", "discover", Change(), teaches=False, found=found))
        store.commit()


def _read_words(texts):
    if not all(map(str.isascii, texts)):
        raise UnreadableText("it cannot be read")
    return CENTRES[[KINDS.index(text) for text in texts]]


def _review(arguments, pipe):
    Project._text_encoder = lambda *_: _read_words
    sys.stdout = os.fdopen(pipe.fileno(), "w", closefd=False)
    sys.exit(main(["review", *map(str, arguments)]))


class Served:
    """A running command, and the address that it printed."""

    def __init__(self, folder, *options, run=_review):
        cache = folder.parent / "cache"
        reader, writer = PROCESSES.Pipe(duplex=False)
        arguments = folder, "--no-browser", "--cache", cache, *options
        self.process = PROCESSES.Process(target=run, args=(arguments, writer))
        self.process.start()
        writer.close()
        with os.fdopen(reader.fileno(), closefd=False) as output:
            self.address = output.readline().strip()
        assert self.address, "the server did not start"

    def stop(self):
        self.process.terminate()
        self.process.join()
        return self.process.exitcode
