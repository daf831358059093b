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

from crowlib.artifacts.store import KEY, Held, Keys, look_up
from crowlib.core.arrays import Floats, Ints
from crowlib.core.atomic import require_writable
from crowlib.core.devices import Device, resolve_device
from crowlib.core.extras import has_extra, require_extra
from crowlib.core.vocabulary import GENERIC, UnreadableText, Vocabulary, in_words
from crowlib.features import nouns
from crowlib.features.backbones.registry import BackboneSpec, text_spec
from crowlib.features.progress import watched

if TYPE_CHECKING:
    from crowlib.features.text import TextEncoder

# Raise this whenever the same name would get another embedding, or be refused.
NAMES_VERSION = 2
# Raise this too if that goes for any of the English nouns, which take minutes to embed.
ENGLISH_VERSION = 1
SAME_MODEL = 0.9999  # The cosine of one word, by a copy of the weights and as shipped.


@dataclass(frozen=True)
class NameEmbedder:
    spec: BackboneSpec
    cache: Path
    device: Device = "auto"

    @cached_property
    def encoder(self) -> "TextEncoder":
        require_extra("images", "reading names")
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

    def english_at_hand(self) -> Vocabulary | None:
        """Return the general vocabulary if it is shipped or cached for this model."""
        spec = text_spec(self.spec)
        if spec.name == nouns.BACKBONE:
            shipped = nouns.shipped()
            own = self.embed([]).generic if spec.weights else shipped.generic
            if (
                own.shape == shipped.generic.shape
                and own @ shipped.generic > SAME_MODEL
            ):
                return shipped
        if not has_extra("images"):
            return None
        place = self._place(self._nouns_store(), nouns.english_names(), ENGLISH_VERSION)
        return self.english() if look_up(*place).found.all() else None

    def english(self) -> Vocabulary:
        """Embed the general vocabulary, which takes up to some minutes."""
        return self._through(
            self._nouns_store(), nouns.english_names(), ENGLISH_VERSION
        )

    def _nouns_store(self) -> Path:
        """Nouns depend on the model alone, so they lie beside the hub's weights."""
        require_extra("images", "suggesting names")
        from huggingface_hub import constants

        if not self.spec.weights and os.access(constants.HF_HOME, os.W_OK):
            return Path(constants.HF_ASSETS_CACHE, "crow", "english")
        return self.cache / "english"

    def _place(
        self, store: Path, names: Sequence[str], version: int
    ) -> tuple[Path, Keys]:
        """Return the model's part of a store, and the keys of the names and `GENERIC`."""
        spec = text_spec(self.spec)
        model = _digest(f"{spec.identity}{version}").hex()[:16]
        keys = np.array([_digest(in_words(text)) for text in (*names, GENERIC)], KEY)
        return store / f"{spec.name.replace(':', '-')}-{model}", keys

    def _through(self, store: Path, names: Sequence[str], version: int) -> Vocabulary:
        folder, keys = self._place(store, names, version)
        held, words = Held(folder, keys), [*map(in_words, names), GENERIC]
        if len(missing := np.flatnonzero(~held.found)):
            require_writable(folder, "Embedded names are kept there.")
            batches = self.encoder.names([words[row] for row in missing])
            held.add(_numbered(missing, batches), {"backbone": text_spec(self.spec)})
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
            if progress := watched():
                progress.total = len(rows)
                progress.advance(len(batch))
