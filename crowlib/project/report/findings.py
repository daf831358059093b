"""Everything that one run of ``crow discover`` learned."""

from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

import numpy as np

from crowlib.core.arrays import Floats, Ints, group_sums, row_blocks, unit_rows
from crowlib.core.names import is_novel_name
from crowlib.core.vocabulary import Vocabulary
from crowlib.features.embedder import Embedded
from crowlib.methods.fitting import Fit
from crowlib.methods.naming.suggestions import suggest_free_names


@dataclass(frozen=True)
class Findings:
    """The inputs and the result.

    Attributes
    ----------
    source_labels : array of shape (len(source.files),)
    names : a name per code: the known classes, then the novel ones
    backbone : None if the features were given
    skipped : each image that was left out, and the reason
    empty_classes : known classes that were dropped for lack of a readable image
    n_left_out : target images that were ignored because they lie in SOURCE or OUT
    layout_warnings : what the user may not expect of how SOURCE's folders were read
    given : SOURCE and TARGET as the user named them, made absolute; None for a frame
    from_names : whether SOURCE held only names; ``source`` then has stand-ins, and no files
    unmatched : those of the names that suit no image
    helped : the classes with few examples whose names found them another in the target
    vocabulary : the names that `suggested` draws on; None if the backbone reads no text
    lacks_nouns : whether that is None only because the nouns have yet to be embedded
    """

    source: Embedded
    source_labels: Ints
    target: Embedded
    fit: Fit
    names: list[str]
    method: str
    backbone: str | None
    seed: int
    skipped: dict[str, str]
    empty_classes: tuple[str, ...] = ()
    n_left_out: int = 0
    layout_warnings: tuple[str, ...] = ()
    given: tuple[Path | None, ...] = (None, None)
    from_names: bool = False
    unmatched: tuple[str, ...] = ()
    helped: tuple[str, ...] = ()
    vocabulary: Vocabulary | None = None
    lacks_nouns: bool = False

    @property
    def n_known(self) -> int:
        return self.fit.classifier.n_seen

    @property
    def n_novel(self) -> int:
        return len(self.names) - self.n_known

    @cached_property
    def sizes(self) -> Ints:
        """How many target images each code was given."""
        return np.bincount(self.fit.labels, minlength=len(self.names))

    @cached_property
    def suggested(self) -> list[tuple[str, ...]]:
        """Up to three names for each code, the best first; none if it has a name."""
        if self.vocabulary is None:
            return [()] * len(self.names)
        named = {*self.names[: self.n_known], *filterfalse(is_novel_name, self.names)}
        used = np.flatnonzero(self.sizes).tolist()
        found = suggest_free_names(
            self.target_centres[used], used, self.vocabulary, named
        )
        return [
            () if name in named else found.get(code, ())
            for code, name in enumerate(self.names)
        ]

    @cached_property
    def suspects(self) -> list[tuple[str, str, str]]:
        """Each example whose label looks wrong: its path, that label and a likelier one."""
        paths, labels = self.source.files.paths, self.source_labels
        return [
            (paths[row], self.names[labels[row]], self.names[code])
            for row, code in self.fit.suspects.items()
        ]

    @cached_property
    def source_sizes(self) -> Ints:
        return np.bincount(self.source_labels)

    @cached_property
    def source_centres(self) -> Floats:
        features = self.source.features
        if not self.n_known:
            return features
        return unit_rows(group_sums(features, self.source_labels, self.n_known))

    @cached_property
    def target_centres(self) -> Floats:
        features = self.target.features
        return unit_rows(group_sums(features, self.fit.labels, len(self.names)))

    @cached_property
    def source_typicality(self) -> Floats:
        """Each source image's cosine to the mean of its class."""
        return _cosines(self.source.features, self.source_centres, self.source_labels)

    @cached_property
    def target_typicality(self) -> Floats:
        return _cosines(self.target.features, self.target_centres, self.fit.labels)


def _cosines(features: Floats, centres: Floats, labels: Ints) -> Floats:
    blocks = row_blocks(len(features))
    parts = [(features[b] * centres[labels[b]]).sum(1) for b in blocks]
    return np.concatenate(parts or [[]])
