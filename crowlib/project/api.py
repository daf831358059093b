"""`Project`: the output folder of ``crow discover``, and the only way to change it."""

import logging
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from crowlib.core.arrays import Floats
from crowlib.core.defaults import SEARCH_RESULTS
from crowlib.core.devices import Device, resolve_device
from crowlib.core.errors import CrowError, unknown
from crowlib.core.extras import require_extra
from crowlib.core.paths import Place, as_path
from crowlib.core.wording import counted
from crowlib.features.embedder import Embedder, cache_folder
from crowlib.features.names import NameEmbedder
from crowlib.features.progress import Progress
from crowlib.project.browse import notebook, proposals, search
from crowlib.project.browse.snapshot import ImageIndex, Snapshot
from crowlib.project.discovery.batch import Added, add_batch
from crowlib.project.discovery.joining import follow_again
from crowlib.project.export.options import parse_options
from crowlib.project.export.run import Exported, export
from crowlib.project.export.writing import WouldRemove
from crowlib.project.inputs.backbone import saved_embedder, saved_spec
from crowlib.project.inputs.given import as_target
from crowlib.project.jobs import Jobs, Work
from crowlib.project.session import Session
from crowlib.project.steps import decisions, reversal, spot_check
from crowlib.project.steps.nouns import give_nouns
from crowlib.project.steps.outcome import Outcome, read_outcome
from crowlib.project.steps.spot_check import Accuracy
from crowlib.project.store import history
from crowlib.project.store.identity import true_files
from crowlib.project.store.state import State

if TYPE_CHECKING:
    from pandas import DataFrame

    from crowlib.features.text import TextEncoder
    from crowlib.project.results.onnx_model import ExportedModel
    from crowlib.project.results.scores import Evaluation

__all__ = ["Exported", "Outdated", "Project", "Snapshot", "Work", "WouldRemove"]

log = logging.getLogger(__name__)


class Outdated(CrowError):
    """The project has changed since the caller last saw it, so nothing was done."""


@dataclass(frozen=True)
class Status:
    """How far ``predictions.csv`` and the labels have followed the steps.

    Attributes
    ----------
    busy : whether they are still catching up, in the `Project.background`
    problem : why they cannot at present, such as a bad row in the file
    notice : what could not be taken from the file when it was last saved
    missing : how many images of the first batch have yet to be encoded
    work : the long job that is running in the background, or else the last
    """

    busy: bool
    problem: str | None
    notice: str | None
    missing: int
    work: Work | None


