"""The options of ``crow discover``."""

from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import get_args

from crowlib.core.defaults import METHOD, REUSABLE_METHODS
from crowlib.core.devices import Device, PrecisionChoice
from crowlib.core.errors import CrowError, unknown
from crowlib.data.class_folders import ClassLevel


@dataclass(frozen=True)
class Options:
    method: str = METHOD
    n_classes: int | None = None
    known_only: bool = False
    seed: int = 0
    class_level: ClassLevel | None = None
    vocabulary: Path | None = None
    suggest: bool = True
    backbone: str | None = None
    weights: Path | None = None
    precision: PrecisionChoice | None = None
    device: Device = "auto"
    cache: Path | None = None
    review: bool = False

    def check(self, *, has_source: bool) -> None:
        """Refuse a bad value, or options that do not go together."""
        if self.method not in REUSABLE_METHODS:
            raise CrowError(
                f"--method must be {' or '.join(REUSABLE_METHODS)}, not "
                f"{self.method!r}. The workflow's other methods leave no model that can "
                "label new images; compare them with crow run."
            )
        if not has_source and (self.method != METHOD or self.class_level):
            raise CrowError(
                "--method and --class-level need a SOURCE of labelled images"
            )
        if self.known_only and not has_source:
            raise CrowError(
                "--known-only needs a SOURCE, whose classes the images are to get"
            )
        if self.known_only and (self.n_classes is not None or self.method != METHOD):
            raise CrowError(
                "--known-only gives every image one of SOURCE's classes, so it cannot go "
                "with --classes or --method crow, which look for new ones"
            )
        if self.vocabulary and not self.suggest:
            raise CrowError("--vocabulary cannot go with --no-suggestions")
        if not (isinstance(self.seed, Integral) and 0 <= self.seed < 2**32):
            raise CrowError(f"--seed must be from 0 to {2**32 - 1}, not {self.seed}")
        for name, choices in ("device", Device), ("precision", PrecisionChoice):
            if (value := getattr(self, name) or "auto") not in get_args(choices):
                raise unknown(name, str(value), get_args(choices))
        if not isinstance(self.backbone, str | None):
            raise CrowError(f"--backbone must be a name, not {self.backbone!r:.40}")
