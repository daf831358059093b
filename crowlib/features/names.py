"""Embed names through a cache. torch is imported only once a name turns out to need it."""

import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from crowlib.artifacts.store import KEY, Held
from crowlib.core.arrays import Floats, Ints
from crowlib.core.atomic import require_writable
from crowlib.core.devices import Device, resolve_device
from crowlib.core.vocabulary import GENERIC, UnreadableText, Vocabulary, in_words
from crowlib.data.english import english_names
from crowlib.features.backbones.registry import BackboneSpec, text_spec

if TYPE_CHECKING:
    from crowlib.features.text import TextEncoder

# Raise this whenever the same name would get another embedding, or be refused.
NAMES_VERSION = 2
# Raise this too if that goes for any of the English nouns, which take minutes to embed.
ENGLISH_VERSION = 1


@dataclass(frozen=True)
class NameEmbedder:
    spec: BackboneSpec
    cache: Path
    device: Device = "auto"

    @cached_property
    def encoder(self) -> "TextEncoder":
        from crowlib.features.text import TextEncoder

        return TextEncoder(self.spec, resolve_device(self.device))

    def embed(self, names: Sequence[str]) -> Vocabulary:
        """Embed the user's names. If one cannot be read whole, none is embedded."""
        return self._through(self.cache / "names", names, NAMES_VERSION)

    def embed_readable(self, names: Sequence[str]) -> Vocabulary:
        """Embed folders' names, where one that cannot be read just says nothing."""
        try:
            return self.embed(names)
        except UnreadableText:
            fault = self.encoder.name_fault
            read = self.embed([GENERIC if fault(in_words(n)) else n for n in names])
            return replace(read, names=list(names))

    def english(self) -> Vocabulary:
        """Embed the general vocabulary, which takes a minute or so.

        The result depends on the model alone, so it is kept beside the hub's weights, and
        serves every cache folder.
        """
        from huggingface_hub import constants

        store = self.cache / "english"
        if not self.spec.weights and os.access(constants.HF_HOME, os.W_OK):
            store = Path(constants.HF_ASSETS_CACHE, "crow", "english")
        return self._through(store, english_names(), ENGLISH_VERSION)

    def _through(self, store: Path, names: Sequence[str], version: int) -> Vocabulary:
        spec, words = text_spec(self.spec), [*map(in_words, names), GENERIC]
        model = _digest(f"{spec.identity}{version}").hex()[:16]
        folder = store / f"{spec.name.replace(':', '-')}-{model}"
        keys = np.array([_digest(text) for text in words], KEY)
        held = Held(folder, keys)
        if len(missing := np.flatnonzero(~held.found)):
            require_writable(folder, "Embedded names are kept there.")
            batches = self.encoder.names([words[row] for row in missing])
            held.add(_numbered(missing, batches), {"backbone": spec})
        rows = held.read(np.arange(len(keys)))
        return Vocabulary(list(names), rows[:-1], rows[-1])


def _digest(text: str) -> bytes:
    return hashlib.sha256(os.fsencode(text)).digest()[: KEY.itemsize]


def _numbered(rows: Ints, batches: Iterator[Floats]) -> Iterator[tuple[Ints, Floats]]:
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 10  # Spare a log file.
    shown = {"desc": "names", "unit": "name", "mininterval": interval, "delay": 2}
    with tqdm(total=len(rows), **shown) as bar:
        done = 0
        for batch in batches:
            yield rows[done : done + len(batch)], batch
            done += len(batch)
            bar.update(len(batch))