class Project:
    """Images, their classes, and what a person has decided about them.

    When a call returns, its step is stored and ``predictions.csv`` shows it. A call that
    raises `CrowError` changes nothing. Threads and processes may share a project.

    Parameters
    ----------
    folder : any folder that ``crow discover`` wrote, in any release
    weights, device, cache : for encoding further images, as in `crowlib.embed_folder`
    """

    def __init__(
        self,
        folder: Place,
        *,
        weights: Place | None = None,
        device: Device = "auto",
        cache: Place | None = None,
        _session: Session | None = None,
    ) -> None:
        if device not in get_args(Device):
            raise unknown("device", str(device), get_args(Device))
        self.folder, self._device = as_path(folder).absolute(), device
        self._weights, self._cache = (
            as_path(p) if p else None for p in (weights, cache)
        )
        self._session = _session or Session(self.folder, self._embedder)
        self._snapshot: Snapshot | None = None
        self._index: ImageIndex | None = None
        self._reader: TextEncoder | None = None
        self._jobs: Jobs | None = None
        self._reader_lock = threading.Lock()
        if not _session:
            self._session.open()

    def __repr__(self) -> str:
        return f"Project({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        return notebook.overview(self.snapshot())

    # Reading

    def table(self) -> "DataFrame":
        """List the images, with the columns of ``predictions.csv`` except its stamp.

        ``label`` is None for an image that is of no class, ``duplicate_of`` is None for all
        but the later copies of a picture, and ``taken`` is None without EXIF data.
        """
        from crowlib.project.browse.frames import image_frame

        return image_frame(self._session.current())

    def classes(self) -> "DataFrame":
        """List the source's classes, and the others that have images, with their counts.

        The columns are ``name``, ``novel``, ``images``, ``confirmed`` and ``suggested``.
        The last is a tuple of up to three names for a new class that has none yet.
        """
        from crowlib.project.browse.frames import class_frame

        state = self._session.current()
        return class_frame(state, self._indexed(state).suggester(state))

    def features(self) -> Floats:
        """Return each image's features as a unit vector, in the order of `table`."""
        return self._session.with_features().features.copy()

    def show(self, name: str, n: int = 48) -> notebook.Gallery:
        """Show a class's images in a notebook, the least sure first."""
        _check_count(n)
        return notebook.gallery(self.snapshot(), name, n)

    def files(self) -> dict[str, Path]:
        """Map each image's path to its file on the disk, which may be gone.

        An image is left out if its file has been overwritten with another picture.
        """
        state = self._session.current()
        files = zip(state.images.path, true_files(state, self.folder), strict=True)
        return {path: file for path, file in files if file}

    def history(self) -> "DataFrame":
        """List the steps so far, from the first discovery on.

        The columns are the number of the ``step``, its ``kind``, ``summary`` and ``time``,
        how many other labels it ``changed``, and whether a later step has ``undone`` it.
        """
        from crowlib.project.browse.frames import history_frame

        return history_frame(self._session.current())

    @property
    def last_step(self) -> Outcome:
        """What the last step was, and which other images it relabelled."""
        return self.outcome(max(history.steps_taken(self._session.current())))

    def outcome(self, step: int) -> Outcome:
        """Describe any step as `last_step` does, by its number in `history`."""
        _check_count(step, "the step")
        with self._session.lock, self._session.store.transaction():
            return read_outcome(self._session.store, int(step))

    def ask(self, n: int = 10) -> list[str]:
        """Return the paths of the unconfirmed images whose answers would teach the most."""
        _check_count(n)
        state = self._session.with_features()
        free, waiting = ~state.confirmed, spot_check.waiting(state)
        last = waiting[free[waiting]]  # To pick among these would bias the audit.
        free[last] = False
        rows = np.concatenate([self._session.labeller.ask(state, n, free), last])
        return state.images.path[rows[:n]].tolist()

    def merge_proposals(self) -> "DataFrame":
        """List the pairs of classes that are hardest to tell apart, the likeliest first.

        The columns are ``first``, the name that a merge would best keep, and ``second``.
        """
        from crowlib.project.browse.frames import pair_frame

        state = self._session.with_features()
        points = self._session.labeller.points(state)
        return pair_frame(state, proposals.pairs(state, points))

    def move_proposals(self) -> "DataFrame":
        """List the images that crow would move, but too many at once to do it unasked.

        The columns are ``path``, ``label`` and ``proposed``, and the largest move is first.
        """
        from crowlib.project.browse.frames import move_frame

        state = self._session.with_features()
        return move_frame(state, proposals.moves(state))

    def similar(self, paths: Iterable[str], n: int = SEARCH_RESULTS) -> list[str]:
        """Return the paths of the other images most like these, the most alike first."""
        _check_count(n)
        state, paths = (
            self._session.with_features(),
            decisions.one_or_more(paths, "path"),
        )
        rows = np.unique([decisions.row_of(state, path) for path in paths])
        found, _ = self._indexed(state).neighbours.nearest(rows, n)
        return state.images.path[found].tolist()

    @property
    def reads_text(self) -> bool:
        """Whether the backbone has a text encoder, which `search` needs."""
        return search.reads_text(self._session.current())

    def search(self, text: str, n: int = SEARCH_RESULTS) -> list[str]:
        """Return the paths of the images that best match some words, the best first."""
        _check_count(n)
        search.check_search(self._session.current(), text)
        state = self._session.with_features()
        query = self._text_encoder(state)([text])[0]
        return state.images.path[search.best_matches(state, query, n)].tolist()

    def accuracy(self) -> Accuracy:
        """Estimate the share of right labels from the last audit's answers."""
        return spot_check.estimate(self._session.current())

    def counts(self, by: Any = None) -> "DataFrame":
        """Count each class's images, for each value of the columns ``by``.

        ``images`` is how many have the ``label``. ``estimate`` is how many truly are of
        that class by the last `audit`, and ``low`` and ``high`` are its 95% interval.
        Without a usable audit those are missing, and ``attrs["uncorrected"]`` says why.
        """
        from crowlib.project.results.counts import count_frame

        columns = (
            [*by] if isinstance(by, Iterable) and not isinstance(by, str) else [by]
        )
        self._warn_if_unfinished()
        return count_frame(
            *self._session.at_spot_check(), [] if by is None else columns
        )

    def evaluate(self, truth: Any) -> "Evaluation":
        """Score the labels against true ones for any part of the images, and learn nothing.

        ``truth`` is a dictionary or a series from paths to labels, a frame with ``path``
        and ``label``, or the path of class folders, a CSV file or an ``.npz`` file.
        """
        from crowlib.project.results.scores import score
        from crowlib.project.results.truth import read_truth

        state = self._session.current()
        return score(state, *read_truth(state, truth))

    # Steps

    def label(
        self,
        answers: Mapping[str, str | None],
        *,
        audit: bool = True,
        asked: bool = False,
    ) -> None:
        """Confirm each path's class. An unknown name makes a class; None is no class.

        Answers for the images of an `audit` count towards it, if the call has no others.
        Pass ``audit=False`` for images that were picked out, such as for being wrong.

        If you move several images to one class, crow assumes that you left the rest of
        their old class in place on purpose. Pass ``asked=True`` if crow chose the group, as
        in `move_proposals`, so that it makes no such assumption.
        """
        if not hasattr(answers, "items"):
            raise CrowError("label takes a dictionary from paths to class names")
        if len(answers):
            with self._session.editing() as store:
                store.add(
                    decisions.label(store.state, answers, audit=audit, asked=asked)
                )

    def put_back(self, paths: Iterable[str]) -> None:
        """Withdraw answers, so that images that were set aside return to a class."""
        with self._session.editing() as store:
            store.add(decisions.put_back(store.state, paths))

    def rename(self, old: str, new: str) -> None:
        """Rename a class. To give it a name that is in use, `merge` the two instead."""
        with self._session.editing() as store:
            store.add(decisions.rename(store.state, old, new))

    def merge(self, names: Iterable[str], into: str | None = None) -> None:
        """Make classes one. ``into`` is one of them, another class, or a new name.

        By default it is a source's class, or else a name that a person gave, or else the
        largest class.
        """
        with self._session.editing() as store:
            store.add(decisions.merge(store.state, names, into))

    def split(self, name: str) -> str:
        """Split a class in two, and return the new class's name.

        Confirmed images stay. The old name stays with the half that has more of them, or
        else with the half that is more like the source's examples.
        """
        self._session.with_features()
        with self._session.editing() as store:
            self._session.learn_now()
            state, labeller = store.state, self._session.labeller
            store.add(decisions.split(state, name, labeller.points(state)))
            return store.state.classes.name[-1]

    def swap(self, first: str, second: str) -> None:
        """Exchange two classes' unconfirmed images, to reverse a split's naming."""
        with self._session.editing() as store:
            self._session.learn_now()
            store.add(decisions.swap(store.state, first, second))

    def keep_apart(self, first: str, second: str) -> None:
        """Note that two classes differ.

        `merge_proposals` then leaves the pair out, and crow moves no image between them.
        """
        with self._session.editing() as store:
            store.add(decisions.keep_apart(store.state, first, second))

    def audit(self, n: int = 50, *, seed: int | None = None) -> list[str]:
        """Draw a random sample for a spot check, and return its paths.

        Doubtful images are drawn more often. Answer all of them with `label`, and then
        call `accuracy` or `counts`.
        """
        _check_count(n)
        _check_count(0 if seed is None else seed, "the seed")
        with self._session.editing() as store:
            self._session.learn_now()
            drawn = len(store.state.sample) if spot_check.is_current(store.state) else 0
            store.add(spot_check.draw(store.state, n, seed))
            return store.state.images.path[store.state.sample.image[drawn:]].tolist()

    def undo(self, step: int | None = None) -> str:
        """Take back the last step, whoever took it, and say what it was.

        With its number in `history`, reverse an earlier step alone. That is a step itself.
        """
        _check_count(0 if step is None else step, "the step")
        with self._session.editing() as store:
            before = store.state
            if step is None or history.is_last(before, step):
                step = store.undo(step)
            else:
                store.add(reversal.reverse(store, int(step)))
            return self._settle_arrivals(before, step)

    def redo(self) -> str:
        """Take again the step that was last undone, and say what it was."""
        with self._session.editing() as store:
            before = store.state
            return self._settle_arrivals(before, store.redo())

    def add(self, images: Any) -> Added:
        """Label a further target, as `crowlib.discover` takes it, and find new classes."""
        return add_batch(self._session, as_target(images))

    def export(
        self,
        out: Place,
        format: str = "folders",
        *,
        confirmed: bool = False,
        split: str | None = None,
        link: bool = False,
        names: Place | None = None,
        target: Place | None = None,
        redraw: bool = False,
        may_remove: bool = True,
        split_by: str | None = None,
    ) -> "Exported | ExportedModel":
        """Write the labelled images, or the model. The options are ``crow export``'s.

        Without ``may_remove``, raise `WouldRemove` if an earlier export's files would go.
        """
        renames, root = (as_path(file) if file else None for file in (names, target))
        options = parse_options(
            format, confirmed, split, link, renames, root, may_remove, redraw, split_by
        )
        self._warn_if_unfinished()
        if format == "onnx":
            from crowlib.project.results.onnx_model import export_model

            return export_model(self._session, as_path(out), options, self._weights)
        return export(self._session, as_path(out), options)

    # For a screen, such as crow review

    def last_export(self) -> dict[str, Any] | None:
        """Return ``out`` and the options of the last `export`, if there has been one."""
        for out, record in reversed(self._session.exports().items()):
            return {"out": str(out), **record.options}
        return None

    @contextmanager
    def background(self) -> Iterator[None]:
        """Within this block, a step returns as soon as its decision is stored.

        Its learned labels and ``predictions.csv`` follow on another thread, which also
        watches for the work of other programs. Reading waits for nothing. A third thread
        encodes the images that ``discover(..., review=True)`` left for later.
        """
        with self._session.background():
            self._jobs = jobs = Jobs()
            if self._session.unfinished and self._session.state.pending:
                jobs.submit("Encoding", self._session.unfinished)
            if self._session.state.found.lacks_nouns:
                jobs.submit("Reading names to suggest", self._read_nouns)
            try:
                yield
            finally:
                jobs.stop()
                self._jobs = None

    def start_adding(self, images: Place) -> None:
        """In the `background`, begin to `add` images. `status` tells how far that is."""
        if not self._jobs:
            raise CrowError("start_adding works only inside background()")
        if not (path := as_path(images).absolute()).exists():
            raise CrowError(f"{path} does not exist")
        self._jobs.submit(f"Adding {path.name}", lambda _: self.add(path).summary)

    @property
    def status(self) -> Status:
        """Whether background work is still going on, and any problem that stops it."""
        session, work = self._session, self._jobs.work if self._jobs else None
        missing = session.state.n_missing
        return Status(session.busy, session.problem, session.notice, missing, work)

    def snapshot(self, *, learned: bool = False) -> Snapshot:
        """Return the project as it is now, or once its labels have been ``learned``."""
        if learned:
            self._session.with_features()
            self._session.wait_for_labels()
        state, last = self._session.current(), self._snapshot
        if not (last and last.version == state.checksum):
            self._snapshot = last = Snapshot(state, self._indexed(state))
        return last

    @contextmanager
    def expecting(self, revision: str) -> Iterator[Snapshot]:
        """Have the block's step raise `Outdated` unless the project is at this revision."""

        def check(state: State) -> None:
            if state.revision != revision:
                raise Outdated("the project has been changed elsewhere")

        with self._session.checking(check):
            yield self.snapshot()

    def _settle_arrivals(self, before: State, step: int) -> str:
        """Have images that arrived after a step follow its undoing. Return its summary."""
        store = self._session.store
        if change := follow_again(before, store.state, int(step)):
            store.amend(change)
        return store.state.steps.summary[step]

    def _warn_if_unfinished(self) -> None:
        if not self._jobs and (missing := self._session.state.n_missing):
            log.warning(
                "Warning: this leaves out %s still missing from the project. The same crow "
                "discover command goes on encoding them.",
                counted(missing, "image"),
            )

    def _indexed(self, state: State) -> ImageIndex:
        if not ((index := self._index) and index.state.image_list == state.image_list):
            labeller, cache = self._session.labeller, lambda: cache_folder(self._cache)
            self._index = index = ImageIndex(state, labeller, self.folder, cache)
        return index

    def _text_encoder(self, state: State) -> "TextEncoder":
        """Load the model once, under a lock of its own so that no other call waits."""
        require_extra("images", "search by text")
        from crowlib.features.text import TextEncoder

        spec = saved_spec(state.backbone, self._weights)
        with self._reader_lock:
            if not self._reader or self._reader.spec != spec:
                self._reader = TextEncoder(spec, resolve_device(self._device))
            return self._reader

    def _read_nouns(self, _: Progress) -> str:
        saved = self._session.state.backbone
        assert saved
        spec, cache = saved_spec(saved, self._weights), cache_folder(self._cache)
        nouns = NameEmbedder(spec, cache, self._device).english()
        with self._session.amending() as store:
            give_nouns(store, nouns, saved.identity)
        return ""

    def _embedder(self, state: State) -> Embedder:
        saved = state.backbone
        return saved_embedder(saved, self._weights, self._cache, self._device)


def _check_count(n: object, what: str = "the number of images") -> None:
    if isinstance(n, bool) or not isinstance(n, Integral) or int(n) < 0:
        raise CrowError(f"{what} must be a whole number from 0, not {n!r}")
