"""Text files with a name on each line: the known classes, or a vocabulary."""

import re
import unicodedata
from pathlib import Path

from crowlib.core import limits
from crowlib.core.errors import CrowError
from crowlib.core.vocabulary import in_words
from crowlib.data.formats import names_an_image
from crowlib.data.textfiles import read_lines, read_text

PATH_HEADING = re.compile(r'\bpath"? *[,;|\t]|[,;|\t] *"?path\b', re.IGNORECASE)


def is_name_list(path: Path) -> bool:
    """Tell a ``.txt`` file of class names from one that lists images and their labels."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return False
    text = read_text(path, errors="replace")[: limits.NAMES_BYTES.most]
    files = (word for word in re.split(r'[\s,;|"]+', text) if "." in word)
    return not (PATH_HEADING.search(text) or any(map(names_an_image, files)))


def read_names(path: Path, most: limits.Limit = limits.VOCABULARY) -> list[str]:
    """Read the names, in order. Blank lines and comments ("# ...") are passed over.

    Two that differ only in letter case or separators would be one to a text encoder.
    """
    first: dict[str, tuple[int, str]] = {}
    for number, line in read_lines(path, limits.NAMES_BYTES):
        if line.startswith("# "):
            continue
        name = unicodedata.normalize("NFC", " ".join(line.split()))
        if not any(map(str.isalnum, name)):
            raise CrowError(
                f"{path}, line {number}: the name {name!r} is empty of letters and digits"
            )
        if any(unicodedata.category(letter) == "Cc" for letter in name):
            raise CrowError(
                f"{path}, line {number}: {name!r} contains a control character"
            )
        earlier, spelled = first.setdefault(in_words(name).casefold(), (number, name))
        if earlier != number:
            raise CrowError(
                f"{path}, line {number}: the name {name!r} is repeated; line {earlier} "
                f"has {spelled!r}. Keep one of them."
            )
        most.check(len(first), path)
    if not first:
        raise CrowError(f"{path} is empty; it must have a name on each line")
    return [name for _, name in first.values()]
