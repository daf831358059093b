"""Who may read what crow writes: only those who can reach and read its originals."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path

OWNER, GROUP, OTHERS = stat.S_IRWXU, stat.S_IRWXG, stat.S_IRWXO
READ, ENTER = 0o444, 0o111


@dataclass(frozen=True)
class Readers:
    """Who may read something, beside its owner: everyone, one group or nobody."""

    everyone: bool = False
    group: int | None = None

    def __and__(self, other: "Readers") -> "Readers":
        if self.everyone or other.everyone:
            return other if self.everyone else self
        return self if self == other else NOBODY

    def mode(self, group: int) -> int:
        """Return the permission bits that a file of this group may have."""
        if self.everyone:
            return OWNER | GROUP | OTHERS
        return OWNER | GROUP if group == self.group else OWNER

    def mode_in(self, folder: Path) -> int:
        """Return the permission bits that a new file in an existing folder may have."""
        status = folder.stat()
        inherits = status.st_mode & stat.S_ISGID or sys.platform != "linux"
        return self.mode(status.st_gid if inherits else os.getegid())


EVERYONE, NOBODY = Readers(everyone=True), Readers()
_allowed = ContextVar("allowed", default=EVERYONE)


@contextmanager
def visible_to(readers: Readers) -> Iterator[None]:
    """Hide from all others each file that this thread makes with `create` in the block."""
    before = _allowed.set(_allowed.get() & readers)
    try:
        yield
    finally:
        _allowed.reset(before)


def create(file: Path, replaces: Path | None = None) -> None:
    """Make an empty file that its owner can write, and no looser than one it replaces."""
    readers, mode = _allowed.get(), 0o666
    if replaces and replaces.exists():
        readers &= readers_by_mode(replaces)
        mode &= replaces.stat().st_mode | OWNER
    file.touch(mode & readers.mode_in(file.parent), exist_ok=False)


def readers_of(files: Iterable[Path]) -> Readers:
    """Find who can reach and read all of the files. Missing ones do not count."""

    @cache
    def reaching(folder: str) -> Readers:
        real = Path(folder).resolve()
        found = EVERYONE
        for step in (real, *real.parents):
            found &= _granted(step.stat(), ENTER)
        return found

    found = EVERYONE
    for file in files:
        with suppress(OSError, ValueError):
            if stat.S_ISLNK((status := file.lstat()).st_mode):
                status = (file := Path(os.path.realpath(file))).stat()
            found &= _granted(status, READ) & reaching(str(file.parent))
        if found == NOBODY:
            break
    return found


def readers_by_mode(file: Path) -> Readers:
    """Find whom a file's own mode admits, wherever it lies. A missing one admits all."""
    try:
        return _granted(file.stat(), READ)
    except OSError:
        return EVERYONE


def restrict(path: Path, readers: Readers) -> None:
    """Shut all others out of an existing file or folder, if it is ours to change."""
    with suppress(OSError):
        status = path.stat()
        path.chmod(status.st_mode & (readers.mode(status.st_gid) | ~0o777))


def _granted(status: os.stat_result, right: int) -> Readers:
    if not status.st_mode & right & GROUP:
        return NOBODY
    return EVERYONE if status.st_mode & right & OTHERS else Readers(group=status.st_gid)
