"""Print measured figures, and keep each in a CSV file with how it was measured.

The results pages under docs/results/ are written from those files, by `make pages`.
"""

import argparse
import csv
import platform
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

FOLDER = Path(__file__).parent / "measured"
COLUMNS = "table", "row", "measure", "value", "command", "commit", "processor"


def recording_parser(about: str | None) -> argparse.ArgumentParser:
    """Make a parser that has ``--record``."""
    parser = argparse.ArgumentParser(
        description=about, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--record", action="store_true", help="keep the figures in benchmarks/measured/"
    )
    return parser


def processor() -> str:
    info = Path("/proc/cpuinfo")
    named = info.exists() and re.search(r"model name\s*: (.*)", info.read_text())
    return named[1] if named else platform.processor()


class Table:
    """With ``record``, a figure replaces its earlier value in ``measured/FILE.csv``.

    The stored command has the word DATA in place of the folder ``data``.
    """

    def __init__(
        self, file: str, name: str, data: Path | None = None, *, record: bool
    ) -> None:
        self._path, self._name, self._record = FOLDER / f"{file}.csv", name, record
        given = sys.argv[1:]
        if data:
            folder = re.compile(rf"^{re.escape(str(data))}(?=/|$)")
            given = [folder.sub("DATA", word) for word in given]
        command = shlex.join(["python", f"benchmarks/{Path(sys.argv[0]).name}", *given])
        ask = ["git", "-C", str(FOLDER.parent), "rev-parse", "--short", "HEAD"]
        commit = subprocess.check_output(ask, text=True).strip() if record else ""
        self._how = command, commit, processor()

    def add(self, row: str, figures: Mapping[str, float | str]) -> None:
        texts = {k: v if isinstance(v, str) else f"{v:.1f}" for k, v in figures.items()}
        print(f"{row:28}", "; ".join(f"{k} {v}" for k, v in texts.items()), flush=True)
        if not self._record:
            return
        lines = self._path.read_text().splitlines()[1:] if self._path.exists() else []
        kept = {tuple(cells[:3]): cells[3:] for cells in csv.reader(lines)}
        for measure, text in texts.items():
            kept[self._name, row, measure] = [text, *self._how]
        FOLDER.mkdir(exist_ok=True)
        with self._path.open("w", newline="") as file:
            rows = [[*key, *cells] for key, cells in kept.items()]
            csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows])
