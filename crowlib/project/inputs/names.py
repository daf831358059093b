"""The names that ``crow discover`` has its backbone read.

The user's own are read before any image, so that a bad one stops the run at once.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from crowlib.core.arrays import Floats, Ints
from crowlib.core.vocabulary import Vocabulary
from crowlib.data.files import ImageFiles
from crowlib.data.name_lists import read_names
from crowlib.features.backbones.registry import require_text
from crowlib.features.embedder import Embedded, Embedder
from crowlib.features.names import NameEmbedder
from crowlib.methods.naming.examples import (
    FEW_EXAMPLES,
    examples_beside_images,
    examples_from_names,
)
from crowlib.project.inputs.source import Source
from crowlib.project.inputs.target import check_width

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Naming:
    """What was read. All is None for a backbone without text.

    Attributes
    ----------
    classes : the names of a SOURCE that holds nothing else, in sorted order
    offered : the user's list of names to suggest
    """

    reader: NameEmbedder | None = None
    classes: Vocabulary | None = None
    offered: Vocabulary | None = None

    def check_width(self, features: Floats) -> None:
        """Refuse given features that cannot be the backbone's."""
        if self.reader:
            width = len(self.reader.embed([]).generic)
            check_width(features, width, f"{self.reader.spec.name} has")
            log.info("Taking the features to be those of %s.", self.reader.spec.name)

    def stand_ins(
        self, target: Floats, seed: int
    ) -> tuple[Embedded, list[str], list[str]]:
        """Make a source for the names. Return it, its labels and the unmatched names."""
        assert self.classes
        names = self.classes.names
        examples = examples_from_names(self.classes, target, seed)
        labels = [names[code] for code in examples.labels]
        no_files = ImageFiles(Path(), labels, [""] * len(labels))
        unmatched = list(compress(names, ~examples.found))
        return Embedded(no_files, examples.rows, {}), labels, unmatched

    def strengthened(
        self,
        names: Sequence[str],
        source: Floats,
        codes: Ints,
        target: Floats,
        seed: int,
    ) -> tuple[Floats, Ints, list[str]]:
        """Let names add to the classes with few images. Also list those that did."""
        if not self.reader or self.classes or np.bincount(codes).min() >= FEW_EXAMPLES:
            return source, codes, []
        read = self.reader.embed_readable(names)
        more = examples_beside_images(read, source, codes, target, seed)
        return more.rows, more.labels, list(compress(names, more.found))

    def to_suggest(self) -> Vocabulary | None:
        """Return the user's list, or else the English nouns if those are at hand."""
        if self.offered or not self.reader:
            return self.offered
        return self.reader.english_at_hand()


def read_naming(
    source: Source, vocabulary: Path | None, embedder: Embedder | None
) -> Naming:
    if not embedder:
        return Naming()
    if source.names:
        require_text(embedder.spec, "a SOURCE of class names")
    if vocabulary:
        require_text(embedder.spec, "--vocabulary")
    if not embedder.spec.has_text:
        return Naming()
    offered = read_names(vocabulary) if vocabulary else None
    reader = NameEmbedder(embedder.spec, embedder.cache, embedder.device)
    classes = reader.embed(sorted(source.names)) if source.names else None
    return Naming(reader, classes, reader.embed(offered) if offered else None)
