"""Measure a large project: its first run, opening it, rounds of answers, and later batches.

    python benchmarks/large_project.py IMAGES [--answers N] [--record]

The features are generated, 768 wide and in 200 classes, half of them known. `crow discover`
runs as a command. The rest runs in one new process, as it would for a person who comes back
to the project. Times are CPU seconds, and the disk needs 7 kB for each image.
"""

import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from generated import generate_domain
from measurements import Table, recording_parser

from crowlib.project.api import Project

WIDTH, CLASSES, EXAMPLES = 768, 200, 4000
ROUND, TIMED_ROUNDS = 10, 10
BATCHES, LATER = (1, 100, 1000), 100  # The last is for a command of its own.


def write_inputs(folder: Path, n_images: int) -> None:
    """An image's name ends with its true class."""
    features, labels = generate_domain(EXAMPLES, WIDTH, CLASSES, domain=0)
    known = labels < CLASSES // 2
    np.savez(folder / "source", features=features[known], labels=labels[known])
    sizes = {"target": n_images} | {f"batch-{size}": size for size in BATCHES}
    sizes["later"] = LATER
    features, labels = generate_domain(sum(sizes.values()), WIDTH, CLASSES, domain=1)
    paths = [f"site-{n % 50}/IMG_{n:07}.{label}" for n, label in enumerate(labels)]
    for name, end in zip(sizes, np.cumsum([*sizes.values()]), strict=True):
        rows = slice(end - sizes[name], end)
        np.savez(folder / name, features=features[rows], paths=paths[rows])


def command(*words: object) -> tuple[float, float]:
    """Run crow, and return its CPU seconds and its peak GiB."""
    arguments = [sys.executable, "-m", "crowlib", *map(str, words)]
    process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"crow {words[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def timed(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def review(folder: Path, answers: list[int]) -> dict[str, str]:
    """Time rounds after so many answers, which are for random images, and then batches."""
    start = time.process_time()
    project = Project(folder / "found")
    figures = {"open": f"{time.process_time() - start:.1f}"}
    figures["first questions"] = f"{timed(project.ask, ROUND):.1f}"
    with np.load(folder / "target.npz") as target:
        paths = np.random.default_rng(0).choice(
            target["paths"], max(answers) + 3 * ROUND, False
        )

    def answer(asked: list[str]) -> list[str]:
        project.label({path: path.rpartition(".")[2] for path in asked})
        return project.ask(ROUND)

    for done, wanted in zip([0, *answers], answers, strict=False):
        asked, times = answer(paths[done:wanted].tolist()), [time.process_time()]
        for _ in range(TIMED_ROUNDS):
            asked = answer(asked)
            times.append(time.process_time())
        figures[f"median round at {wanted}"] = f"{np.median(np.diff(times)):.2f}"
        figures[f"slowest round at {wanted}"] = f"{np.diff(times).max():.2f}"
    scattered = paths[max(answers) :].reshape(-1, ROUND).tolist()
    figures["scattered round"] = (
        f"{np.median([timed(answer, p) for p in scattered]):.2f}"
    )
    for size in BATCHES:
        figures[f"add {size}"] = (
            f"{timed(project.add, folder / f'batch-{size}.npz'):.1f}"
        )
    (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return figures | {"review GiB": f"{int(peak) / 2**20:.2f}"}


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("images", type=int)
    parser.add_argument("--answers", type=int, nargs="*", default=[500, 4500])
    options = parser.parse_args()
    table = Table("speed", "large project", record=options.record)
    row, spawn = f"{options.images} images", multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as name,
        spawn.Pool(1, maxtasksperchild=1) as pool,
    ):
        folder = Path(name)
        pool.apply(write_inputs, (folder, options.images))
        sides = folder / "source.npz", folder / "target.npz"
        seconds, peak = command(
            "discover", *sides, "--out", folder / "found", "--cache", folder
        )
        table.add(row, {"discover": seconds, "discover GiB": f"{peak:.2f}"})
        if options.answers:
            table.add(row, pool.apply(review, (folder, options.answers)))
            seconds, peak = command("add", folder / "found", folder / "later.npz")
            table.add(row, {"crow add": seconds, "crow add GiB": f"{peak:.2f}"})


if __name__ == "__main__":
    main()
