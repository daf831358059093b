"""Find the file that a typed path means, whichever way its accents are encoded.

Unicode can store "é" as one character or as two. macOS prefers two and most other
systems one, so a folder, the file in it and a list that names both may all differ.
"""

import os
import unicodedata
from collections import defaultdict
from pathlib import Path, PurePath

from crowlib.core.errors import CrowError, listing


class Speller:
    """Looks paths up on the disk, listing each folder at most once."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, root: Path, typed: str) -> str | None:
        """Return the spelling under which a path exists, or None if there is none."""
        # os.path, because pathlib raises for a name that is too long.
        if os.path.exists(root / typed):  # noqa: PTH110
            return typed
        found = self._matches(root, PurePath(typed).parts)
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

    def _matches(self, root: Path, parts: tuple[str, ...]) -> list[str]:
        places = [PurePath()]
        for part in parts:
            spellings = (
                p / name for p in places for name in self._names(root / p, part)
            )
            places = [p for p in spellings if os.path.exists(root / p)]  # noqa: PTH110
        return [place.as_posix() for place in places]

    def _names(self, folder: Path, typed: str) -> list[str]:
        if folder not in self._listings:
            names = self._listings[folder] = defaultdict[str, list[str]](list)
            try:
                for entry in sorted(folder.iterdir()):
                    names[unicodedata.normalize("NFKC", entry.name)].append(entry.name)
            except (OSError, ValueError):
                pass  # No such folder, or one that may be entered but not listed.
        return self._listings[folder].get(unicodedata.normalize("NFKC", typed), [typed])
