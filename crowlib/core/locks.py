"""Locks between processes, on disks that offer them.

`FileLock` alone raises on a cluster disk without locks.
"""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

__all__ = ["Timeout", "holding"]

# What network and cluster file systems answer. 524 is the kernel's own ENOTSUPP.
NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS, 524)

log = logging.getLogger(__name__)


@contextmanager
def holding(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock file, and yield whether the disk really locks it.

    Without ``wait``, raise `Timeout` if another process holds it.
    """
    lock = FileLock(path)
    try:
        lock.acquire(blocking=wait)
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno not in NO_LOCKS:
            raise
        log.warning(
            "The disk of %s has no locks, so do not let two runs write there at once.",
            path.parent,
        )
    try:
        yield lock.is_locked
    finally:
        lock.release()
