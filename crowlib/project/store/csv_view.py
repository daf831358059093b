"""Write ``predictions.csv``, which shows the store and which a person may edit.

A spreadsheet can save a copy that it opened several steps ago. So each row has a stamp
of what crow wrote there: ``c`` or ``u`` for confirmed or not, and a code of the label.
"""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from crowlib.data.csvfiles import csv_bytes
from crowlib.project.store.image_columns import OWN
from crowlib.project.store.spellings import loose_label
from crowlib.project.store.state import Tables


def render(state: Tables) -> bytes:
    columns = cells(state)
    return csv_bytes(chain([columns], zip(*columns.values(), strict=True)))


def cells(state: Tables) -> dict[str, Sequence[str]]:
    """Return the text of each column."""
    images, labels = state.images, state.labels
    words, confirmed = np.array(["false", "true"], object), state.confirmed.astype(int)
    codes = np.array([*map(label_code, state.classes.name)], object)
    is_copy = images.original != np.arange(len(images))
    columns = (
        images.path.tolist(),
        state.classes.name[labels].tolist(),
        words[state.novel[labels].astype(int)].tolist(),
        [f"{value:.4f}" for value in state.assignments.confidence.tolist()],
        [f"{value:.6f}" for value in images.novelty.tolist()],
        words[confirmed].tolist(),
        [*map(str, images.batch.tolist())],
        np.where(is_copy, images.path[images.original], "").tolist(),
        (np.array(["u", "c"], object)[confirmed] + codes[labels]).tolist(),
    )
    described = {name: values.tolist() for name, values in images.described.items()}
    return dict(zip(OWN, columns, strict=False)) | described


@lru_cache(2**16)
def label_code(label: str) -> str:
    """It survives a spreadsheet's respelling, and a search and replace of the label."""
    return f"{zlib.crc32(loose_label(label).encode()):08x}"
