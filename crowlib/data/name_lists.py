"""Text files with a name on each line: the known classes, or a vocabulary."""

import unicodedata
from pathlib import Path

from crowlib.core.errors import CrowError
from crowlib.core.vocabulary import in_words
from crowlib.data.textfiles import read_lines


def read_names(path: Path) -> list[str]:
    """Read the names, in order. Blank lines and comments ("# ...") are passed over.

    Two that differ only in letter case or separators would be one to a text encoder.
    """
    first: dict[str, tuple[int, str]] = {}
    for number, line in read_lines(path).items():
        if line.startswith("# "):
            continue
        name = unicodedata.normalize("NFC", " ".join(line.split()))
        if not any(map(str.isalnum, name)):
            raise CrowError(
                f"{path}, line {number}: the name {name!r} is empty of letters and digits"
            )
        earlier, spelled = first.setdefault(in_words(name).casefold(), (number, name))
        if earlier != number:
            raise CrowError(
                f"{path}, line {number}: the name {name!r} is repeated; line {earlier} "
                f"has {spelled!r}. Keep one of them."
            )
    if not first:
        raise CrowError(f"{path} is empty; it must have a name on each line")
    return [name for _, name in first.values()]
