"""DINOv2, read straight from its Hugging Face checkpoint.

Importing transformers would take longer than encoding a few hundred images.
"""

import json
from dataclasses import dataclass
from math import isqrt
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from crowlib.core.errors import CrowError
from crowlib.features.backbones import vit
from crowlib.features.backbones.network import Backbone, read_checkpoint
from crowlib.features.backbones.registry import BackboneSpec
from crowlib.features.backbones.weights import dinov2_files


class SwiGLU(nn.Module):
    def forward(self, hidden: Tensor) -> Tensor:
        gate, value = hidden.chunk(2, dim=-1)
        return functional.silu(gate) * value


@dataclass(frozen=True)
class Checkpoint:
    """Builds layers from the tensors of a checkpoint."""

    config: dict[str, Any]
    tensors: dict[str, Tensor]

    def pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]

    def norm(self, name: str) -> nn.Module:
        layer = nn.LayerNorm(self.config["hidden_size"], self.config["layer_norm_eps"])
        layer.weight, layer.bias = map(nn.Parameter, self.pair(name))
        return layer

    def stem(self, size: int) -> vit.Stem:
        positions = self.tensors["embeddings.position_embeddings"][0].float()
        old, new = isqrt(len(positions) - 1), size // self.config["patch_size"]
        grid = positions[1:].T.reshape(1, -1, old, old)
        grid = functional.interpolate(grid, (new, new), mode="bicubic")
        return vit.Stem(
            *self.pair("embeddings.patch_embeddings.projection"),
            self.tensors["embeddings.cls_token"],
            torch.cat([positions[:1], grid[0].flatten(1).T]),
        )

    def mlp(self, name: str) -> nn.Module:
        gated = self.config.get("use_swiglu_ffn")
        up, down = ("weights_in", "weights_out") if gated else ("fc1", "fc2")
        return nn.Sequential(
            vit.linear(*self.pair(f"{name}.{up}")),
            SwiGLU() if gated else nn.GELU(),
            vit.linear(*self.pair(f"{name}.{down}")),
        )

    def block(self, name: str) -> vit.Block:
        parts = "query", "key", "value"
        pairs = [self.pair(f"{name}.attention.attention.{part}") for part in parts]
        weights, biases = zip(*pairs, strict=True)
        return vit.Block(
            self.config["num_attention_heads"],
            self.norm(f"{name}.norm1"),
            vit.linear(torch.cat(weights), torch.cat(biases)),
            vit.linear(*self.pair(f"{name}.attention.output.dense")),
            self.norm(f"{name}.norm2"),
            self.mlp(f"{name}.mlp"),
            torch.stack([self.tensors[f"{name}.layer_scale{i}.lambda1"] for i in "12"]),
        )


def load(spec: BackboneSpec) -> Backbone:
    assert spec.preprocess
    config_file, weights_file = dinov2_files(spec)
    config = json.loads(config_file.read_bytes())
    kind = config.get("model_type"), config.get("hidden_act")
    if kind != ("dinov2", "gelu"):
        raise CrowError(f"{config_file} does not describe a plain DINOv2 model: {kind}")
    checkpoint = Checkpoint(config, read_checkpoint(weights_file))
    layers = range(config["num_hidden_layers"])
    return vit.assemble(
        spec.preprocess,
        checkpoint.stem(spec.preprocess.crop),
        [checkpoint.block(f"encoder.layer.{i}") for i in layers],
        checkpoint.norm("layernorm"),
    )
