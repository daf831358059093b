"""Embed texts in the space of a feature file, for backbones that have a text encoder."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from crowlib.core.arrays import Floats, row_blocks, unit_rows
from crowlib.core.errors import CrowError
from crowlib.features.backbones.network import loading
from crowlib.features.recipe import backbone_of


def text_encoder(features: Path, device: str) -> Callable[[Sequence[str]], Floats]:
    """Load the text encoder of the model that made a feature file."""
    spec = backbone_of(features)
    if spec is None or not spec.has_text:
        raise CrowError(f"{features} does not come from a backbone with a text encoder")
    from crowlib.features.backbones import clip

    with loading(spec):
        model, tokenizer = clip.load_model(spec).to(device), clip.load_tokenizer(spec)

    @torch.inference_mode()
    def encode(texts: Sequence[str]) -> Floats:
        ids = tokenizer(list(texts)).to(device)
        rows = [model.encode_text(ids[b]).cpu() for b in row_blocks(len(ids), 256)]
        return unit_rows(np.concatenate([block.numpy() for block in rows]))

    return encode
