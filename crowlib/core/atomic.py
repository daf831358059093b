"""Files that appear whole or not at all."""

import io
import os
import secrets
import shutil
import tempfile
from collections import defaultdict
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


def copy_file(original: Path, path: Path, content: bytes | None = None) -> None:
    """Copy a file with its times, for those alone who can read the original.

    ``content`` takes the place of the original's.
    """
    with visible_to(readers_of([original])), replacing(path) as temporary:
        with temporary.open("wb") as copy, original.open("rb") as source:
            shutil.copyfileobj(source if content is None else io.BytesIO(content), copy)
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


def remove_unfinished(*paths: Path) -> None:
    """Delete what killed writers of the paths left. The caller must be their only one."""
    names = defaultdict(set)
    for path in paths:
        names[path.parent].add(f".{_shortened(path.name)}")
    for folder in names:
        for leftover in folder.glob(".*.*.tmp"):
            if leftover.name.rsplit(".", 2)[0] in names[folder]:
                leftover.unlink(missing_ok=True)


def _shortened(name: str) -> str:
    """Leave room for a temporary name's additions within the usual 255 bytes."""
    return os.fsencode(name)[:230].decode(errors="ignore")
