"""SWAG, through torchvision.

These are the ``SWAG_LINEAR`` releases, whose trunk never saw ImageNet's labels.
"""

from pathlib import Path
from typing import Any

import torch
from torchvision import models

from crowlib.features.backbones import vit
from crowlib.features.backbones.network import Backbone, read_checkpoint
from crowlib.features.backbones.registry import BackboneSpec
from crowlib.features.backbones.weights import checkpoint_in, download_failed


def checkpoint(spec: BackboneSpec) -> Path:
    if spec.weights:
        return checkpoint_in(spec.weights)
    url = models.get_model_weights(spec.model)["IMAGENET1K_SWAG_LINEAR_V1"].url
    file = Path(torch.hub.get_dir(), "checkpoints", url.rpartition("/")[2])
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        # The name ends with the start of its checksum.
        digest = file.stem.rpartition("-")[2]
        try:
            torch.hub.download_url_to_file(url, str(file), digest)
        except (OSError, RuntimeError) as error:
            raise download_failed(spec, url, error) from error
    return file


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
