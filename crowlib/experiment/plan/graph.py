"""The jobs of a run, and the files that connect them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_jsonable_python

from crowlib.core.devices import Device, count_gpus
from crowlib.core.errors import CrowError
from crowlib.experiment.config import Config

Files = Mapping[str, str | list[str] | None]


@dataclass(frozen=True)
class Job:
    """One call of a job's function, whose arguments are the other fields.

    Attributes
    ----------
    call : ``module:function``; the function has the name of its rule
    inputs : files to read
    settings : JSON of everything else that decides the result; a change reruns the job
    hints : arguments that leave the result as it is, so a change reruns nothing
    extra_mb, extra_minutes : needs that the size of the inputs does not show
    """

    call: str
    inputs: dict[str, str | list[str]]
    settings: str
    hints: dict[str, Any]
    gpu: bool
    threads: int
    extra_mb: float
    extra_minutes: float


@dataclass
class Graph:
    """Jobs by rule and key. The key is the ``{key}`` wildcard of the rule's outputs."""

    config: Config
    jobs: dict[tuple[str, str], Job] = field(default_factory=dict)
    # Ordered sets: files for the named targets, and messages to show before a run.
    targets: dict[str, dict[str, None]] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)

    def add(
        self,
        call: str,
        key: str,
        *,
        inputs: Files | None = None,
        settings: Mapping[str, Any] | None = None,
        hints: Mapping[str, Any] | None = None,
        on_gpu: bool = False,
        threads: int = 1,
        extra_mb: float = 0,
        extra_minutes: float = 0,
    ) -> None:
        """Add a job, unless the same one is there already.

        With ``on_gpu`` it gets the configured ``device`` as an argument, and reserves a
        GPU if that means CUDA. Inputs that are None are left out.
        """
        device: Device = self.config.device
        job = Job(
            call,
            {name: files for name, files in (inputs or {}).items() if files},
            json.dumps(to_jsonable_python(settings or {}), sort_keys=True),
            {**(hints or {}), **({"device": device} if on_gpu else {})},
            on_gpu and (device == "cuda" or (device == "auto" and count_gpus() > 0)),
            threads,
            extra_mb,
            extra_minutes,
        )
        rule = call.partition(":")[2]
        if self.jobs.setdefault((rule, key), job) != job:
            raise CrowError(
                f"two different {rule} jobs would both write {key!r}. Give distinct "
                "names to the splits, or a backbone_name to the variant that changes "
                "the weights"
            )

    def target(self, name: str, path: str) -> str:
        """Make a file part of a named target, and return it."""
        self.targets.setdefault(name, {})[path] = None
        return path

    def warn(self, message: str) -> None:
        self.warnings[message] = None
