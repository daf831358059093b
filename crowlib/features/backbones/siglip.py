"""SigLIP and SigLIP 2, read straight from the files that open_clip publishes.

Importing open_clip and transformers would take longer than encoding fifty images.
"""

import json
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from crowlib.features.backbones import vit
from crowlib.features.backbones.network import Backbone, read_checkpoint
from crowlib.features.backbones.registry import (
    OPEN_CLIP_CHECKPOINT,
    OPEN_CLIP_CONFIG,
    BackboneSpec,
)
from crowlib.features.backbones.weights import siglip_file

NORM_EPSILON = 1e-6


@dataclass(frozen=True)
class Checkpoint:
    """Builds layers from the tensors of a checkpoint."""

    config: dict[str, Any]
    tensors: dict[str, Tensor]

    @classmethod
    def of(cls, spec: BackboneSpec) -> "Checkpoint":
        config = json.loads(siglip_file(spec, OPEN_CLIP_CONFIG).read_bytes())
        return cls(
            config["model_cfg"],
            read_checkpoint(siglip_file(spec, OPEN_CLIP_CHECKPOINT)),
        )

    @property
    def n_heads(self) -> int:
        """Both towers have the same number."""
        return self.config["text_cfg"]["heads"]

    def numbered(self, name: str) -> list[str]:
        """List the members of a sequence of layers, such as the blocks."""
        inside = (key.removeprefix(f"{name}.") for key in self.tensors if name in key)
        numbers = {int(key.partition(".")[0]) for key in inside}
        return [f"{name}.{number}" for number in sorted(numbers)]

    def linear(self, name: str, joint: str = ".") -> nn.Linear:
        weight, bias = (self.tensors[name + joint + end] for end in ("weight", "bias"))
        return vit.linear(weight.flatten(1), bias)

    def norm(self, name: str) -> nn.Module:
        layer = nn.LayerNorm(len(self.tensors[f"{name}.weight"]), NORM_EPSILON)
        layer.weight = nn.Parameter(self.tensors[f"{name}.weight"])
        layer.bias = nn.Parameter(self.tensors[f"{name}.bias"])
        return layer

    def mlp(self, name: str) -> nn.Module:
        up, down = self.linear(f"{name}.fc1"), self.linear(f"{name}.fc2")
        return nn.Sequential(up, nn.GELU(), down)

    def block(self, name: str) -> vit.Block:
        return vit.Block(
            self.n_heads,
            self.norm(f"{name}.norm1"),
            self.linear(f"{name}.attn.qkv"),
            self.linear(f"{name}.attn.proj"),
            self.norm(f"{name}.norm2"),
            self.mlp(f"{name}.mlp"),
        )


class Stem(nn.Module):
    """Images (n, 3, size, size) to tokens (n, patches, width), with no class token."""

    def __init__(self, source: Checkpoint, name: str) -> None:
        super().__init__()
        self.patch = source.tensors[f"{name}.patch_embed.proj.weight"].shape[-1]
        self.embed = source.linear(f"{name}.patch_embed.proj")
        self.positions = nn.Parameter(source.tensors[f"{name}.pos_embed"])

    def forward(self, images: Tensor) -> Tensor:
        patches = nn.functional.pixel_unshuffle(images, self.patch).flatten(2).mT
        return self.embed(patches).float() + self.positions


class AttentionPool(nn.Module):
    """Tokens to one row an image: what a single learned query finds among them."""

    def __init__(self, source: Checkpoint, name: str) -> None:
        super().__init__()
        self.n_heads = source.n_heads
        self.latent = nn.Parameter(source.tensors[f"{name}.latent"])
        self.query, self.key_value, self.out = (
            source.linear(f"{name}.{part}") for part in ("q", "kv", "proj")
        )
        self.norm, self.mlp = source.norm(f"{name}.norm"), source.mlp(f"{name}.mlp")

    def forward(self, tokens: Tensor) -> Tensor:
        """As in `vit.Block.class_token`, no token needs a key or a value."""
        keys, values = self.key_value.weight.unflatten(0, (2, self.n_heads, -1))
        query = self.query(self.latent).view(self.n_heads, -1)
        probe = torch.einsum("hk,hkd->hd", query / query.shape[-1] ** 0.5, keys)
        averaged = (probe @ tokens.mT).softmax(dim=-1) @ tokens
        found = torch.einsum("nhd,hkd->nhk", averaged, values).flatten(1)
        pooled = self.out(found + self.key_value.bias.chunk(2)[1]).float()
        return pooled + self.mlp(self.norm(pooled))


def load(spec: BackboneSpec) -> Backbone:
    assert spec.preprocess
    source, trunk = Checkpoint.of(spec), "visual.trunk"
    blocks = [source.block(name) for name in source.numbered(f"{trunk}.blocks")]
    prefix = nn.Sequential(Stem(source, trunk), *blocks[: -vit.TAIL_BLOCKS])
    tail = nn.Sequential(
        *blocks[-vit.TAIL_BLOCKS :],
        source.norm(f"{trunk}.norm"),
        AttentionPool(source, f"{trunk}.attn_pool"),
    )
    return Backbone(spec.preprocess, prefix, tail)
