"""Keep a project's store, its learned labels and its ``predictions.csv`` in step.

Every step goes through `Session.editing`: take in the file's edits, store the decision,
learn from it, and write the file. In the `background`, the last two follow on a thread.
"""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from crowlib.core.arrays import Floats
from crowlib.core.errors import CrowError
from crowlib.core.wording import counted
from crowlib.features.embedder import Embedder
from crowlib.project.background import Worker
from crowlib.project.jobs import Job
from crowlib.project.learning import Labeller
from crowlib.project.steps import decisions
from crowlib.project.steps.encoding import encode_missing
from crowlib.project.store import export_records, folder, history, migrations
from crowlib.project.store.blobs import Blobs
from crowlib.project.store.changes import Change
from crowlib.project.store.csv_edits import Edits, read_edits
from crowlib.project.store.csv_file import CsvFile, NotReplaced
from crowlib.project.store.export_records import Draw, Record
from crowlib.project.store.identity import note_pixels
from crowlib.project.store.locations import locate
from crowlib.project.store.state import State, Tables
from crowlib.project.store.store import Store

NO_FEATURES = (
    "the project has no features for its images, and cannot find the images to encode. "
    "Run crow discover again with the same --out, and crow add for each later batch; your "
    "decisions are kept."
)

log = logging.getLogger(__name__)


