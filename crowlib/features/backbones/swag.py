"""SWAG, through torchvision.

These are the ``SWAG_LINEAR`` releases, whose trunk never saw ImageNet's labels.
"""

import hashlib
import logging
from pathlib import Path
from typing import Any

import torch
from torchvision import models

from crowlib.core.locks import holding
from crowlib.data.downloads import append_rest
from crowlib.features.backbones import vit
from crowlib.features.backbones.network import Backbone, read_checkpoint
from crowlib.features.backbones.registry import BackboneSpec
from crowlib.features.backbones.weights import checkpoint_in, download_failed

log = logging.getLogger(__name__)


def checkpoint(spec: BackboneSpec) -> Path:
    if spec.weights:
        return checkpoint_in(spec.weights)
    url = models.get_model_weights(spec.model)["IMAGENET1K_SWAG_LINEAR_V1"].url
    file = Path(torch.hub.get_dir(), "checkpoints", url.rpartition("/")[2])
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        with holding(file.with_suffix(".crow-lock")):
            try:
                if not file.exists():
                    _download(url, file)
            except OSError as error:
                raise download_failed(spec, url, error, resumes=True) from error
    return file


def _download(url: str, file: Path) -> None:
    """torch's own download cannot pass a SOCKS proxy."""
    log.info("Downloading %s", url)
    partial = file.with_suffix(".incomplete")
    partial.touch()
    append_rest(url, partial)
    with partial.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    if not digest.startswith(file.stem.rpartition("-")[2]):  # The name ends with that.
        partial.unlink()
        raise OSError("the file arrived damaged, and was deleted")
    partial.replace(file)


def load(spec: BackboneSpec) -> Backbone:
    assert spec.preprocess
    tensors = read_checkpoint(checkpoint(spec))
    with torch.device("meta"):
        model = models.get_model(spec.model, image_size=spec.preprocess.crop)
    model.load_state_dict(tensors, assign=True)
    patches, encoder = model.conv_proj, model.encoder
    return vit.assemble(
        spec.preprocess,
        vit.Stem(
            patches.weight, patches.bias, model.class_token, encoder.pos_embedding
        ),
        [_block(layer) for layer in encoder.layers],
        encoder.ln,
    )


def _block(layer: Any) -> vit.Block:
    attention = layer.self_attention
    return vit.Block.from_attention(layer.ln_1, attention, layer.ln_2, layer.mlp)
