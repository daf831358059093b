"""From a job's files to the arrays and tasks that methods take."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from crowlib.artifacts.features import read_features, read_manifest_rows
from crowlib.artifacts.manifests import read_labels
from crowlib.artifacts.stages import read_stage
from crowlib.core.arrays import Ints
from crowlib.core.devices import Device, resolve_device
from crowlib.core.errors import CrowError, listing
from crowlib.core.validation import StrictModel
from crowlib.methods.base import Domain, Task


def row_labels(features: Path, manifest: Path) -> list[str]:
    """The class name of each row of a feature file."""
    labels = read_labels(manifest)
    return [labels[row] for row in read_manifest_rows(features)]


class Sides(StrictModel):
    """A job's source and target files. A job is given only those that it needs.

    Token files come as the clean one followed by one for each view.
    """

    source: Path = Path()
    source_manifest: Path = Path()
    seen: Sequence[str] = ()
    source_views: Sequence[Path] = ()
    source_view_names: Sequence[str] = ()
    source_tokens: Sequence[Path] = ()
    target: Path = Path()
    target_rows: Path | None = None
    target_views: Sequence[Path] = ()
    target_view_names: Sequence[str] = ()
    target_tokens: Sequence[Path] = ()
    n_classes: int = 0
    counts: Path | None = None
    device: Device = "cpu"

    def load_source(self) -> tuple[Domain, Ints]:
        """The rows of the seen classes, and their codes."""
        code_of = {name: code for code, name in enumerate(self.seen)}
        names = row_labels(self.source, self.source_manifest)
        if empty := set(self.seen) - set(names):
            raise CrowError(
                f"{self.source} has an empty class: no image of "
                f"{listing(sorted(empty))} could be decoded"
            )
        codes = np.array([code_of.get(name, -1) for name in names])
        rows = np.flatnonzero(codes >= 0)
        views = dict(zip(self.source_view_names, self.source_views, strict=True))
        return self._domain(self.source, rows, views, self.source_tokens), codes[rows]

    def load_target(self) -> Domain:
        views = dict(zip(self.target_view_names, self.target_views, strict=True))
        return self._domain(self.target, self.rows(), views, self.target_tokens)

    def rows(self) -> Ints:
        """The rows of the target's feature file that take part."""
        if self.target_rows:
            return read_stage(self.target_rows, "selection").shared["rows"]
        return np.arange(len(read_manifest_rows(self.target)))

    def class_count(self, seed: int) -> int:
        if self.counts:
            return read_stage(self.counts, "counts").seeds[seed]["n_classes"]
        return self.n_classes

    def tasks(self, seeds: Sequence[int], **fields: Any) -> Iterator[Task]:
        """A task for each seed, with any further fields of `Task`."""
        source, labels = self.load_source()
        target = self.load_target()
        self.check_width(source.features.shape[1], target.features.shape[1])
        fields |= {
            "device": resolve_device(self.device),
            "new_tail": self.tail_factory(),
        }
        task = Task(source, labels, target, 0, **fields)
        for seed in seeds:
            yield replace(task, seed=seed, n_classes=self.class_count(seed))

    def check_width(self, source: int, target: int) -> None:
        if source != target:
            raise CrowError(
                f"{self.source} has {source} features per image, but the target has "
                f"{target}; both domains must come from one backbone"
            )

    def tail_factory(self) -> Any:
        if not self.target_tokens:
            return None
        from crowlib.features.tokens import tail_factory

        return tail_factory(self.target_tokens[0], resolve_device(self.device))

    def _domain(
        self, path: Path, rows: Ints, views: dict[str, Path], tokens: Sequence[Path]
    ) -> Domain:
        domains = [
            Domain(read_features(file, rows)) for file in (path, *views.values())
        ]
        for index, file in enumerate(tokens):
            domains[index] = replace(domains[index], tokens=self._reader(file, rows))
        return replace(domains[0], views=dict(zip(views, domains[1:], strict=True)))

    def _reader(self, path: Path, rows: Ints) -> Any:
        from crowlib.features.tokens import open_tokens

        read = open_tokens(path, resolve_device(self.device))
        return lambda wanted: read(rows[wanted])
