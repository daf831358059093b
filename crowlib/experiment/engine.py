"""Connect the rules to their scripts and records. Only this module knows Snakemake."""

import inspect
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import snakemake.common
import snakemake.rules
import snakemake.workflow
from pydantic import TypeAdapter
from snakemake.common.configfile import load_configfile
from snakemake.dag import DAG
from snakemake.io import is_flagged
from snakemake.utils import update_config

from crowlib.core.atomic import require_writable
from crowlib.core.errors import CrowError
from crowlib.evaluation.terminal import format_table
from crowlib.experiment import records
from crowlib.experiment.config_files import read_config_file
from crowlib.experiment.job import ERROR_MARK

_ANY = TypeAdapter[Any](Any)


def python_script(name: str) -> str:
    """Return the command that runs a script of ``workflow_scripts/`` for its rule.

    Snakemake's ``script:`` would fail where the interpreter's path has a space, and
    would rerun every job after a reinstall.
    """
    return f"{{params.python:q}} {name} {{log:q}} <<<{{params.job:q}}"


def untracked(value: Any) -> Callable[[Any, Any], Any]:
    """Mark a param that leaves the result as it is, so that a change reruns nothing."""
    # Snakemake does not record a param that may be derived from the output.
    return lambda wildcards, output: value(wildcards) if callable(value) else value


def plain(value: Any) -> Any:
    """Convert a param to built-in types in a fixed order, as Snakemake compares by repr."""
    return json.loads(json.dumps(_ANY.dump_python(value, mode="json"), sort_keys=True))


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the run with a `CrowError`'s message, and without a traceback."""
    try:
        yield
    except CrowError as error:
        sys.exit(f"{ERROR_MARK}{error}")


def checked_config(path: Path) -> Path:
    """Explain any fault in a file before Snakemake reads it, which would not."""
    with plain_errors():
        read_config_file(path)
    return path


def reread_config(workflow: Any) -> None:
    """Replace what Snakemake took from the configuration files by a strict reading."""
    settings = workflow.config_settings
    default = (
        []
        if settings.replace_workflow_config
        else [Path(workflow.basedir, "config.yaml")]
    )
    for path in [*default, *settings.configfiles]:
        values = read_config_file(Path(path))
        is_template = values.get("__use_yte__")  # Only Snakemake can fill that in.
        update_config(workflow.config, load_configfile(path) if is_template else values)
    update_config(workflow.config, settings.config)


def uses_conda(workflow: Any) -> bool:
    methods = workflow.deployment_settings.deployment_method
    return any(method.name == "CONDA" for method in methods)


def connect(workflow: Any) -> None:
    """Give each rule the params of `python_script`, and have the records checked."""
    launcher = Path(workflow.basedir, "workflow_scripts", "run_job.py")
    # With -P, the scripts' names cannot hide the modules that a user's method imports.
    python = ["python" if uses_conda(workflow) else sys.executable, "-P", str(launcher)]
    for rule in workflow.rules:
        if rule.shellcmd:
            rule.set_params(job=_describe_job(rule), python=untracked(python))
    snakemake.workflow.DAG = RecordCheckingDAG
    # Snakemake inspects a rule's functions anew for every job, which slows planning.
    cached = cache(snakemake.common.get_function_params)
    snakemake.common.get_function_params = snakemake.rules.get_function_params = cached


def _describe_job(rule: Any) -> Callable[[Any, Any, Any], str]:
    """Make the param that hands a script its rule's inputs, outputs and other params."""
    params = dict(rule.params.items())
    hints = {
        name: params.pop(name) for name in [*params] if _is_untracked(params[name])
    }

    def describe(wildcards: Any, input: Any, output: Any) -> str:
        settings = {n: p(wildcards) if callable(p) else p for n, p in params.items()}
        job = {
            "origin": {
                "rule": rule.name,
                "settings": settings,
                "inputs": _named(input),
            },
            "hints": {name: hint(wildcards, output) for name, hint in hints.items()},
            "outputs": _named(output),
        }
        return json.dumps(job, default=plain)

    return describe


def _is_untracked(param: Any) -> bool:
    return callable(param) and "output" in inspect.signature(param).parameters


def _named(files: Any) -> dict[str, str | list[str]]:
    return {
        name: str(paths) if isinstance(paths, str) else [*map(str, paths)]
        for name, paths in files.items()
    }


class RecordCheckingDAG(DAG):
    """Snakemake's graph of jobs, which also reruns those whose records disagree."""

    _records_checked = False

    async def update_needrun(self, create_inventory: bool = False) -> None:
        if self._records_checked or not self.workflow.is_main_process:
            return await super().update_needrun(create_inventory)
        self._records_checked = True
        jobs = {job for job in self.jobs if job.is_shell}
        kept = {job for job in jobs if _predates_records(job)}
        for job in kept:  # Or Snakemake would rerun it, since its rule's text is new.
            self.workflow.persistence.cleanup(job)
        await super().update_needrun(create_inventory)
        stale = [j for j in jobs - kept if not (self.needrun(j) or _is_current(j))]
        if stale:
            self.forcefiles.update(file for job in stale for file in job.output)
            await super().update_needrun()


def _predates_records(job: Any) -> bool:
    """Tell whether a job was done by version 0.1, and need not be done again."""
    output = job.output[0]
    if not Path(output).exists():  # A shard goes once its domain is joined.
        return is_flagged(output, "temp") and not records.record_of(output).exists()
    return not records.record_of(output).exists() and records.is_reusable(
        output, _origin(job)
    )


def _is_current(job: Any) -> bool:
    origin = _origin(job)
    return all(
        records.is_current(file, origin, temporary=is_flagged(file, "temp"))
        for file in job.output
    )


def _origin(job: Any) -> records.Origin:
    return json.loads(job.params.job)["origin"]


def require_record_check(workflow: Any) -> None:
    """Refuse to run under a Snakemake that has passed over `RecordCheckingDAG`."""
    if not getattr(workflow.dag, "_records_checked", False):
        raise CrowError(
            "this version of Snakemake does not let crow check that results are up to "
            "date; install the one that constraints.txt names"
        )


def require_writable_folders() -> None:
    for folder in ("results", "logs"):
        require_writable(
            Path(folder).absolute(), "Choose another place with --directory."
        )


def show_table(table: Path, since: float) -> None:
    """Print the table, if it was made after the given time."""
    if table.exists() and table.stat().st_mtime >= since:
        print(f"\n{format_table(table)}\n", flush=True)


def show_errors(since: float) -> None:
    """Repeat each failed job's cause, which Snakemake's own messages have buried."""
    for log in sorted(Path("logs").rglob("*.log")):
        if log.stat().st_mtime >= since:
            _, mark, cause = log.read_text(errors="replace").rpartition(ERROR_MARK)
            if mark:
                print(f"{mark}{cause.strip()}\n  (see {log})", file=sys.stderr)
