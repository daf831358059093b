"""Find a project's images by a description, if its backbone reads text."""

import numpy as np

from crowlib.core.arrays import Floats, Ints, top_k
from crowlib.core.errors import CrowError
from crowlib.features.backbones.registry import backbone_spec, require_text
from crowlib.project.store.state import State


def reads_text(state: State) -> bool:
    saved = state.backbone
    return bool(saved and backbone_spec(saved.name).has_text)


def check_search(state: State, text: object) -> None:
    if not isinstance(text, str) or not text.strip():
        raise CrowError(f"search needs some words to look for, not {text!r}")
    if (saved := state.backbone) is None:
        raise CrowError(
            "search needs a backbone that reads text, and this project was made from "
            "precomputed features. If they are such a backbone's, name it with "
            "crow discover --backbone"
        )
    require_text(backbone_spec(saved.name), "search")


def best_matches(state: State, query: Floats, n: int) -> Ints:
    """Return the rows most like a text's embedding, the best first."""
    rows = np.flatnonzero(state.images.has_features)
    return rows[top_k((state.features @ query)[rows], n)]
