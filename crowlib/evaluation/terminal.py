"""``tables.csv`` as aligned text."""

from pathlib import Path

from tabulate import tabulate

from crowlib.data.csvfiles import read_own_csv

LABELS = ("dataset", "backbone", "method", "variant", "protocol", "split")
# Columns that are left out while every row has this value.
USUAL = {"variant": "default", "protocol": "discovery", "notes": ""}


def format_table(path: Path) -> str:
    rows = [_cells(row) for row in read_own_csv(path)]
    shown = [c for c in rows[0] if any(row[c] != USUAL.get(c) for row in rows)]
    return tabulate(
        [[row[column] for column in shown] for row in rows],
        shown,
        disable_numparse=True,
        colalign=["left" if c in (*LABELS, "notes") else "right" for c in shown],
    )


def _cells(row: dict[str, str]) -> dict[str, str]:
    def figure(column: str) -> str:
        return f"{float(row[column]):.1f}" if row[column] else ""

    spread = f" +/- {figure('h_score_std')}" if row["h_score_std"] else ""
    partial = "" if row["complete"] == "true" else f"only {row['n_pairs']} of the pairs"
    return {
        **{column: row[column] for column in LABELS},
        "seen": figure("seen"),
        "unseen": figure("unseen"),
        "H-score": figure("h_score") + spread,
        "notes": "; ".join(filter(None, [partial, row["notes"]])),
    }
