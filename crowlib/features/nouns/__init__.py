"""English nouns to suggest as names, and their embeddings by the default backbone.

``scripts/make_nouns.py`` writes both files. The nouns are WordNet's; see LICENSE.
"""

from functools import cache
from pathlib import Path

import numpy as np

from crowlib.core.vocabulary import Vocabulary

BACKBONE = "siglip-base"
NAMES = Path(__file__).with_name("nouns.txt")
# A row for each noun, and a last one for `GENERIC`.
EMBEDDINGS = Path(__file__).with_name(f"{BACKBONE}.npy")


@cache
def english_names() -> tuple[str, ...]:
    return tuple(NAMES.read_text("utf-8").splitlines())


def shipped() -> Vocabulary:
    rows = np.load(EMBEDDINGS).astype(np.float32)
    return Vocabulary([*english_names()], rows[:-1], rows[-1])
