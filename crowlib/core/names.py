"""Names for the classes that nobody listed."""

from collections.abc import Iterable
from itertools import count, islice


def novel_names(n_novel: int, taken: Iterable[object]) -> list[str]:
    """``novel_1``, ``novel_2`` and so on, passing over the user's own class names.

    Letter case is ignored, because the names become folders.
    """
    used = {str(name).casefold() for name in taken}
    free = (name for i in count(1) if (name := f"novel_{i}") not in used)
    return list(islice(free, n_novel))


def is_novel_name(name: str) -> bool:
    return name.startswith("novel_") and name.removeprefix("novel_").isdecimal()
