"""What fine-tuning ends with, whatever its depth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from crowlib.classifier import Classifier
from crowlib.core.arrays import Floats


@dataclass(frozen=True)
class Tuned:
    """A head, the weights of the tail if blocks were trained, and each step's loss."""

    head: Classifier
    tail: Mapping[str, Floats] = field(default_factory=dict)
    losses: Sequence[float] = ()
