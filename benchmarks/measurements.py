"""Print measured figures, and keep each with its command and commit in a CSV file."""

import csv
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

FOLDER = Path(__file__).parent / "measured"
COLUMNS = "table", "row", "measure", "value", "command", "commit"


def show(name: str, *cells: float | str) -> None:
    texts = (cell if isinstance(cell, str) else f"{cell:.1f}" for cell in cells)
    print(f"{name:20}", *(f"{text:>11}" for text in texts), flush=True)


class Table:
    """With ``record``, a figure replaces its earlier value in ``measured/FILE.csv``."""

    def __init__(self, file: str, name: str, data: Path, *, record: bool) -> None:
        self._path, self._name, self._record = FOLDER / f"{file}.csv", name, record
        given = ["DATA" if Path(word) == data else word for word in sys.argv[1:]]
        self._command = shlex.join(
            ["python", f"benchmarks/{Path(sys.argv[0]).name}", *given]
        )
        ask = ["git", "-C", str(FOLDER.parent), "rev-parse", "--short", "HEAD"]
        self._commit = subprocess.check_output(ask, text=True).strip() if record else ""

    def add(self, row: str, figures: Mapping[str, float | str]) -> None:
        texts = {k: v if isinstance(v, str) else f"{v:.1f}" for k, v in figures.items()}
        print(f"{row:28}", "; ".join(f"{k} {v}" for k, v in texts.items()), flush=True)
        if not self._record:
            return
        lines = self._path.read_text().splitlines()[1:] if self._path.exists() else []
        kept = {tuple(cells[:3]): cells[3:] for cells in csv.reader(lines)}
        for measure, text in texts.items():
            kept[self._name, row, measure] = [text, self._command, self._commit]
        FOLDER.mkdir(exist_ok=True)
        with self._path.open("w", newline="") as file:
            rows = [[*key, *cells] for key, cells in kept.items()]
            csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows])
