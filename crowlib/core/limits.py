"""The largest inputs that crow takes. docs/sorting/limits.md has the same table.

Each is far above real use, and is checked before the work that would grow with it.
"""

from dataclasses import dataclass

from crowlib.core.errors import CrowError


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str

    def __str__(self) -> str:
        return f"{self.most:,} {self.unit}"

    def check(self, amount: int, what: object, advice: str = "") -> None:
        """Refuse an amount past the limit. ``what`` starts the message."""
        if amount > self.most:
            raise CrowError(
                f"{what} is over the limit of {self}" + f"; {advice}" * bool(advice)
            )


CLASSES = Limit(10_000, "classes")
VOCABULARY = Limit(200_000, "names")
ROWS = Limit(5_000_000, "rows")
PROJECT = Limit(2_000_000, "images")
FOLDER_DEPTH = Limit(100, "levels of folders")

TEXT_BYTES = Limit(500_000_000, "bytes")
NAMES_BYTES = Limit(10_000_000, "bytes")
CONFIG_BYTES = Limit(500_000, "bytes")
LINE_BYTES = Limit(100_000, "bytes in a line")
COLUMNS = Limit(
    20_000, "columns"
)  # A spreadsheet can save 16,384, all but a few empty.
VALUES = Limit(50_000_000, "values")

FEATURE_WIDTH = Limit(8_192, "features per image")
ARRAY_BYTES = Limit(64_000_000_000, "bytes")
NAME_LENGTH = Limit(4_096, "characters in a name")
UNPACKING = Limit(100, "times the file's size")
SMALL_ARRAY_BYTES = 100_000_000  # Up to here, an array may be packed more tightly.
