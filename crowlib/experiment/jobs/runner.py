"""Run one job, with its log."""

import inspect
import json
import logging
import os
import resource
import shlex
import sys
import time
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import validate_call

from crowlib.core.atomic import remove_unfinished
from crowlib.core.devices import claim_gpu, count_cores
from crowlib.core.errors import CrowError

ERROR_MARK = "crow: error: "
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

log = logging.getLogger("crowlib")


def main() -> int:
    """Take the log's path as the argument, and the job as JSON on standard input."""
    message = json.load(sys.stdin)
    threads = _limit_threads()
    started = time.monotonic()
    try:
        _log_to(Path(sys.argv[1]))
        log.info("%s with %s", message["call"], json.dumps(message["settings"]))
        log.info("on %s, threads: %d", sys.executable, threads)
        if message["other"].get("device") in ("auto", "cuda"):
            claim_gpu()
        for output in message.pop("outputs"):
            remove_unfinished(Path(output))
        run_job(**message)
    except Exception as error:
        if not isinstance(error, CrowError | OSError):
            log.info("unexpected failure", exc_info=True)
        log.error("%s%s", ERROR_MARK, _describe(error, message))
        return 1
    seconds = time.monotonic() - started
    log.info("finished in %.1f s; peak memory %.2f GiB", seconds, _peak_gib())
    return 0


def run_job(
    call: str, settings: dict[str, Any], inputs: dict[str, Any], other: dict[str, Any]
) -> None:
    """Call a job's function, converting the arguments to the types that it declares.

    A function with the parameter ``origin`` gets a record of what made its output.
    """
    function = resolve_name(f"crowlib.experiment.jobs.{call}")
    arguments = settings | inputs | other
    if "origin" in inspect.signature(function).parameters:
        rule = function.__name__
        arguments["origin"] = {"rule": rule, "settings": settings, "inputs": inputs}
    validate_call(function)(**arguments)


def _limit_threads() -> int:
    """``--cores 8`` on a smaller machine must not start more threads than cores."""
    allowed = min(int(os.environ.get("OMP_NUM_THREADS", 1)), count_cores())
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(allowed)))
    return allowed


def _peak_gib() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30


def _log_to(path: Path) -> None:
    """Everything goes to the file; warnings and errors also reach the terminal."""
    logging.raiseExceptions = False  # A log on a full disk must not hide the cause.
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.WARNING)
    log.addHandler(terminal)
    log.setLevel(logging.INFO)
    log.propagate = False
    file = logging.FileHandler(path, "w", "utf-8", errors="backslashreplace")
    log.addHandler(file)
    logging.captureWarnings(True)
    logging.getLogger("py.warnings").addHandler(file)


def _describe(error: Exception, message: dict[str, Any]) -> str:
    from crowlib.artifacts.files import DamagedArtifact

    if isinstance(error, DamagedArtifact):
        path = shlex.quote(str(error.path))
        return (
            f"{error}. Rebuild it with `snakemake {path} --force --cores 1`, adding "
            "this run's --configfile, --config and --directory"
        )
    if isinstance(error, CrowError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        place = error.filename or message["other"].get("output", "the results folder")
        return f"{error.strerror}: {place}"
    return f"{type(error).__name__}: {error}"
