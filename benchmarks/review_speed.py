"""Measure the CPU time of a round, `label` and then `ask`, and of the baseline's refit.

    python benchmarks/review_speed.py IMAGES CLASSES [--rounds N]

The features are generated. The rounds run in a new process, as they would for a person who
comes back to a project, and so the peak memory is theirs alone.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from pathlib import Path

import numpy as np
from problems import Problem
from review import ROUND, regress, start_project

from crowlib.core.arrays import unit_rows
from crowlib.project.api import Project

WIDTH, NOISE, EXAMPLES = 384, 2.0, 10


def generate(n_images: int, n_classes: int) -> Problem:
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((n_classes, WIDTH), np.float32)
    labels = np.arange(n_classes // 2).repeat(EXAMPLES)
    truth = rng.integers(n_classes, size=n_images)
    source, target = (
        unit_rows(
            centres[codes]
            + NOISE * rng.standard_normal((len(codes), WIDTH), np.float32)
        )
        for codes in (labels, truth)
    )
    return Problem(source, labels, target, truth)


def rounds(folder: Path, truth: np.ndarray, n_rounds: int) -> tuple[list[float], float]:
    """Return the seconds to the first questions and for each round, and the peak GiB."""
    times = [time.process_time()]
    project = Project(folder)
    paths = project.ask(ROUND)
    for _ in range(n_rounds):
        times.append(time.process_time())
        project.label({path: str(truth[int(path)]) for path in paths})
        paths = project.ask(ROUND)
    seconds = np.diff([*times, time.process_time()]).tolist()
    (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return seconds, int(peak) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=int)
    parser.add_argument("classes", type=int)
    parser.add_argument("--rounds", type=int, default=40)
    options = parser.parse_args()
    problem = generate(options.images, options.classes)
    with tempfile.TemporaryDirectory() as folder:
        work = (
            start_project(problem, Path(folder)).folder,
            problem.truth,
            options.rounds,
        )
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            (opening, *seconds), peak = pool.apply(rounds, work)
    start = time.process_time()
    regress(problem, list(range(ROUND * options.rounds)), problem.truth)
    refit, median = time.process_time() - start, np.median(seconds)
    print(
        f"First questions {opening:.1f} s; round {median:.2f} s, slowest "
        f"{max(seconds):.2f} s; {median / refit:.2f} times the baseline's {refit:.2f} s; "
        f"peak {peak:.2f} GiB"
    )


if __name__ == "__main__":
    main()
