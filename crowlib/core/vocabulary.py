"""Names that a backbone has read, so that they can be compared with images."""

import re
from dataclasses import dataclass

from crowlib.core.arrays import Floats
from crowlib.core.errors import CrowError

GENERIC = "object"
# Hyphens, underscores, and the joints of CamelCase, though not that of iPhone.
JOINTS = re.compile(r"[-_]|(?<=[a-z]{2})(?=[A-Z])")


class UnreadableText(CrowError):
    """A text is too long for a backbone, or has characters that it cannot read."""


@dataclass(frozen=True)
class Vocabulary:
    """Names, and a unit row for each in the space of the images' features.

    ``generic`` is the row of `GENERIC`. A name says something of an image only if it suits
    it better than that does, which is a test that needs no threshold for each backbone.
    """

    names: list[str]
    embeddings: Floats
    generic: Floats


def in_words(name: str) -> str:
    """Write a class's name as a caption would: ``Granny-Smith`` as ``Granny Smith``."""
    return " ".join(JOINTS.sub(" ", name).split())


def spelling(name: str) -> str:
    """Drop letter case and separators, so that Back_Pack and backpack are one name."""
    return "".join(filter(str.isalnum, name.casefold())) or name
