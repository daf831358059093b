"""Zero-shot: the nearest name under a text encoder (Wen & Brbic 2024, B.2)."""

from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import field_validator

from crowlib.classifier import Classifier
from crowlib.core.errors import CrowError, unknown
from crowlib.core.validation import StrictModel
from crowlib.core.vocabulary import spelling
from crowlib.methods.base import Method, Result, Task

BENCHMARK = "benchmark:"
CLIP_LOGIT_SCALE = 100.0


def expand(entry: str) -> Sequence[str]:
    """List the names that one entry of ``vocabulary`` stands for."""
    if not entry.startswith(BENCHMARK):
        return [entry]
    from crowlib.data.benchmarks import BENCHMARKS

    name = entry.removeprefix(BENCHMARK).strip()
    if name not in BENCHMARKS:
        raise unknown("benchmark", name, BENCHMARKS)
    return BENCHMARKS[name].classes


def merge_names(classes: Sequence[str], extra: Iterable[str]) -> list[str]:
    """Append to the classes those extra names that are not among them."""
    taken = {spelling(name) for name in classes}
    new = {spelling(name): name for name in extra}
    return [*classes, *(name for key, name in new.items() if key not in taken)]


class Vocabulary(StrictModel):
    vocabulary: tuple[str, ...] = ()

    @field_validator("vocabulary")
    @classmethod
    def _usable(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        if not all(name.strip() for entry in entries for name in expand(entry)):
            raise CrowError("the vocabulary holds an empty name")
        return entries


class ZeroShot(Method[Vocabulary]):
    Options = Vocabulary

    def fit(self, task: Task) -> Result:
        if task.names is None:
            raise CrowError(
                "zero-shot needs the class names and a backbone with a text encoder"
            )
        extra = (name for entry in self.options.vocabulary for name in expand(entry))
        names = merge_names([*task.names.seen, *task.names.unseen], extra)
        prompts = [f"a photo of a {name.replace('_', ' ')}." for name in names]
        head = Classifier(
            task.names.encode(prompts),
            np.arange(len(names)),
            task.n_seen,
            CLIP_LOGIT_SCALE,
        )
        return Result(*head.label(task.target.features), classifier=head)
