"""What to export, and in which form."""

import re
from dataclasses import dataclass
from pathlib import Path

from crowlib.core.defaults import EXPORT_FORMATS
from crowlib.core.errors import CrowError, unknown
from crowlib.project.store.export_records import split_text


@dataclass(frozen=True)
class Options:
    """``shares`` has one for each side of the split, and is empty without a split."""

    format: str
    confirmed: bool
    shares: tuple[float, ...]
    split_by: str | None
    redraw: bool
    link: bool
    names: Path | None
    target: Path | None
    may_remove: bool

    @property
    def keeps_originals(self) -> bool:
        """Whether the export is for people, who want their files, and not for a loader."""
        return self.format == "csv" or (self.format == "folders" and not self.shares)

    @property
    def to_remember(self) -> dict[str, object]:
        """The choices that a form would offer again, as `Project.export` takes them."""
        chosen = {
            name: getattr(self, name)
            for name in ("format", "confirmed", "link", "split_by")
        }
        return chosen | {"split": split_text(self.shares) or None}


def parse_options(
    format: str,
    confirmed: bool,
    split: str | None,
    link: bool,
    names: Path | None = None,
    target: Path | None = None,
    may_remove: bool = True,
    redraw: bool = False,
    split_by: str | None = None,
) -> Options:
    if format not in EXPORT_FORMATS:
        raise unknown("format", str(format), EXPORT_FORMATS)
    if split is None and format == "ultralytics":  # It cannot train without val.
        split = "80/20"
    shares: tuple[float, ...] = ()
    if split is not None:
        parts = [part.strip(" %") for part in str(split).split("/")]
        if len(parts) in (2, 3) and all(re.fullmatch(r"\d+(\.\d+)?", p) for p in parts):
            shares = tuple(float(part) / 100 for part in parts)
        if abs(sum(shares) - 1) > 1e-6 or not shares[0]:
            raise CrowError(
                f"the split {split!r} must be two or three percentages for train, val "
                "and test that add up to 100, such as 80/10/10"
            )
    if redraw and not shares:
        raise CrowError("a new draw needs a split, such as 80/10/10")
    if split_by is not None and not shares:
        raise CrowError("--split-by needs a split, such as 80/10/10")
    if format == "onnx" and (confirmed or shares or link or target):
        raise CrowError(
            "a model holds all that the project has learned, so --confirmed, --split, "
            "--link and --target do not apply to it"
        )
    return Options(
        format,
        bool(confirmed),
        shares,
        split_by,
        bool(redraw),
        bool(link),
        names,
        target,
        may_remove,
    )
