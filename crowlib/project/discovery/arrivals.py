"""Begin a project with a sample, and encode the rest while a person reviews it."""

import logging
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from crowlib.core.arrays import Floats, Ints
from crowlib.core.errors import CrowError
from crowlib.core.privacy import visible_to
from crowlib.core.wording import counted
from crowlib.features.embedder import Embedded, Embedder
from crowlib.features.progress import Progress
from crowlib.methods.learning.duplicates import extend_originals
from crowlib.methods.model import label_images
from crowlib.project.discovery import joining
from crowlib.project.discovery.fit import find_classes
from crowlib.project.discovery.images import new_images
from crowlib.project.discovery.options import Options
from crowlib.project.discovery.outputs import discovery_of, model_of, write_results
from crowlib.project.inputs.names import Naming
from crowlib.project.inputs.source import Source
from crowlib.project.inputs.target import Listed, encode_new
from crowlib.project.report import summary
from crowlib.project.report.findings import Findings
from crowlib.project.session import Session
from crowlib.project.store import folder
from crowlib.project.store.changes import Change
from crowlib.project.store.state import State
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

    def __call__(self, progress: Progress) -> str:
        queue, have = self.queue, set(self.session.state.images.file)
        paths, n_examples = queue.target.files.paths, queue.first_examples
        left = np.array([row for row in queue.images if paths[row] not in have], int)
        progress.total = len(left) + len(queue.examples) - n_examples
        skipped, share = (
            dict(queue.target.files.ignored),
            2 * FEWEST / max(progress.total, 1),
        )
        while True:
            began, n_left = time.monotonic(), progress.total - progress.done
            if (1 - share) * n_left < FEWEST:
                share = 1
            rows, left = np.split(left, [round(share * len(left))])
            more = queue.examples[n_examples:]
            more = more[: round(share * len(more))]
            n_examples, done = (
                n_examples + len(more),
                progress.done + len(rows) + len(more),
            )
            if len(more):
                self._embedder().embed(queue.source.files.take(more), may_be_empty=True)
            found = self._join(
                np.sort(rows), n_examples, len(left), skipped, share == 1
            )
            if found:
                return f"Every image is sorted. {summary.headline(found)}."
            pace = (done - progress.total + n_left) / (time.monotonic() - began)
            size = max(
                SECONDS * pace, FEWEST, LEAST_SHARE * len(self.session.state.images)
            )
            progress.done, share = done, min(size / (progress.total - done), 1)
            progress.advance()

    def _embedder(self) -> Embedder:
        return replace(self.embedder, scales=self.session.state.scales)

    def _join(
        self,
        rows: Ints,
        n_examples: int,
        n_left: int,
        skipped: dict[str, str],
        last: bool,
    ) -> Findings | None:
        """Encode some images and add them. After the ``last``, write the results."""
        session, out, target = self.session, self.session.folder, self.queue.target
        listed, state = target.take(rows).identified(session.state), session.state
        new, identities = encode_new(listed, self._embedder(), state, may_be_empty=True)
        skipped |= new.skipped
        new = replace(new, features=new.features.reshape(-1, state.features.shape[1]))
        if not (new.files or last):
            return None
        embedder = replace(self.embedder, scales=new.scales)
        features = np.vstack([state.features, new.features], dtype=np.float32)
        fitted = int(self._pending(state).fitted[0])
        found, model = None, state.found.model
        if last or 2 * fitted <= min(len(features), LARGEST_REFIT):
            paths = [*state.images.file, *new.files.paths]
            found, order = self._fit(
                paths, features, n_examples, skipped, embedder, last
            )
            model, fitted = model_of(found, embedder), len(features)
        elif model.backbone:
            model = replace(model, backbone=replace(model.backbone, scales=new.scales))
        said = label_images(model, features if found else new.features)
        sorting = joining.sort(session.state, features, said)
        zeros, paths = np.zeros(len(new.files), np.int64), new.files.paths
        added = new_images(
            paths, identities, listed.cells(paths), new.features, zeros, zeros, zeros
        )
        originals = extend_originals(
            state.features, state.images.original, new.features
        )
        source = self.queue.source_of(n_examples)
        files = [*source.images, *(new.files.root / path for path in paths)]
        readers = folder.protect(out, map(Path, files))
        with session.amending() as store:
            if (now := store.state).images.checksum != state.images.checksum:
                raise CrowError("another program has changed the project's images")
            discovery, classes = replace(now.found, model=model), now.classes
            if found:
                reserved = {*found.names, *found.empty_classes}
                link = joining.inherited(now, said.labels, found.names, reserved)
                fit = replace(found.fit, confidence=said.confidence[order])
                found, classes = replace(found, names=link.names, fit=fit), link.classes
                discovery = discovery_of(found, model, link.numbers, out)
            change = joining.joined(now, added, originals, sorting, discovery.classes)
            pending = Pending.of(1, images=n_left, fitted=fitted)
            change.replace(now, classes=classes, pending=pending)
            store.amend(change, features=new.features, found=discovery)
        if not (last and found):
            log.info("%s to go.", counted(n_left, "image"))
            return None
        with folder.staging(out, wait=True) as stage, visible_to(readers):
            write_results(found, discovery.model, stage, out, embedder.cache)
            folder.put_in_place(stage, out)
        with session.amending() as store:
            store.amend(Change().replace(store.state, pending=Pending.of()))
        return found

    def _fit(
        self,
        paths: list[str],
        features: Floats,
        n_examples: int,
        skipped: dict[str, str],
        embedder: Embedder,
        last: bool,
    ) -> tuple[Findings, Ints]:
        """Find the classes with the rows in the list's order, as in an ordinary run."""
        files = self.queue.target.files
        places = {path: place for place, path in enumerate(files.paths)}
        order = np.argsort([places[path] for path in paths], kind="stable")
        files = files.take(places[paths[row]] for row in order)
        options = self.options if last else for_a_sample(self.options, len(paths))
        found = find_classes(
            self.queue.source_of(n_examples),
            Embedded(files, features[order], skipped),
            embedder,
            self.naming,
            options,
        )
        return replace(
            found, given=self.given, n_left_out=self.queue.target.n_left_out
        ), order

    @staticmethod
    def _pending(state: State) -> Pending:
        if not state.pending:
            raise CrowError("another program has finished the project")
        return state.pending
