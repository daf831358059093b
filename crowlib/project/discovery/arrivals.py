"""Begin a project with a sample, and encode the rest while a person reviews it."""

import logging
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from crowlib.artifacts.model import Model
from crowlib.core.arrays import Floats, Ints
from crowlib.core.errors import CrowError
from crowlib.core.privacy import readers_by_mode, visible_to
from crowlib.core.wording import counted
from crowlib.data.files import stamp_files
from crowlib.features.embedder import Embedded, Embedder
from crowlib.features.progress import Progress
from crowlib.methods.learning.duplicates import extend_originals
from crowlib.methods.model import Predictions, label_images
from crowlib.project.discovery import joining
from crowlib.project.discovery.fit import find_classes
from crowlib.project.discovery.images import new_images
from crowlib.project.discovery.options import Options
from crowlib.project.discovery.outputs import discovery_of, model_of, write_results
from crowlib.project.inputs.names import Naming
from crowlib.project.inputs.source import Source
from crowlib.project.inputs.target import Listed, encode_new
from crowlib.project.report.findings import Findings
from crowlib.project.session import Session
from crowlib.project.store import folder
from crowlib.project.store.changes import Change
from crowlib.project.store.tables import Pending

# The first sample: about two minutes of the default backbone on two slow cores.
IMAGES, EXAMPLES, MOST_PER_CLASS = 300, 160, 5
# Images join this often, but never as less than this many, or this share of the project.
SECONDS, FEWEST, LEAST_SHARE = 60, 64, 0.02
# The classes are found afresh at the end, and whenever a project up to this size doubles.
LARGEST_REFIT = 16_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Queue:
    """All that a run was given, and the random order in which to encode it.

    ``examples`` begins with one of each class, then a second of each, and so on. It is
    empty if the source needs no encoding.
    """

    source: Source
    target: Listed
    examples: Ints
    images: Ints

    @classmethod
    def of(cls, source: Source, target: Listed, seed: int) -> "Queue":
        rng = np.random.default_rng(seed)
        images = rng.permutation(len(target.files))
        rows = rng.permutation(len(source.images))
        codes = np.unique(source.labels, return_inverse=True)[1][rows]
        turns = rankdata(codes, "ordinal") - rankdata(codes, "min")
        return cls(source, target, rows[np.argsort(turns, kind="stable")], images)

    @property
    def first_examples(self) -> int:
        n_classes = len(set(self.source.labels))
        wanted = np.clip(EXAMPLES, n_classes, MOST_PER_CLASS * n_classes)
        return min(int(wanted), len(self.examples))

    @property
    def first_images(self) -> Listed:
        return self.target.take(np.sort(self.images[:IMAGES]))

    @property
    def is_long(self) -> bool:
        """Whether a sample would be ready much sooner than the whole."""
        n_images = len(self.examples) + len(self.images)
        return self.target.features is None and n_images > IMAGES + EXAMPLES + FEWEST

    def source_of(self, n_examples: int) -> Source:
        if not len(self.examples):
            return self.source
        return self.source.take(np.sort(self.examples[:n_examples]))


def for_a_sample(options: Options, n_images: int) -> Options:
    """A count of the whole target's classes may be too many for a part of it."""
    fits = options.n_classes is None or 3 * options.n_classes <= n_images
    return options if fits else replace(options, n_classes=None)


