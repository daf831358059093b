"""Paths as users give them, and as files that are made for sharing show them."""

import os
from pathlib import Path, PurePath

from crowlib.core.errors import CrowError

Place = str | os.PathLike[str]

NAME_BYTES = 255


def as_path(place: object) -> Path:
    """Check a path from a Python call, and expand a leading ``~``."""
    if not isinstance(place, str | os.PathLike) or not (text := os.fspath(place)):
        raise CrowError(f"{place!r} is not a path")
    try:
        if b"\0" in os.fsencode(text):
            raise ValueError("it has a zero byte")
        if any(len(os.fsencode(part)) > NAME_BYTES for part in Path(text).parts):
            raise ValueError(f"a name in it is longer than {NAME_BYTES} bytes")
        return Path(text).expanduser()
    except (RuntimeError, TypeError, ValueError) as error:
        cause = "there is no such user" if isinstance(error, RuntimeError) else error
        raise CrowError(f"{text!r} is not a path: {cause}") from error


def shareable(path: str) -> str:
    """Cut an absolute path down to the file and its folder. Others stay as they are."""
    if not (whole := PurePath(path)).is_absolute():
        return path
    return "/".join(whole.parts[1:][-2:]) + "/" * path.endswith("/")


def shareable_from(start: Path, folder: Path) -> str:
    """Give the way from one folder to another, unless that spells out its absolute path."""
    start = start.resolve()
    shared = [
        above for above in (folder, *folder.parents) if start.is_relative_to(above)
    ]
    return (
        Path(os.path.relpath(folder, start)).as_posix() if shared[1:] else folder.name
    )
