"""Check an HDF5 file that has no seal to go by, such as one of version 0.1.

Damage can make `h5py.File` crash or loop for ever, so the file is first read by a child
process that has little time. Damaged numbers are noticed where they follow a rule.
"""

import json
import os
import signal
import warnings
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np

from crowlib.core.arrays import row_blocks

# Processor time, so that a slow disk or a busy machine does not count.
BASE_SECONDS = 2.0
SECONDS_PER_BYTE = 1e-7
_REFUSED = 1


def passes_trial(path: Path, check: Callable[[h5py.File], bool]) -> bool:
    """Tell whether ``check`` comes to an end on a file, and returns true."""
    if not hasattr(os, "fork"):  # Windows, where a loop goes unguarded.
        return _status(path, check) == 0
    seconds = BASE_SECONDS + SECONDS_PER_BYTE * path.stat().st_size
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()  # It touches only h5py, which is ready for other threads.
    if not child:
        status = _REFUSED
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            for number in (
                signal.SIGINT,
                signal.SIGPROF,
                signal.SIGSEGV,
                signal.SIGABRT,
            ):
                signal.signal(number, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_PROF, seconds)
            status = _status(path, check)
        finally:
            os._exit(status)
    return os.waitpid(child, 0)[1] == 0


def _status(path: Path, check: Callable[[h5py.File], bool]) -> int:
    try:
        with h5py.File(path, "r", locking=False) as file:
            return 0 if check(file) else _REFUSED
    except Exception:  # h5py raises many kinds on damaged files.
        return _REFUSED


def is_sound(file: h5py.File) -> bool:
    """Read all of a file but its large arrays, and check that features have length 1."""
    _read_all(file, file.id.get_filesize())
    json.loads(file.attrs.get("made_by", "{}"))
    kind = file.attrs.get("kind")
    name = {"features": "features", "segment": "values"}.get(kind)
    if not name or name not in file or file[name].ndim != 2:
        return True
    lengths = (
        np.linalg.norm(file[name][b], axis=1) for b in row_blocks(len(file[name]))
    )
    return all(np.allclose(block, 1, rtol=0, atol=1e-5) for block in lengths)


def _read_all(node: h5py.Group | h5py.Dataset, file_size: int) -> None:
    dict(node.attrs)
    if isinstance(node, h5py.Group):
        for name in node:
            _read_all(node[name], file_size)
    elif node.nbytes > file_size:
        raise ValueError("an array is larger than its file")
    elif node.size and not node.id.get_storage_size():
        raise ValueError("an array has no data")
    elif node.dtype.hasobject or node.ndim < 2:
        node[()]
