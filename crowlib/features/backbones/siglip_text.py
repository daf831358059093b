"""SigLIP's tokenizer and text tower."""

import string
from collections.abc import Sequence
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from crowlib.features.backbones import vit
from crowlib.features.backbones.letters import repaired
from crowlib.features.backbones.registry import BackboneSpec
from crowlib.features.backbones.siglip import Checkpoint
from crowlib.features.backbones.weights import TOKENIZER, siglip_file

# The models learned from lower-case text without punctuation.
CLEANING = str.maketrans(dict.fromkeys(string.punctuation) | {"_": " "})


class TextTower(nn.Module):
    """Pads a text to a fixed length, and reads its meaning off the last position."""

    prompt = "{}"  # "A photo of" gains nothing here, and takes four positions.

    def __init__(self, source: Checkpoint, tokenizer: Tokenizer) -> None:
        super().__init__()
        self.words = nn.Buffer(source.tensors["text.token_embedding.weight"])
        self.positions = nn.Buffer(source.tensors["text.positional_embedding"])
        names = source.numbered("text.transformer.resblocks")
        self.blocks: Any = nn.ModuleList(_block(source, name) for name in names)
        self.final = nn.Sequential(
            source.norm("text.ln_final"), source.linear("text.text_projection")
        )
        # SigLIP pads with its end mark, and SigLIP 2, whose mark is <eos>, with token 0.
        second = tokenizer.token_to_id("<eos>") is not None
        self.padding = 0 if second else tokenizer.encode("").ids[-1]
        tokenizer.enable_padding(length=len(self.positions), pad_id=self.padding)
        tokenizer.enable_truncation(len(self.positions))
        self.tokenizer = tokenizer
        self.n_tokens = len(self.words)
        self.unknown = tokenizer.token_to_id("<unk>")

    def tokenize(self, texts: Sequence[str]) -> Tensor:
        words = (repaired(text).translate(CLEANING).lower().split() for text in texts)
        return torch.tensor([self.tokenizer.encode(" ".join(w)).ids for w in words])

    def forward(self, ids: Tensor) -> Tensor:
        tokens = (self.words[ids] + self.positions).float()
        for block in self.blocks[:-1]:
            tokens = block(tokens)
        # Attention ignores order, so the last position can stand in for a class token.
        return self.final(self.blocks[-1].class_token(tokens.roll(1, dims=1)))


def _block(source: Checkpoint, name: str) -> vit.Block:
    activation = nn.GELU(**source.config["text_cfg"].get("act_kwargs") or {})
    up, down = (source.linear(f"{name}.mlp.{part}") for part in ("c_fc", "c_proj"))
    return vit.Block(
        source.n_heads,
        source.norm(f"{name}.ln_1"),
        source.linear(f"{name}.attn.in_proj", joint="_"),
        source.linear(f"{name}.attn.out_proj"),
        source.norm(f"{name}.ln_2"),
        nn.Sequential(up, activation, down),
    )


def load_text(spec: BackboneSpec) -> TextTower:
    tokenizer = Tokenizer.from_file(str(siglip_file(spec, TOKENIZER)))
    return TextTower(Checkpoint.of(spec), tokenizer)
