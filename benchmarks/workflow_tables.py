"""Run the workflow in the current folder, and record each row of its ``tables.csv``.

    python benchmarks/workflow_tables.py DATA TABLE --configfile configs/office31.yaml \
        --config root=DATA/office31

The arguments after TABLE are `crow run`'s, with the word DATA for that folder. The figures
go to ``measured/workflow.csv``, under the name TABLE.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from measurements import Table

from crowlib.cli.run import snakemake_command
from crowlib.data.csvfiles import read_own_csv

TABLES = "results/tables.csv"
KEY = "dataset", "backbone", "method", "variant", "split"
MEASURES = """seen unseen h_score h_score_low h_score_high acc_all acc_old acc_new
n_classes_estimated""".split()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("table")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    table = Table("workflow", given.table, given.data, record=True)
    arguments = [a.replace("DATA", str(given.data.resolve())) for a in given.arguments]
    if status := subprocess.call(snakemake_command([TABLES, *arguments])):
        sys.exit(status)
    for row in read_own_csv(Path(TABLES)):
        figures = {name: row[name] for name in MEASURES if row[name]}
        table.add(" ".join(row[name] for name in KEY), figures)


if __name__ == "__main__":
    main()
