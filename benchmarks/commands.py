"""Time a Python command, start-up included."""

import os
import subprocess
import sys
import time
from pathlib import Path

from crowlib.core.devices import count_threads

REPOSITORY = Path(__file__).resolve().parents[1]


def time_python(*arguments: object) -> float:
    """Return the seconds that a command took, or exit with its output if it failed."""
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": str(count_threads())}
    started = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - started


def time_workflow(folder: Path, *arguments: object) -> float:
    place = "--snakefile", REPOSITORY / "Snakefile", "--directory", folder
    return time_python("-m", "snakemake", *arguments, *place, "-c", count_threads())