@dataclass
class Arrivals:
    """The job that finishes a project. ``given`` is as in `Findings`."""

    session: Session
    queue: Queue
    embedder: Embedder
    naming: Naming
    options: Options
    given: tuple[Path | None, ...]
    _skipped: dict[str, str] = field(default_factory=dict)

    def __call__(self, progress: Progress) -> str:
        """Encode the source and the target in step, a share of what is left at a time."""
        queue, have = self.queue, set(self.session.state.images.file)
        paths, n_examples = queue.target.files.paths, queue.first_examples
        left = np.array([row for row in queue.images if paths[row] not in have], int)
        progress.total = len(left) + len(queue.examples) - n_examples
        self._skipped, size = dict(queue.target.files.ignored), 2.0 * FEWEST
        while True:
            began, done = time.monotonic(), progress.done
            is_last = (n_left := progress.total - done) < size + FEWEST
            share = 1 if is_last else size / n_left
            rows, left = np.split(left, [round(share * len(left))])
            more = queue.examples[n_examples:]
            if len(more := more[: round(share * len(more))]):
                self._embedder().embed(queue.source.files.take(more), may_be_empty=True)
            n_examples += len(more)
            found = self._join(np.sort(rows), n_examples, len(left), is_last)
            if found and is_last:
                self._finish(found)
                return f"All {counted(len(found.target.files), 'image')} are sorted."
            log.info("%s to go.", counted(len(left), "image"))
            progress.done = done + len(rows) + len(more)
            progress.advance()
            pace = (len(rows) + len(more)) / (time.monotonic() - began)
            n_images = len(self.session.state.images)
            # Cached images are quick, but those after them may not be.
            size = max(min(SECONDS * pace, 4 * size), FEWEST, LEAST_SHARE * n_images)

    def _embedder(self) -> Embedder:
        return replace(self.embedder, scales=self.session.state.scales)

    def _join(
        self, rows: Ints, n_examples: int, n_left: int, is_last: bool
    ) -> Findings | None:
        """Encode some images and add them. Return the findings of any new fit."""
        state, source = self.session.state, self.queue.source_of(n_examples)
        if not state.pending:
            raise CrowError("another program has finished the project")
        listed = self.queue.target.take(rows).identified(state)
        new, identities = encode_new(listed, self._embedder(), state, may_be_empty=True)
        self._skipped |= new.skipped
        if not (new.files or is_last):
            return None
        paths, width = new.files.paths, state.features.shape[1]
        rows_new = new.features.reshape(-1, width).astype(np.float32)
        n_images, fitted = len(state.images) + len(paths), state.pending.fitted[0]
        embedder, found = replace(self.embedder, scales=new.scales), None
        if is_last or 2 * fitted <= min(n_images, LARGEST_REFIT):
            features, fitted = np.vstack([state.features, rows_new]), n_images
            everything = [*state.images.file, *paths]
            found, model, said = self._fit(
                source, everything, features, embedder, is_last
            )
        else:
            assert state.backbone
            backbone = replace(state.backbone, scales=new.scales)
            model = replace(state.found.model, backbone=backbone)
            said = label_images(model, features := rows_new)
        first = n_images - len(features)
        sorting = joining.sort(self.session.state, features, said, first)
        blank = np.zeros(len(paths))
        added = new_images(
            paths,
            identities,
            listed.cells(paths),
            rows_new,
            blank.astype(int),
            blank,
            blank,
        )
        originals = extend_originals(state.features, state.images.original, rows_new)
        files = [*map(Path, source.images), *(new.files.root / path for path in paths)]
        folder.protect(out := self.session.folder, files)
        with self.session.amending() as store:
            if (now := store.state).images.checksum != state.images.checksum:
                raise CrowError("another program has changed the project's images")
            discovery, classes = replace(now.found, model=model), now.classes
            if found:
                reserved = {*found.names, *found.empty_classes}
                link = joining.inherited(now, said.labels, found.names, reserved)
                found, classes = replace(found, names=link.names), link.classes
                discovery = discovery_of(found, model, link.numbers, out)
            change = joining.joined(now, added, originals, sorting, discovery.classes)
            pending = Pending.of(1, images=n_left, fitted=fitted)
            change.replace(now, classes=classes, pending=pending)
            store.amend(change, features=rows_new, found=discovery)
        return found

    def _fit(
        self,
        source: Source,
        paths: list[str],
        features: Floats,
        embedder: Embedder,
        is_last: bool,
    ) -> tuple[Findings, Model, Predictions]:
        """Find the classes. The findings have the rows in the order of an ordinary run."""
        listed = self.queue.target
        places = {path: place for place, path in enumerate(listed.files.paths)}
        order = np.argsort([places.get(path, -1) for path in paths])
        files = stamp_files(listed.files.root, [paths[row] for row in order])
        files = replace(files, ignored=listed.files.ignored, others=listed.files.others)
        target = Embedded(files, features[order], self._skipped)
        options = self.options if is_last else for_a_sample(self.options, len(paths))
        found = find_classes(source, target, embedder, self.naming, options)
        said = label_images(model := model_of(found, embedder), features)
        fit = replace(found.fit, confidence=said.confidence[order])
        found = replace(found, fit=fit, given=self.given, n_left_out=listed.n_left_out)
        return found, model, said

    def _finish(self, found: Findings) -> None:
        """Write the report and the model. Until then, a run that goes on does so again."""
        out, model = self.session.folder, self.session.state.found.model
        readers = readers_by_mode(out / folder.DATABASE)
        with folder.staging(out, wait=True) as stage, visible_to(readers):
            write_results(found, model, stage, out, self.embedder.cache)
            folder.put_in_place(stage, out)
        with self.session.amending() as store:
            store.amend(Change().replace(store.state, pending=Pending.of()))