class Session:
    """An open project. Threads may share it, and other processes may have their own.

    Attributes
    ----------
    lock : is held for every transaction
    edits : those that were last taken from ``predictions.csv``
    problem : why that file cannot be kept up to date at present, if it cannot
    kept : the last folder with a copy of files that would have been overwritten
    notice : what could not be taken from it, until the next step
    unfinished : the job that encodes the rest of the first batch, if this session began it
    """

    def __init__(
        self,
        project: Path,
        embedder: Callable[[State], Embedder],
        keeps: Sequence[str] = (),
    ) -> None:
        """``keeps`` are files to keep a copy of whenever edits are taken in."""
        self.folder, self.embedder, self.keeps = project, embedder, keeps
        self.kept: Path | None = None
        self.store, self.labeller = Store(project / folder.DATABASE), Labeller()
        self.lock, self.edits = threading.RLock(), Edits()
        self.problem: str | None = None
        self.notice: str | None = None
        places = filter(Path.exists, [project, self.store.database.path])
        self.read_only = not all(os.access(place, os.W_OK) for place in places)
        self._csv = CsvFile(project)
        self._refused: tuple[str, str] = "", ""  # A bad file's checksum, and its fault.
        # The revision after edits that nothing has learned from yet.
        self._to_teach = ""
        # The last list of images that was tried for missing features.
        self._encoded = ""
        self._worker: Worker | None = None
        self.unfinished: Job | None = None
        self._check: Callable[[State], None] | None = None

    @property
    def state(self) -> State:
        """The last state that this session has seen on the disk."""
        assert self.store.committed
        return self.store.committed

    @property
    def busy(self) -> bool:
        """Whether the labels or the file are behind the decisions."""
        state = self.state
        return not self.problem and (state.unlearned or not self._csv.shows(state))

    def open(self, *, strict: bool = False) -> None:
        """Convert an older project, and take in a saved edit without learning yet."""
        converted = migrations.upgrade(
            self.store, self.folder, read_only=self.read_only
        )
        if converted:
            with self.store.transaction(write=True):
                if self.store.state.unlearned:
                    self._learn(encode=False)
                    self.store.commit()
            if not self.read_only:
                folder.write_folders(self.folder, self.state)
                folder.protect(self.folder, locate(self.state, self.folder))
        self.refresh(teach=False, strict=strict)
        if converted:  # It opens with the very labels that its file showed.
            self._to_teach = ""

    def current(self) -> State:
        """Return the state for reading. In the background that waits for nothing."""
        if not self._worker:
            self.refresh()
        return self.state

    def refresh(self, *, teach: bool = True, strict: bool = False) -> None:
        """Come up to date. This writes only if the file was saved, or is outdated or gone.

        A bad row is a `problem`, or an error if ``strict``.
        """
        with self.lock:
            with self.store.transaction():
                state = self.store.state
                saved = self._csv.unread_save(state)
            if not saved:
                self.problem = self.problem if self._worker else None
            to_teach = teach and self._to_teach == state.revision
            outdated = not (self.read_only or self._worker or self._csv.shows(state))
            if saved and saved == self._refused[0]:
                self._report_refusal(strict)
            elif saved or to_teach or outdated:
                if self.read_only:
                    self.store.database.detach()
                with self.store.transaction(write=True):
                    self._take_edits(teach=teach, strict=strict)
                    self._finish(learn=False)

    @contextmanager
    def editing(self) -> Iterator[Store]:
        """Lock the project for a step. If the block fails, none of it is stored."""
        self.require_writable()
        with self.lock, self.store.transaction(write=True):
            self.notice = None if self._worker else self.notice  # It has been shown.
            if not self.store.committed:  # The folder is about to become a project.
                self._keep_strangers_files()
            elif self._take_edits(teach=True, strict=not self._worker):
                self._finish(learn=False)
            if self._check:
                self._check(self.store.state)
                self._check = None
            yield self.store
            self._finish(learn=True)

    @contextmanager
    def amending(self) -> Iterator[Store]:
        """Lock the project for a change that is no step of a person's."""
        with self.lock, self.store.transaction(write=True):
            yield self.store
            self._finish(learn=False)

    @contextmanager
    def checking(self, check: Callable[[State], None]) -> Iterator[None]:
        """Keep other threads out, and check the state before the block's step."""
        with self.lock:
            with self.store.transaction():
                check(self.store.state)
            self._check = check  # Another process may still come between.
            try:
                yield
            finally:
                self._check = None

    def require_writable(self) -> None:
        if self.read_only:
            raise CrowError(
                f"{self.folder} is read-only. Decisions are stored there, so copy it to a "
                "folder of your own."
            )

    def exports(self) -> dict[Path, Record]:
        """Return the record of each export so far, by its place."""
        with self.lock, self.store.transaction() as sql:
            return export_records.read_records(sql, self.folder)

    def draw(self, shares: Sequence[float]) -> Draw:
        """Return the sides that the images have so far in a split."""
        with self.lock, self.store.transaction() as sql:
            return export_records.read_draw(sql, shares)

    def at_spot_check(self) -> tuple[State, Tables]:
        """Return the state, and the tables as they were when its spot check was drawn."""
        self.current()
        with self.lock, self.store.transaction():
            state = self.store.state
            check = state.spot_check
            return state, self.store.version(int(check.change[0])) if check else state

    def earlier_features(self, keys: Mapping[str, str]) -> dict[str, Floats]:
        """Read rows that the project has had, given the checksum of each."""
        with self.lock, self.store.transaction() as sql:
            blobs = Blobs(sql, self.store.database.path)
            return {
                name: np.frombuffer(blobs.get(key), "f4") for name, key in keys.items()
            }

    def record_export(self, out: Path, record: Record, draw: Draw) -> None:
        with self.lock:
            if self.read_only:
                self.store.database.detach()
            with self.store.transaction(write=True) as sql:
                export_records.write_record(sql, self.folder, out, record)
                export_records.write_draw(sql, draw)
                self.store.commit()

    def note_pixels(self) -> None:
        """Note the pixels of any image whose file was out of reach until now."""
        if self.read_only or not ((state := self.state).images.pixels == "").any():
            return
        change = note_pixels(state, self.folder)
        if len(change.written("images", "pixels")[0]):
            with self.lock, self.store.transaction(write=True):
                if (now := self.store.state).image_list == state.image_list:
                    self.store.extend(change, unlearned=now.unlearned)
                    self._finish(learn=False)

    def export_edits(self) -> Edits:
        """Take in the file just as it was saved, and hand over the edits that it had."""
        with self.lock:
            self.refresh(teach=False, strict=True)
            edits, self.edits, self._to_teach = self.edits, Edits(), ""
            return edits

    def with_features(self, *, required: bool = True) -> State:
        """Return the state for reading, after encoding any images that lack features."""
        if not self.current().images.has_features.all():
            with self.lock:
                if self.state.image_list != self._encoded:
                    if self.read_only:
                        self.store.database.detach()
                    with self.store.transaction(write=True):
                        self._encode()
                        self._finish(learn=False)
        if required and not self.state.images.has_features.any():
            raise CrowError(NO_FEATURES)
        return self.state

    def learn_now(self) -> None:
        """Within `editing`, give the last step its labels if they are still to come."""
        if self.store.state.unlearned:
            self._learn()

    def wait_for_labels(self) -> State:
        """In the background, learn from the last step without holding up the next."""
        if self._worker and (state := self.state).unlearned:
            change = self.labeller.relabel(state)
            with self.lock, self.store.transaction(write=True):
                if self.store.state is state:
                    self.store.extend(change)
                    self.store.commit()
        return self.state

    @contextmanager
    def background(self) -> Iterator[None]:
        """Let learning and the file follow each step on a thread, until the block ends."""
        self.require_writable()
        self.with_features(required=False)
        self._worker = Worker(self._follow)
        self._worker.wake()
        try:
            yield
        finally:
            self._worker.stop()
            self._follow()
            self._worker = None
            if self.problem:
                log.warning("%s is out of date: %s", folder.PREDICTIONS, self.problem)

    def _follow(self) -> None:
        try:
            self.refresh()
            state = self.wait_for_labels()
            if not (state.unlearned or self._csv.shows(state) or self._is_refused()):
                self._csv.text(state)  # Slow, so before the lock.
                with self.lock, self.store.transaction(write=True):
                    if self.store.state is state:
                        self._csv.replace(state, self.store.commit)
            if not self._is_refused():
                self.problem = None
        except Exception as error:  # The thread lives on, and the screen says why.
            self.problem = str(error) or type(error).__name__

    def _finish(self, *, learn: bool) -> None:
        """Commit, and write the file. With ``learn``, the other labels are learned first.

        In the background, the worker does both afterwards.
        """
        if self._worker or self.read_only:
            self.store.commit()
            if self._worker:
                self._worker.wake()
            return
        if learn:
            self.learn_now()
        try:
            self._csv.replace(self.store.state, self.store.commit)
        except NotReplaced as error:
            log.warning("The step is stored, but %s", error)

    def _take_edits(self, *, teach: bool, strict: bool) -> bool:
        """Store what a person has saved in the file as a step. Say if anything changed."""
        store, before = self.store, self.store.state
        saved = self._csv.unread_save(before)
        if saved and not (self._worker and not strict and self._csv.is_being_saved()):
            if saved != self._refused[0]:
                self._read_edits(saved)
            if saved == self._refused[0]:
                self._report_refusal(strict)
        if teach and self._to_teach == store.state.revision:
            self._to_teach = ""
            if self._worker:
                store.extend(Change(), unlearned=True)
            else:
                self._learn()
        return store.state is not before

    def _read_edits(self, saved: str) -> None:
        store, state, file = self.store, self.store.state, self._csv.path
        try:
            edits = read_edits(file, state, store.versions, self._typed_before())
            step = None
            if count := len(edits.answers) + len(edits.deleted):
                step = decisions.label(state, edits.answers, edits.deleted)
        except CrowError as error:
            fault = str(error) if str(file) in str(error) else f"{file}: {error}"
            self._refused = saved, fault
            log.warning("No edit was taken in. %s", fault)
            return
        if (edits.losses or (step and self.keeps)) and not self.read_only:
            self.kept = folder.keep_copies(self.folder, self.keeps or [file.name])
        if edits.losses:
            copy = f" It is kept as {self.kept / file.name}." if self.kept else ""
            self.notice = f"{file}: {'; '.join(edits.losses)}.{copy}"
            log.warning("%s", self.notice)
        if step:
            summary = f"label {counted(count, 'image')} in {file.name}"
            store.add(replace(step, summary=summary, teaches=False))
            log.info(
                "Took in %s and %s from %s.",
                counted(len(edits.answers), "edited label"),
                counted(len(edits.deleted), "deleted row"),
                file,
            )
            if step.teaches and state.images.has_features.any():
                self._to_teach = store.state.revision
        store.commit()
        self._csv.mark_read(saved)
        self.edits, self.problem = edits, None

    def _typed_before(self) -> list[int]:
        """List the images that have had an answer from the file."""
        state, rows = self.store.state, list[int]()
        for step, changes in history.steps_taken(state).items():
            if state.steps.summary[step].endswith(f" in {folder.PREDICTIONS}"):
                decision = self.store.read_change(changes[0])[0]
                rows += decision.written("assignments", "answer")[0].tolist()
        return rows

    def _keep_strangers_files(self) -> None:
        if any((self.folder / name).exists() for name in folder.RESULTS):
            self.kept = folder.keep_copies(self.folder, folder.RESULTS)
        self._csv.mark_read(self._csv.checksum())

    def _is_refused(self) -> bool:
        return bool(self._refused[0]) and self._refused[0] == self._csv.checksum()

    def _report_refusal(self, strict: bool) -> None:
        self.problem = self._refused[1]
        if strict:
            raise CrowError(self.problem)

    def _learn(self, *, encode: bool = True) -> None:
        if encode and (self.store.state.answers >= 0).any():
            self._encode()
            if not self.store.state.images.has_features.any():
                log.warning("Nothing is learned from your answers: %s", NO_FEATURES)
        self.store.extend(self.labeller.relabel(self.store.state))

    def _encode(self) -> None:
        state = self.store.state
        if not state.images.has_features.all() and state.image_list != self._encoded:
            if found := encode_missing(state, self.folder, self.embedder):
                self.store.extend(
                    found[0], unlearned=state.unlearned, features=found[1]
                )
            self._encoded = self.store.state.image_list
