"""Keep a project's database, its state in memory and its ``predictions.csv`` in step."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from crowlib.artifacts.changes import Change, change_from, change_tree
from crowlib.artifacts.journal import Journal, opening
from crowlib.core.atomic import remove_unfinished, replacing
from crowlib.core.errors import CrowError
from crowlib.methods.learning.learner import Belief
from crowlib.project import decisions, output, sheet
from crowlib.project.labels import Labeller
from crowlib.project.state import State, applied
from crowlib.project.upgrade import adopt

# Kinds of change that alter no label, and that undo passes over.
SILENT = ("audit", "encode")
OF_IMAGES = ("discover", "add", "encode")

log = logging.getLogger(__name__)


class History:
    """The changes of one project. Other processes may add to them at any time.

    Attributes
    ----------
    edits : those that the last `editing` found in ``predictions.csv``
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.labeller, self.edits = folder, Labeller(), sheet.Edits()
        self.changes: list[Change] = []
        self.database, self._sheet = (
            folder / output.DATABASE,
            folder / output.PREDICTIONS,
        )
        self._checksums: list[str] = []
        self._state: State | None = None
        # The state after the last costly change, from which an undo starts again.
        self._base: tuple[int, State | None] = 0, None
        self._seen: object = None  # What the sheet was like when it last held no edits.

    @property
    def state(self) -> State:
        assert self._state
        return self._state

    @property
    def belief(self) -> Belief:
        return self.labeller.belief(self.state)

    @property
    def revision(self) -> str:
        """Identifies the changes so far, in every process."""
        return self._checksums[-1]

    @property
    def edition(self) -> str:
        """Identifies the last change to the list of images or to their files."""
        pairs = zip(reversed(self.changes), reversed(self._checksums), strict=True)
        return next(mark for change, mark in pairs if change.kind in OF_IMAGES)

    @property
    def untouched(self) -> bool:
        """Whether nothing but discovery has happened."""
        return all(change.kind in ("discover", *SILENT) for change in self.changes)

    def load(self) -> None:
        """Read what is stored, and change nothing."""
        if self.database.exists():
            with opening(self.database) as journal:
                self._catch_up(journal)

    def refresh(self, *, hold: bool = False) -> None:
        """Come up to date, and write only if the sheet needs it."""
        self.load()
        self.edits = sheet.Edits()
        if not (self.changes and self._sheet_is_current()):
            with self.editing(hold=hold):
                pass

    @contextmanager
    def editing(self, *, hold: bool = False, fresh: bool = False) -> Iterator[Journal]:
        """Lock the project, take in the sheet's edits, and store the block's changes.

        All is stored, or nothing. With ``hold``, the edits do not teach yet, and with
        ``fresh``, a folder without a database is not read as one of version 0.1.
        """
        existed = self.database.exists()
        if not existed and not fresh:
            output.open_model(self.folder)  # Leave no database in a stranger's folder.
        try:
            with opening(self.database, write=True) as journal:
                self._catch_up(journal)
                self.edits, adopted = sheet.Edits(), not self.changes and not fresh
                if adopted:
                    self.add(journal, adopt(self.folder))
                if self.changes:
                    self._take_edits(journal, hold or adopted, stamped=not adopted)
                else:
                    self._seen = self._signature()
                yield journal
                if self._seen != self._signature():  # It was saved in the meantime.
                    self._take_edits(journal, hold, stamped=True)
                self._commit(journal)
        except BaseException:
            self._seen = None
            raise

    @contextmanager
    def appending(self) -> Iterator[Journal]:
        """Store the block's changes at once, and leave the sheet to `publish`.

        Its stamps keep an outdated sheet from being read as edits.
        """
        with self._locked() as journal:
            yield journal
            journal.commit()

    def publish(self, state: State, text: bytes) -> bool:
        """Write the sheet of ``state``, unless that is past or the file may hold edits."""
        with self._locked():
            if self._state is not state:
                return False
            signature, wanted = self._signature(), output.digest(text)
            if signature not in (self._seen, wanted, ""):
                return False
            if signature != wanted:
                remove_unfinished(self._sheet)
                with replacing(self._sheet) as temporary:
                    temporary.write_bytes(text)
            self._seen = wanted
            return True

    def state_before(self, number: int) -> State:
        """Work out again the state in which a change was made."""
        start, state = self._base if self._base[0] <= number else (0, None)
        for change in self.changes[start:number]:
            state = applied(state, change)
        assert state
        return state

    def add(self, journal: Journal, change: Change) -> None:
        self._apply(change, journal.append(change_tree(change)))

    def truncate(self, journal: Journal, length: int) -> None:
        journal.truncate(length)
        self._rewind(length)

    def undo(self, journal: Journal) -> str:
        """Remove the last change, and return its summary."""
        last = max(
            n for n, change in enumerate(self.changes) if change.kind not in SILENT
        )
        if not last:
            raise CrowError("there is nothing to undo")
        summary = self.changes[last].summary
        self.truncate(journal, last)
        return summary

    @contextmanager
    def _locked(self) -> Iterator[Journal]:
        if not self.database.exists():
            raise CrowError(f"{self.database} is gone; nothing was changed")
        with opening(self.database, write=True) as journal:
            self._catch_up(journal)
            yield journal

    def _catch_up(self, journal: Journal) -> None:
        stored = journal.checksums()
        pairs = zip(stored, self._checksums, strict=False)
        shared = sum(theirs == ours for theirs, ours in pairs)  # They form a chain.
        if stored != self._checksums:
            self._seen = None
        self._rewind(shared)
        for number in range(shared, len(stored)):
            self._apply(
                change_from(self.database, journal.read(number)), stored[number]
            )

    def _apply(self, change: Change, checksum: str) -> None:
        self._state = applied(self._state, change)
        self.changes.append(change)
        self._checksums.append(checksum)
        if change.originals is not None:
            self._base = len(self.changes), self._state

    def _rewind(self, length: int) -> None:
        if length == len(self.changes):
            return
        if self._base[0] > length:
            self._base = 0, None
        start, self._state = self._base
        again = [*zip(self.changes, self._checksums, strict=True)][start:length]
        del self.changes[start:], self._checksums[start:]
        for change, checksum in again:
            self._apply(change, checksum)

    def _signature(self) -> object:
        # The content, because two saves can fall within one tick of a disk's clock.
        return output.file_digest(self._sheet) if self._sheet.exists() else ""

    def _sheet_is_current(self) -> bool:
        if (signature := self._signature()) == self._seen:
            return True
        if signature and self._sheet.read_bytes() == sheet.render(
            self.state, self.belief
        ):
            self._seen = signature
        return self._seen == signature

    def _take_edits(self, journal: Journal, hold: bool, *, stamped: bool) -> None:
        signature = self._signature()
        if signature and not self._sheet_is_current():
            state, labels = self.state, self.belief.labels
            self.edits = edits = sheet.read_edits(
                self._sheet, state, labels, stamped=stamped
            )
            if edits.answers or edits.deleted:
                change = decisions.label(state, edits.answers, edits.deleted)
                held = hold or change.held or not state.encoded
                summary = f"{change.summary} in {output.PREDICTIONS}"
                self.add(journal, replace(change, summary=summary, held=held))
        self._seen = signature

    def _commit(self, journal: Journal) -> None:
        """Write the sheet beside its place first, so that a full disk stores nothing."""
        text, stored = sheet.render(self.state, self.belief), False
        if self.edits.other_columns:
            kept = shutil.copy2(self._sheet, output.earlier_folder(self.folder))
            log.warning(
                "%s has columns of your own, so it is kept as %s", self._sheet, kept
            )
        remove_unfinished(self._sheet)
        try:
            with replacing(self._sheet) as temporary:
                temporary.write_bytes(text)
                journal.commit()
                stored = True
        except OSError as error:  # As on Windows, while a spreadsheet has it open.
            if not stored:
                raise
            log.warning(
                "The change is stored, but %s is out of date: %s", self._sheet, error
            )
        else:
            self._seen = output.digest(text)
