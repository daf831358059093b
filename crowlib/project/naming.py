"""The names that ``crow discover`` has its backbone read.

The user's own are read before any image, so that a bad one stops the run at once.
"""

import logging
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from crowlib.core.arrays import Floats
from crowlib.core.vocabulary import Vocabulary
from crowlib.data.files import ImageFiles
from crowlib.data.name_lists import read_names
from crowlib.features.backbones.registry import require_text
from crowlib.features.embedder import Embedded, Embedder
from crowlib.features.names import NameEmbedder
from crowlib.methods.naming.examples import examples_from_names
from crowlib.project.intake import check_width
from crowlib.project.source import Source

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Naming:
    """What was read. All is None for a backbone without text.

    Attributes
    ----------
    classes : the known classes' names, in sorted order
    offered : the user's list of names to suggest
    """

    reader: NameEmbedder | None = None
    classes: Vocabulary | None = None
    offered: Vocabulary | None = None

    def check_width(self, features: Floats) -> None:
        """Refuse given features that cannot be the backbone's."""
        if self.reader:
            width = len((self.classes or self.offered or self.reader.embed([])).generic)
            check_width(features, width, f"{self.reader.spec.name} has")

    def stand_ins(self, target: Floats, seed: int) -> tuple[Embedded, tuple[str, ...]]:
        """Make a source of one row for each name, and list the names that suit no image."""
        assert self.classes
        names, examples = (
            self.classes.names,
            examples_from_names(self.classes, target, seed),
        )
        source = Embedded(
            ImageFiles(Path(), names, [""] * len(names)), examples.rows, {}
        )
        return source, tuple(compress(names, ~examples.found))

    def to_suggest(self) -> Vocabulary | None:
        if self.offered or not self.reader:
            return self.offered
        log.info("Looking for names for the new classes...")
        return self.reader.english()


def read_naming(source: Source, vocabulary: Path | None, embedder: Embedder) -> Naming:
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
