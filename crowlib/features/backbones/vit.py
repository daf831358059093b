"""One vision transformer, assembled from the layers of DINOv2, CLIP or SWAG.

The three differ only in those layers, so they share the split into prefix and tail,
and the shortcut through the last block.
"""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from crowlib.features.backbones.network import Backbone
from crowlib.features.backbones.registry import Preprocess

TAIL_BLOCKS = 2


def linear(weight: Tensor, bias: Tensor | None) -> nn.Linear:
    """Return a layer that holds the given weights."""
    layer = nn.Linear(weight.shape[1], len(weight), bias is not None, device="meta")
    layer.weight = nn.Parameter(weight.detach())
    if bias is not None:
        layer.bias = nn.Parameter(bias.detach())
    return layer


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Attention, on tensors of shape (n, heads, tokens, head width)."""
    if query.is_cpu and query.dtype == torch.bfloat16:
        # The fused CPU kernel takes twice as long, as it misses AMD's bfloat16 units.
        return (query / query.shape[-1] ** 0.5 @ key.mT).softmax(dim=-1) @ value
    return functional.scaled_dot_product_attention(query, key, value)


class Stem(nn.Module):
    """Images (n, 3, size, size) to tokens (n, 1 + patches, width)."""

    def __init__(
        self, kernel: Tensor, bias: Tensor | None, first: Tensor, positions: Tensor
    ) -> None:
        super().__init__()
        self.patch = kernel.shape[-1]
        self.embed = linear(kernel.flatten(1), bias)
        self.first = nn.Parameter(first.detach().reshape(1, 1, -1))
        self.positions = nn.Parameter(positions.detach().reshape(1, -1, len(kernel)))

    def forward(self, images: Tensor) -> Tensor:
        size = self.patch
        patches = images.unfold(2, size, size).unfold(3, size, size)
        patches = patches.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2)
        first = self.first.expand(len(images), -1, -1)
        return torch.cat([first, self.embed(patches).float()], dim=1) + self.positions


class Block(nn.Module):
    """A pre-norm transformer block. ``layer_scale`` multiplies its two branches."""

    def __init__(
        self,
        n_heads: int,
        norm1: nn.Module,
        qkv: nn.Linear,
        out: nn.Linear,
        norm2: nn.Module,
        mlp: nn.Module,
        layer_scale: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.n_heads = n_heads
        self.norm1, self.qkv, self.out = norm1, qkv, out
        self.norm2, self.mlp = norm2, mlp
        self.layer_scale = None if layer_scale is None else nn.Parameter(layer_scale)

    @classmethod
    def from_attention(
        cls, norm1: nn.Module, attention: Any, norm2: nn.Module, mlp: nn.Module
    ) -> Self:
        """From layers laid out like those of `torch.nn.MultiheadAttention`."""
        qkv = linear(attention.in_proj_weight, attention.in_proj_bias)
        return cls(attention.num_heads, norm1, qkv, attention.out_proj, norm2, mlp)

    def forward(self, tokens: Tensor) -> Tensor:
        qkv = self.qkv(self.norm1(tokens)).unflatten(-1, (3, self.n_heads, -1))
        attended = attend(*(part.transpose(1, 2) for part in qkv.unbind(2)))
        return self._finish(tokens, attended.transpose(1, 2).flatten(2))

    def class_token(self, tokens: Tensor) -> Tensor:
        """``forward(tokens)[:, 0]``, for almost nothing.

        With one query, no token needs a key or a value: the query is carried back
        through the key weights, and the value weights are applied after averaging.
        The key bias adds the same to every score, so it drops out.
        """
        normed = self.norm1(tokens)
        weights = self.qkv.weight.unflatten(0, (3, self.n_heads, -1)).unbind()
        biases = self.qkv.bias.view(3, self.n_heads, -1)
        query = torch.einsum("nd,hkd->nhk", normed[:, 0], weights[0]) + biases[0]
        probe = torch.einsum("nhk,hkd->nhd", query / query.shape[-1] ** 0.5, weights[1])
        attention = (probe @ normed.mT).softmax(dim=-1)
        values = torch.einsum("nhd,hkd->nhk", attention @ normed, weights[2])
        return self._finish(tokens[:, 0], (values + biases[2]).flatten(1))

    def _finish(self, tokens: Tensor, attended: Tensor) -> Tensor:
        tokens = self._add(tokens, self.out(attended), 0)
        return self._add(tokens, self.mlp(self.norm2(tokens)), 1)

    def _add(self, tokens: Tensor, branch: Tensor, index: int) -> Tensor:
        if self.layer_scale is None:
            return tokens + branch
        return torch.addcmul(tokens, branch, self.layer_scale[index])


class Tail(nn.Module):
    """The last blocks, then ``final`` (a norm, and any projection) on the class token."""

    def __init__(self, blocks: Sequence[Block], final: nn.Module) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*blocks[:-1])
        self.last = blocks[-1]
        self.final = final

    def forward(self, tokens: Tensor) -> Tensor:
        return self.final(self.last.class_token(self.blocks(tokens)))


def assemble(
    preprocess: Preprocess, stem: nn.Module, blocks: Sequence[Block], final: nn.Module
) -> Backbone:
    prefix = nn.Sequential(stem, *blocks[:-TAIL_BLOCKS])
    return Backbone(preprocess, prefix, Tail(blocks[-TAIL_BLOCKS:], final))
