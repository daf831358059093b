"""``predictions.csv`` on the disk: notice that a person has saved it, and replace it."""

import time
from collections.abc import Callable
from pathlib import Path

from crowlib.core.atomic import remove_unfinished, replacing
from crowlib.core.checksums import file_checksum
from crowlib.core.privacy import readers_by_mode, visible_to
from crowlib.project.store import csv_view, folder
from crowlib.project.store.state import Tables

SAVING_SECONDS = 1  # A file that someone saved less long ago may be half written.


class CsvFile:
    """One project's file. It goes by content, as two saves can share a clock's tick."""

    def __init__(self, project: Path) -> None:
        self.path = project / folder.PREDICTIONS
        self._without_edits = ""  # The checksum of a content that may be overwritten.
        self._view: csv_view.View | None = None  # The last that was rendered.

    def checksum(self) -> str:
        """Identify the content. It is empty if there is no file."""
        try:
            return file_checksum(self.path)
        except FileNotFoundError:
            return ""

    def text(self, state: Tables) -> tuple[bytes, str]:
        """Return what the file should hold, and the checksum of that."""
        if not (view := self._view) or view.tables.checksum != state.checksum:
            self._view = view = csv_view.render(state, view)
        return view.text, view.checksum

    def shows(self, state: Tables) -> bool:
        """Tell whether the file, when it was last looked at, showed this state."""
        shown = (view := self._view) and (view.tables.checksum, view.checksum)
        return shown == (state.checksum, self._without_edits)

    def unread_save(self, state: Tables) -> str:
        """Return the file's checksum if a person has saved it since, or else nothing."""
        found = self.checksum()
        if found in ("", self._without_edits) or found == self.text(state)[1]:
            self._without_edits = found
            return ""
        return found

    def is_being_saved(self) -> bool:
        return abs(time.time() - self.path.stat().st_mtime) < SAVING_SECONDS

    def mark_read(self, content: str) -> None:
        """Allow a content to be overwritten, since its edits are stored."""
        self._without_edits = content

    def replace(self, state: Tables, commit: Callable[[], None]) -> None:
        """Write the new text aside, ``commit`` the state, and then put the text in place.

        So a full disk stores nothing, and a kill leaves at worst an outdated file. One that
        was saved in the meantime stays, for its edits to be taken in.
        """
        (text, wanted), committed = self.text(state), False
        if (found := self.checksum()) == wanted or found not in (
            "",
            self._without_edits,
        ):
            commit()
            self._without_edits = wanted if found == wanted else self._without_edits
            return
        remove_unfinished(self.path)
        readers = readers_by_mode(self.path.with_name(folder.DATABASE))
        try:
            with visible_to(readers), replacing(self.path) as temporary:
                temporary.write_bytes(text)
                commit()
                committed = True
        except OSError as error:  # As on Windows, while a spreadsheet has it open.
            if not committed:
                raise
            raise NotReplaced(
                f"{self.path} is out of date: {error.strerror}. If a "
                "spreadsheet has it open, close it there."
            ) from error
        self._without_edits = wanted


class NotReplaced(Exception):
    """The step is stored, but the file could not be made to show it."""
