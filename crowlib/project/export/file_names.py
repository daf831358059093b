"""Names for exported folders and files that are safe, visible and distinct."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import PurePosixPath

from crowlib.data.walking import is_hidden

MAX_NAME_BYTES = 200
FORBIDDEN = re.compile(
    r'[\x00-\x1f/\\<>:"|?*]|[. ]$' if os.name == "nt" else r"[\x00-\x1f/\\]"
)


def folder_names(labels: Iterable[str]) -> dict[str, str]:
    """A distinct, visible folder name for each label: itself, where that is possible."""
    safe = {label: _safe_name(label) for label in sorted(set(labels))}
    names = {label: label for label, name in safe.items() if name == label}
    taken = set(names)
    for label, name in safe.items():
        if label not in names:
            names[label] = next(n for n in numbered(name) if n not in taken)
            taken.add(names[label])
    return names


def _safe_name(label: str) -> str:
    name = FORBIDDEN.sub("_", label)
    if is_hidden(name):
        name = f"_{name}"
    while len(os.fsencode(name)) > MAX_NAME_BYTES:
        name = name[: min(len(name) - 1, MAX_NAME_BYTES)]
    return name


def numbered(stem: str, suffix: str = "") -> Iterator[str]:
    yield stem + suffix
    yield from (f"{stem} ({number}){suffix}" for number in count(2))


def file_names(paths: list[str], *, whole_stem: bool = False) -> list[str]:
    """Each image's own name or, where two share it, its whole path as a name.

    With ``whole_stem``, names must differ even without their suffixes.
    """

    def key(name: str) -> str:
        return (PurePosixPath(name).stem if whole_stem else name).casefold()

    files = [*map(PurePosixPath, paths)]
    uses = Counter(key(file.name) for file in files)
    names, taken = [], set()
    for file in files:
        name = file.name
        if uses[key(name)] > 1 or key(name) in taken:
            stem = _safe_name(str(file).removesuffix(file.suffix))
            name = next(n for n in numbered(stem, file.suffix) if key(n) not in taken)
        names.append(name)
        taken.add(key(name))
    return names
