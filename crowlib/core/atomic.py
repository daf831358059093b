"""Files that appear whole or not at all."""

import glob
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crowlib.core.errors import CrowError
from crowlib.core.privacy import create, readers_of, visible_to


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty file beside ``path``, and rename it if the block succeeds.

    An error in writing names ``path``, since the temporary name means nothing to a user.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{_shortened(path.name)}.{secrets.token_hex(4)}.tmp")
    try:
        create(temporary, replaces=path)
        yield temporary
        temporary.replace(path)
    except OSError as error:
        if error.errno and str(error.filename) in (str(temporary), "None"):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise
    finally:
        with suppress(OSError):  # A read-only disk refuses even a missing file.
            temporary.unlink()


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def copy_file(original: Path, path: Path) -> None:
    """Copy a file with its times, for those alone who can read the original."""
    with visible_to(readers_of([original])), replacing(path) as temporary:
        with temporary.open("wb") as copy, original.open("rb") as source:
            shutil.copyfileobj(source, copy)
            times = os.fstat(source.fileno())
        os.utime(temporary, ns=(times.st_atime_ns, times.st_mtime_ns))


def require_writable(folder: Path, advice: str) -> None:
    """Make a folder and try to write in it, before any work depends on that."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"crow")
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise CrowError(f"cannot write to {folder}: {cause}. {advice}") from error


def remove_unfinished(path: Path) -> None:
    """Delete what killed writers of ``path`` left. The caller must be its only writer."""
    for leftover in path.parent.glob(f".{glob.escape(_shortened(path.name))}.*.tmp"):
        leftover.unlink(missing_ok=True)


def _shortened(name: str) -> str:
    """Leave room for a temporary name's additions within the usual 255 bytes."""
    return os.fsencode(name)[:230].decode(errors="ignore")
