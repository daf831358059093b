"""Run a script of ``workflow_scripts/`` for one job, with its log and its records."""

import json
import logging
import os
import runpy
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain
from operator import and_
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from crowlib.core.atomic import remove_unfinished
from crowlib.core.devices import claim_gpu, count_cores
from crowlib.core.errors import CrowError
from crowlib.core.memory import as_memory_error
from crowlib.core.privacy import EVERYONE, readers_by_mode, visible_to
from crowlib.core.wording import as_typed

ERROR_MARK = "crow: error: "
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

log = logging.getLogger("crowlib")


@dataclass(frozen=True)
class Job:
    """What a script's ``main`` is given, under the names that its rule uses.

    Attributes
    ----------
    input, output : paths and lists of paths; an input that is left out is an empty list
    params : values of the types that JSON has
    origin : the rule, its tracked params, inputs and code, to be saved in an artifact
    lineage : what each seed's result follows from, if the rule has the param ``seeds``
    is_repeat : whether this very job was the last to make its outputs, as when forced
    also : any files that the script leaves beside its outputs; losing one reruns it
    """

    input: SimpleNamespace
    output: SimpleNamespace
    params: SimpleNamespace
    origin: dict[str, Any]
    lineage: str | None = None
    is_repeat: bool = False
    also: list[Path] = field(default_factory=list)

    def done_seeds(self, *kinds: str) -> dict[int, list[dict[str, Any]]]:
        """Find the seeds that need not run, with their groups in each kind of file."""
        from crowlib.experiment.keeping import kept_seeds

        if self.is_repeat or not self.lineage:
            return {}
        found = kept_seeds(self.lineage, self.params.seeds, kinds)
        if found:
            log.info("seeds taken from an earlier run: %s", sorted(found))
        return found

    def split_seeds(self, kind: str) -> tuple[dict[int, dict[str, Any]], list[int]]:
        """Give the finished seeds' groups in the one output, and the seeds left to run."""
        done = {seed: groups[0] for seed, groups in self.done_seeds(kind).items()}
        return done, [seed for seed in self.params.seeds if seed not in done]


def main(scripts: Path) -> int:
    """Take the script and the log as arguments, and the job on standard input."""
    script, log_file = sys.argv[1:]
    message = json.load(sys.stdin)
    threads = _limit_threads()
    started = time.monotonic()
    try:
        _log_to(Path(log_file))
        log.info("%s with %s", script, json.dumps(message["origin"]["settings"]))
        log.info("on %s, threads: %d", sys.executable, threads)
        if message["hints"].get("device") in ("auto", "cuda"):
            claim_gpu()
        with as_memory_error():
            run_script(scripts / script, **message)
    except Exception as error:
        if not isinstance(error, CrowError | OSError | MemoryError):
            log.info("unexpected failure", exc_info=True)
        log.error("%s%s", ERROR_MARK, _describe(error, [*message["outputs"].values()]))
        return 1
    seconds = time.monotonic() - started
    log.info("finished in %.1f s; peak memory %.2f GiB", seconds, _peak_gib())
    return 0


def run_script(
    script: Path,
    origin: dict[str, Any],
    hints: dict[str, Any],
    outputs: dict[str, str],
    *,
    temporary: bool,
    encodes: bool,
) -> None:
    """Call a script's ``main``, and record what made its outputs."""
    # NumPy must load after `_limit_threads`.
    from crowlib.experiment import keeping, records

    records.require_intact_scores(origin)
    if not encodes:  # The code may have been edited since the run was planned.
        origin = origin | {"code": records.code_of(origin, script.parents[1])}
    lineage, seeds = records.lineage(origin), origin["settings"].get("seeds")
    earlier = next(iter([*map(records.withdraw, outputs.values())]), None)
    for output in outputs.values():
        remove_unfinished(Path(output))
    is_repeat = bool(earlier and (earlier.lineage, earlier.seeds) == (lineage, seeds))
    params, inputs = SimpleNamespace(**origin["settings"], **hints), origin["inputs"]
    job = Job(_paths(inputs), _paths(outputs), params, origin, lineage, is_repeat)
    given = (v if isinstance(v, list) else [v] for v in vars(job.input).values())
    readers = reduce(and_, map(readers_by_mode, chain.from_iterable(given)), EVERYONE)
    with visible_to(readers):  # Private data has private results.
        runpy.run_path(str(script))["main"](job)
        kept = keeping.keep(outputs, lineage) if lineage and not temporary else []
        for output in outputs.values():
            records.write_record(output, origin, lineage, [*kept, *job.also])


def _paths(files: Mapping[str, str | list[str]]) -> SimpleNamespace:
    return SimpleNamespace(
        **{
            name: Path(paths) if isinstance(paths, str) else [*map(Path, paths)]
            for name, paths in files.items()
        }
    )


def _limit_threads() -> int:
    """``--cores 8`` on a smaller machine must not start more threads than cores."""
    from threadpoolctl import threadpool_limits

    asked = int(os.environ.get("OMP_NUM_THREADS", 1))
    os.environ.update(
        dict.fromkeys(THREAD_VARIABLES, str(asked))
    )  # Counting loads NumPy.
    if (allowed := min(asked, count_cores())) < asked:
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(allowed)))
        threadpool_limits(allowed)
    return allowed


def _peak_gib() -> float:
    import resource  # Windows lacks it, and reads results through this package.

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


def _describe(error: Exception, outputs: list[str]) -> str:
    from crowlib.artifacts.files import DamagedArtifact

    if isinstance(error, DamagedArtifact):
        remove = as_typed("rm", "-f", error.path.absolute())
        return f"{error}. Delete it with `{remove}`, and repeat the command"
    if isinstance(error, CrowError):
        return str(error)
    if isinstance(error, MemoryError):
        cause = f" ({error})" if str(error) else ""
        return f"out of memory{cause}; give the job more, or run fewer jobs at once"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename or outputs[0]}"
    return f"{type(error).__name__}: {error}"
