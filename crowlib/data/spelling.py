"""Find the file that a typed path means, whichever way its accents are encoded.

Unicode can store "é" as one character or as two. macOS prefers two and most other
systems one, so a folder, the file in it and a list that names both may all differ.
"""

# ruff: noqa: PTH110, PTH118

import unicodedata
from collections import defaultdict
from os.path import exists, join, split
from pathlib import Path, PurePath

from crowlib.core.errors import CrowError, listing


class Speller:
    """Looks paths up on the disk, listing each folder at most once."""

    def __init__(self) -> None:
        # Paths are text here, since pathlib would take minutes for a million of them.
        self._listings: dict[str, dict[str, list[str]]] = {}
        self._folders: dict[tuple[str, str], list[str]] = {}

    def find(self, root: Path, typed: str) -> str | None:
        """Return the spelling under which a path exists, or None if there is none."""
        if exists(join(root, typed)):
            return typed
        folder, name = split(typed)
        if (key := (str(root), folder)) not in self._folders:
            places = [""]
            for part in PurePath(folder).parts:
                places = self._matches(key[0], places, part)
            self._folders[key] = places
        found = self._matches(key[0], self._folders[key], name)
        if len(found) > 1:  # Prefer the same letters to ones that only look alike.
            same = unicodedata.normalize("NFC", PurePath(typed).as_posix())
            found = [
                p for p in found if unicodedata.normalize("NFC", p) == same
            ] or found
        if len(found) > 1:
            raise CrowError(
                f"{typed} could be any of {listing(map(ascii, found))} in {root}, which "
                "differ only in how their letters are encoded; rename all but one"
            )
        return found[0] if found else None

    def _matches(self, root: str, places: list[str], part: str) -> list[str]:
        spellings = (
            join(p, n) for p in places for n in self._names(join(root, p), part)
        )
        return [PurePath(p).as_posix() for p in spellings if exists(join(root, p))]

    def _names(self, folder: str, typed: str) -> list[str]:
        if folder not in self._listings:
            names = self._listings[folder] = defaultdict[str, list[str]](list)
            try:
                for entry in sorted(Path(folder).iterdir()):
                    names[unicodedata.normalize("NFKC", entry.name)].append(entry.name)
            except (OSError, ValueError):
                pass  # No such folder, or one that may be entered but not listed.
        return self._listings[folder].get(unicodedata.normalize("NFKC", typed), [typed])
