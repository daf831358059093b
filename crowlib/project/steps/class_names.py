"""Check the names that people give to classes."""

import unicodedata
from collections.abc import Collection

from crowlib.core.errors import CrowError

MAX_NAME_LENGTH = 500
# Letters and signs that are drawn as nothing, beside Unicode's format characters.
BLANKS = frozenset("\u115f\u1160\u3164\uffa0\u2800\u034f\ufe0e\ufe0f")


def checked_name(typed: object, existing: Collection[str]) -> str:
    """Return an existing name as it is, or a new one with tidy spaces and accents."""
    if not isinstance(typed, str):
        raise CrowError(f"a class's name must be text, not {typed!r}")
    if typed in existing:
        return str(typed)
    if len(typed) > MAX_NAME_LENGTH:
        raise CrowError(
            f"the name {typed[:30]!r}... has {len(typed):,} characters, and the limit is "
            f"{MAX_NAME_LENGTH}"
        )
    name = unicodedata.normalize("NFC", " ".join(typed.split()))
    kinds = [unicodedata.category(letter) for letter in name]
    if not name:
        raise CrowError("a class's name cannot be empty")
    if {"Cc", "Cs"}.intersection(kinds):
        raise CrowError(f"the name {name!r} contains a control character")
    letters = zip(name, kinds, strict=True)
    visible = "".join(
        c for c, kind in letters if kind != "Cf" and c not in BLANKS
    ).strip()
    if all(unicodedata.category(letter) in ("Mn", "Zs") for letter in visible):
        raise CrowError(f"the name {name!a} is invisible")
    if name not in existing and visible in existing:
        raise CrowError(
            f"the name {name!a} differs from {visible!r} only by invisible characters"
        )
    return name
