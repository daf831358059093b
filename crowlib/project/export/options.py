"""What to export, and in which form."""

import re
from dataclasses import dataclass
from pathlib import Path

from crowlib.core.defaults import EXPORT_FORMATS
from crowlib.core.errors import CrowError, unknown


@dataclass(frozen=True)
class Options:
    """``shares`` has one for each side of the split, and is empty without a split."""

    format: str
    confirmed: bool
    shares: tuple[float, ...]
    link: bool
    names: Path | None
    target: Path | None


def parse_options(
    format: str,
    confirmed: bool,
    split: str | None,
    link: bool,
    names: Path | None = None,
    target: Path | None = None,
) -> Options:
    if format not in EXPORT_FORMATS:
        raise unknown("format", str(format), EXPORT_FORMATS)
    if split is None and format == "ultralytics":  # It cannot train without val.
        split = "80/20"
    shares: tuple[float, ...] = ()
    if split is not None:
        if isinstance(split, str) and re.fullmatch(
            r"\d+(\.\d+)?(/\d+(\.\d+)?){1,2}", split
        ):
            shares = tuple(float(part) / 100 for part in split.split("/"))
        if abs(sum(shares) - 1) > 1e-6 or not shares[0]:
            raise CrowError(
                f"the split {split!r} must be two or three percentages for train, val "
                "and test that add up to 100, such as 80/10/10"
            )
    return Options(format, confirmed, shares, link, names, target)
