"""What the Snakefile checks before a run, and shows after it."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from crowlib.clustering.kmeans import choose_backend
from crowlib.core.atomic import require_writable
from crowlib.core.devices import resolve_device
from crowlib.core.errors import CrowError
from crowlib.evaluation.terminal import format_table
from crowlib.experiment.config_files import read_config_file, require_typed_names
from crowlib.experiment.invocation import is_planner, this_run, typed_path
from crowlib.experiment.job import ERROR_MARK
from crowlib.experiment.plan import Plan
from crowlib.methods.registry import method_traits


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


def make_plan(config: Mapping[str, Any]) -> Plan:
    """Refuse what Snakemake's reading of the configuration may have lost, and plan."""
    with plain_errors():
        for file in map(typed_path, this_run().options.get("configfile", [])):
            if file.is_file():
                read_config_file(file)  # A repeated key shows only in the text.
        require_typed_names(config)
        return Plan(config, rescan=is_planner())


def require_hardware(plan: Plan) -> None:
    """On a local run, refuse a GPU or a cuML that was asked for by name and is missing."""
    if not this_run().is_local:
        return
    device = resolve_device("cuda") if plan.config.device == "cuda" else None
    backends = {
        trial.case.setup.clustering.backend
        for trial in plan.trials
        if "clustering" in method_traits(trial.method).uses
    }
    if "cuml" in backends:
        device = device or resolve_device(plan.config.device)
        if not (this_run().uses_conda and device == "cuda"):  # envs/gpu.yaml has cuML.
            choose_backend("cuml", device)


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
