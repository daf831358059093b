"""The options of ``crow discover``."""

from dataclasses import dataclass
from pathlib import Path

from crowlib.core.defaults import METHOD
from crowlib.core.devices import Device, PrecisionChoice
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
    precision: PrecisionChoice = "auto"
    device: Device = "auto"
    cache: Path | None = None
