"""Have Snakemake rerun exactly the jobs whose records are out of date.

Snakemake trusts a file that it has no metadata for, and does not rebuild a missing one
while the files after it exist. But it always reruns a job that has an input newer than
its outputs. So every job has the input `PLANNED`, which each run writes as it starts, and
which is marked ``ancient`` for the jobs that are up to date.
"""

import inspect
import json
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from crowlib.core.atomic import write_file
from crowlib.experiment import records
from crowlib.experiment.invocation import is_planner
from crowlib.experiment.job import ERROR_MARK

PLANNED = ".crow/planned"

_ANY = TypeAdapter[Any](Any)


def plain(value: Any) -> Any:
    """Convert a value to the types that JSON has."""
    return _ANY.dump_python(value, mode="json")


def inspected(function: Any) -> Any:
    """Work out a function's signature once. Snakemake asks several times for each job."""
    function.__signature__ = inspect.signature(function)
    return function


@dataclass(frozen=True)
class Untracked:
    """A param that leaves the result as it is, so that a change reruns nothing."""

    value: Any


class Run:
    """What the rules of one run share.

    Attributes
    ----------
    workflow : the folder of the Snakefile
    ancient : Snakemake's function of that name
    """

    def __init__(self, workflow: Path, ancient: Callable[[str], str]) -> None:
        self.workflow, self.ancient = workflow, ancient
        self.read_record = cache(records.read_record)
        self._started = time.monotonic()
        if is_planner():  # New text each time, since Snakemake also compares content.
            write_file(Path(PLANNED), f"{time.time_ns()}\n".encode())

    @cached_property
    def _planned_at(self) -> float:
        return Path(PLANNED).stat().st_mtime

    def script(self, name: str) -> str:
        """Return the command that runs a script of ``workflow_scripts/`` for its rule.

        Snakemake's ``script:`` would fail where the interpreter's path has a space. The
        files in ``envs/`` set ``CROW_PYTHON`` to their own interpreter.
        """
        return (
            "set -- {params.job:q}; "
            f'"${{{{CROW_PYTHON:-$1}}}}" -P "$2" {name} {{log:q}} <<<"$3"'
        )

    def require_past(self, output: str) -> None:
        """Refuse to outdate a file that `PLANNED` is not newer than."""
        now = self._planned_at + time.monotonic() - self._started
        if (path := Path(output)).exists() and path.stat().st_mtime > now + 1:
            sys.exit(
                f"{ERROR_MARK}{output} is out of date, but its time lies in the future, "
                "so Snakemake would keep it. Delete it, and repeat the command"
            )


class Tracker:
    """One rule's inputs, outputs and params, which it hands on to Snakemake.

    A value is a constant or a function of the wildcards; in a path, wildcards are filled
    in. The outputs of a ``temporary`` rule may be gone. A rule that ``encodes`` images,
    or comes before that, does not depend on the library's code.
    """

    def __init__(
        self, run: Run, rule: str, *, temporary: bool = False, encodes: bool = False
    ) -> None:
        self._run, self._rule = run, rule
        self._kind = {"temporary": temporary, "encodes": encodes}
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, str] = {}
        self._params: dict[str, Any] = {}
        self._found: dict[tuple[tuple[str, str], ...], dict[str, Any]] = {}

    def like(self, rule: str) -> "Tracker":
        """Start a rule that inherits this one's inputs and params."""
        other = Tracker(self._run, rule, **self._kind)
        other._inputs, other._params = dict(self._inputs), dict(self._params)
        return other

    def input(self, **files: Any) -> Callable[[Any], list[str]]:
        self._inputs |= files

        @inspected
        def inputs(wildcards: Any) -> list[str]:
            found = self._input_paths(wildcards)
            is_stale = is_planner() and not self._is_current(wildcards, found)
            mark = PLANNED if is_stale else self._run.ancient(PLANNED)
            return [*records.input_files(found), mark]

        return inputs

    def output(self, **files: str) -> dict[str, str]:
        self._outputs |= files
        return files

    def params(self, **params: Any) -> Callable[[Any, Any], list[str]]:
        """Make the one param that `Run.script` reads."""
        self._params |= params
        launcher = str(self._run.workflow / "workflow_scripts" / "run_job.py")

        # Snakemake does not record a param that takes the output, and so compares none.
        @inspected
        def job(wildcards: Any, output: Any) -> list[str]:
            hints = {
                name: _settled(param.value, wildcards)
                for name, param in self._params.items()
                if isinstance(param, Untracked)
            }
            message = {
                "origin": self._origin(wildcards, self._input_paths(wildcards)),
                "hints": hints,
                "outputs": self._output_paths(wildcards),
                **self._kind,
            }
            return [sys.executable, launcher, json.dumps(message, default=plain)]

        return job

    def _is_current(self, wildcards: Any, inputs: Mapping[str, Any]) -> bool:
        run, outputs = self._run, self._output_paths(wildcards).values()
        found = [run.read_record(output) for output in outputs]
        if found and all(found):
            origin = self._origin(wildcards, inputs)
            origin = json.loads(json.dumps(origin, default=plain))
            if not self._kind["encodes"]:
                origin["code"] = records.code_of(origin, run.workflow)
            digest = records.digest(origin, run.read_record)
            if all(
                record
                and record.digest == digest
                and records.is_whole(output, record, self._kind["temporary"])
                for output, record in zip(outputs, found, strict=True)
            ):
                return True
        for output in outputs:
            run.require_past(output)
        return False

    def _origin(self, wildcards: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
        settings = {
            name: _settled(param, wildcards)
            for name, param in self._params.items()
            if not isinstance(param, Untracked)
        }
        return {"rule": self._rule, "settings": settings, "inputs": inputs}

    def _input_paths(self, wildcards: Any) -> dict[str, Any]:
        if (key := tuple(wildcards.items())) not in self._found:
            self._found[key] = _filled(self._inputs, wildcards)
        return self._found[key]

    def _output_paths(self, wildcards: Any) -> dict[str, str]:
        return _filled(self._outputs, wildcards)


def _filled(files: Mapping[str, Any], wildcards: Any) -> dict[str, Any]:
    names = dict(wildcards.items())
    return {
        name: str(file).format_map(names)
        if isinstance(file, str)
        else _settled(file, wildcards)
        for name, file in files.items()
    }


def _settled(value: Any, wildcards: Any) -> Any:
    return value(wildcards) if callable(value) else value
