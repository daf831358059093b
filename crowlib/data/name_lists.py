"""Text files with a name on each line: the known classes, or a vocabulary."""

import re
import unicodedata
from pathlib import Path

from crowlib.core import limits
from crowlib.core.errors import CrowError
from crowlib.core.vocabulary import in_words
from crowlib.data.csv_columns import HEADER_SEARCH_ROWS, OTHER_HEADINGS, SEPARATORS
from crowlib.data.formats import names_an_image
from crowlib.data.textfiles import lines_of, read_lines, read_text

SEPARATOR = re.compile(f"[{SEPARATORS}]")
PATH, LABEL = (
    re.compile(f"{name}|{OTHER_HEADINGS[name]}") for name in ("path", "label")
)


def is_name_list(path: Path) -> bool:
    """Tell a ``.txt`` file of class names from one that lists images and their labels."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return False
    text = read_text(path, errors="replace")[: limits.NAMES_BYTES.most]
    lines = [x for x in lines_of(text) if x.strip() and not x.startswith("# ")]
    words = re.split(r'[\s,;|"]+', "".join(lines))
    files = (word for word in words if "." in word)
    return not (_has_headings(lines) or any(map(names_an_image, files)))


def _has_headings(lines: list[str]) -> bool:
    """A name may hold a comma and the word "path" too, as ``bike path, paved`` does."""
    all_in_columns = all(map(SEPARATOR.search, lines))
    for number, line in enumerate(lines[:HEADER_SEARCH_ROWS]):
        cells = [cell.strip().strip('"').lower() for cell in SEPARATOR.split(line)]
        paths, labels = (any(map(word.fullmatch, cells)) for word in (PATH, LABEL))
        if paths and (labels or (number == 0 and all_in_columns)):
            return True
    return False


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
