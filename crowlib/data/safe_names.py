"""Names for exported folders and files that are visible, and distinct on every disk.

The rules are those of Windows and exFAT on any system, so that an export can be copied.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import count
from pathlib import PurePosixPath

from crowlib.data.class_folders import class_name
from crowlib.data.walking import is_hidden

MAX_NAME_BYTES = 200
MAX_SUFFIX = 10
# The last range stands for the bytes of a file's name that are not UTF-8.
FORBIDDEN = re.compile(r'[\x00-\x1f/\\<>:"|?*\ud800-\udfff]|[. ]\Z')
DEVICE = re.compile(
    r"(con|con(in|out)\$|prn|aux|nul|(com|lpt)[0-9¹²³]) *", re.IGNORECASE
)


def folder_names(
    labels: Collection[str], settled: Collection[str] = ()
) -> dict[str, str]:
    """A distinct folder name for each label: itself, if that is possible or ``settled``."""
    names = {label: label for label in labels if class_name(label) in settled}
    safe = {label: _safe_name(label) for label in set(labels) - names.keys()}
    taken = {_key(name) for name in names}
    for label in sorted(safe, key=lambda label: (safe[label] != label, label)):
        names[label] = next(n for n in numbered(safe[label]) if _key(n) not in taken)
        taken.add(_key(names[label]))
    return names


def numbered(stem: str, suffix: str = "") -> Iterator[str]:
    yield stem + suffix
    yield from (f"{stem} ({number}){suffix}" for number in count(2))


def file_names(paths: list[str], *, whole_stem: bool = False) -> list[str]:
    """Each image's own name or, where two share it, its whole path as a name.

    With ``whole_stem``, names must differ even without their suffixes.
    """

    def key(name: str) -> str:
        return _key(PurePosixPath(name).stem if whole_stem else name)

    files = [*map(PurePosixPath, paths)]
    own = ["".join(_safe_parts(file.name)) for file in files]
    uses = Counter(map(key, own))
    names, taken = [], set()
    for file, name in zip(files, own, strict=True):
        if uses[key(name)] > 1 or key(name) in taken:
            name = next(
                n for n in numbered(*_safe_parts(str(file))) if key(n) not in taken
            )
        names.append(name)
        taken.add(key(name))
    return names


def _safe_parts(path: str) -> tuple[str, str]:
    """Turn a path into the stem and the suffix of one name."""
    suffix = PurePosixPath(path).suffix
    suffix = suffix if len(suffix) <= MAX_SUFFIX else ""
    return _safe_name(path.removesuffix(suffix)), FORBIDDEN.sub("_", suffix)


def _safe_name(text: str) -> str:
    name = FORBIDDEN.sub("_", text).encode()[:MAX_NAME_BYTES].decode(errors="ignore")
    name = FORBIDDEN.sub("_", name)  # It may have a new last character.
    is_device = DEVICE.fullmatch(name.partition(".")[0])
    return f"_{name}" if is_device or is_hidden(name) else name


def _key(name: str) -> str:
    """What is left of a name on a disk that ignores letter case and the form of accents."""
    return class_name(name.upper().casefold())
