"""Recognise a lack of memory, which libraries report in many ways.

Exception types do not tell, since torch raises a plain `RuntimeError`.
"""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager

# From torch's allocator, C++, Python's threads, and the loading of a shared library.
SIGNS = re.compile(
    "allocate memory|not enough memory|bad_alloc|can't start new thread"
    "|failed to map segment"
)


def lacks_memory(error: BaseException) -> bool:
    if isinstance(error, OSError) and error.errno:
        return error.errno == errno.ENOMEM
    is_vague = isinstance(error, RuntimeError | ImportError | OSError)
    return isinstance(error, MemoryError) or (
        is_vague and bool(SIGNS.search(str(error)))
    )


@contextmanager
def as_memory_error(doing: str = "") -> Iterator[None]:
    """Turn any report of a lack of memory into a `MemoryError` that says when it came."""
    try:
        yield
    except Exception as error:
        if isinstance(error, MemoryError) or not lacks_memory(error):
            raise
        raise MemoryError(doing) from error
