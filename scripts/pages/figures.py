"""Tables of the stored measurements in benchmarks/measured/, for the results pages."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path

import markup

MEASURED = Path(__file__).parents[2] / "benchmarks/measured"

Names = Mapping[str, str] | Iterable[str]


def _labelled(names: Names) -> Mapping[str, str]:
    return names if isinstance(names, Mapping) else {name: name for name in names}


class Figures:
    """Some tables of one file. Asking for a figure that was never measured is an error."""

    def __init__(self, file: str, *tables: str) -> None:
        with (MEASURED / f"{file}.csv").open(encoding="utf-8", newline="") as lines:
            rows = [row for row in csv.DictReader(lines) if row["table"] in tables]
        self._stored = {(row["row"], row["measure"]): row for row in rows}
        self._shown: list[dict[str, str]] = []

    def get(self, row: str, measure: str) -> str:
        self._shown.append(stored := self._stored[row, measure])
        return stored["value"].replace("nan", "")

    def has(self, row: str, measure: str) -> bool:
        return (row, measure) in self._stored

    def mean(self, rows: Iterable[str], measure: str = "h_score") -> str:
        values = [float(self.get(row, measure)) for row in rows]
        return f"{sum(values) / len(values):.1f}"

    def with_interval(self, row: str) -> str:
        """Give a workflow's H-score, with its 95% interval if it had several seeds."""
        score = self.mean([row])
        if not self.has(row, "h_score_low"):
            return score
        low, high = self.mean([row], "h_score_low"), self.mean([row], "h_score_high")
        return f"{score} [{low}, {high}]"

    def table(
        self,
        first: str,
        columns: Names,
        rows: Names | None = None,
        *,
        gaps: bool = False,
    ) -> None:
        """Print measures as columns, and then their sources.

        A mapping gives each stored name the label to show. With ``gaps``, a row need not
        have every measure.
        """
        columns = _labelled(columns)
        rows = _labelled(rows or [row for row, _ in self._stored])

        def cell(row: str, measure: str) -> str:
            is_gap = gaps and not self.has(row, measure)
            return "" if is_gap else self.get(row, measure)

        lines = ([rows[row], *(cell(row, name) for name in columns)] for row in rows)
        markup.table([first, *columns.values()], lines)
        sources(self)

    def take_shown(self) -> list[dict[str, str]]:
        shown, self._shown = self._shown, []
        return shown


def sources(*figures: Figures) -> None:
    """Print the commands, commits and processors behind the figures shown since last."""
    shown = [row for each in figures for row in each.take_shown()]

    def distinct(column: str) -> list[str]:
        return list(dict.fromkeys(row[column] for row in shown))

    print("<details><summary>How these figures were made</summary>\n")
    markup.code("sh", distinct("command"))
    commits, processors = (" and ".join(distinct(c)) for c in ("commit", "processor"))
    print(f"Commit {commits}, on {processors}.\n\n</details>\n")
