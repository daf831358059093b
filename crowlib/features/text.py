"""Embed texts beside the images, for backbones that have a text encoder."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from crowlib.core.arrays import Floats, row_blocks, unit_rows
from crowlib.core.errors import CrowError
from crowlib.core.vocabulary import UnreadableText
from crowlib.features.backbones import letters
from crowlib.features.backbones.network import loading
from crowlib.features.backbones.registry import BackboneSpec, require_text, text_spec
from crowlib.features.recipe import backbone_of

BATCH_SIZE = 32
QUOTED_LETTERS = 50
MULTILINGUAL = "siglip2-base"


class TextEncoder:
    """A backbone's text tower on a device. It gives unit rows, like the images'."""

    def __init__(self, spec: BackboneSpec, device: str) -> None:
        require_text(spec, "embedding a text")
        self.spec, self.device = spec, device
        with loading(spec):
            self.tower = _load_tower(text_spec(spec)).float().eval().to(device)

    def __call__(self, texts: Sequence[str]) -> Floats:
        """Embed texts as they are. If one cannot be read whole, nothing is embedded."""
        _check(texts, self._fault)
        return np.concatenate(list(self._batches(self._ids(texts))))

    def names(self, names: Sequence[str]) -> Iterator[Floats]:
        """Embed names in the phrase that suits the model, and yield them in batches."""
        _check(names, self.name_fault)
        ids = self._ids([self.tower.prompt.format(name) for name in names])
        return self._batches(ids)

    def name_fault(self, name: str) -> str | None:
        return self._fault(name, self.tower.prompt)

    def _fault(self, text: str, prompt: str = "{}") -> str | None:
        """Say why a text cannot be read whole, and what to do about it.

        Tokenizers silently cut a text short, and drop what they lack. An English one also
        has stray pieces of other scripts, in which its model finds no meaning.
        """
        name, unknown, phrase = self.spec.name, self.tower.unknown, prompt.format(text)
        empty, bare, whole, longer = self.tower.tokenize(
            ["", letters.meaningful(text), phrase, f"{phrase} a"]
        )
        english = self.tower.n_tokens < letters.MULTILINGUAL_TOKENS
        lacking = unknown in set(bare.tolist()) - set(empty.tolist())
        if lacking or (english and letters.has_other_script(text)):
            other = f", or the multilingual backbone {MULTILINGUAL}" * english
            return f"has characters that {name} cannot read; use English words{other}"
        if whole.equal(longer):
            return (
                f"is too long for {name}, which reads {len(whole)} tokens; shorten it"
            )
        if bare.equal(empty):
            return "has no word"
        return None

    def _ids(self, texts: Sequence[str]) -> torch.Tensor:
        return self.tower.tokenize(texts).to(self.device)

    def _batches(self, ids: torch.Tensor) -> Iterator[Floats]:
        for block in row_blocks(len(ids), BATCH_SIZE):
            with torch.inference_mode():
                rows = self.tower(ids[block]).cpu().numpy()
            yield unit_rows(rows)


def _check(texts: Sequence[str], find_fault: Callable[[str], str | None]) -> None:
    for text in texts:
        if fault := find_fault(text):
            shown = text[:QUOTED_LETTERS] + "..." * (len(text) > QUOTED_LETTERS)
            raise UnreadableText(f'"{shown}" {fault}')


def _load_tower(spec: BackboneSpec) -> Any:
    if spec.family == "siglip":
        from crowlib.features.backbones import siglip_text

        return siglip_text.load_text(spec)
    from crowlib.features.backbones import clip

    return clip.load_text(spec)


def text_encoder(features: Path, device: str) -> Callable[[Sequence[str]], Floats]:
    """Load the text encoder of the model that made a feature file."""
    spec = backbone_of(features)
    if spec is None or not spec.has_text:
        raise CrowError(f"{features} does not come from a backbone with a text encoder")
    return TextEncoder(spec, device)
