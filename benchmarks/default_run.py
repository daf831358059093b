"""Time the default workflow, which `make results` runs, in an empty folder.

    python benchmarks/default_run.py [--record]

It uses every core, so run nothing else beside it. The weights are fetched beforehand.
The same command is then timed again, when it has nothing to do.
"""

import os
import tempfile
from pathlib import Path

import yaml
from commands import REPOSITORY, time_workflow
from measurements import Table, recording_parser

from crowlib.core.devices import count_threads
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.backbones.weights import fetch


def children_cpu() -> float:
    used = os.times()
    return used.children_user + used.children_system


def main() -> None:
    record = recording_parser(__doc__).parse_args().record
    table = Table("speed", f"default run, {count_threads()} cores", record=record)
    defaults = yaml.safe_load((REPOSITORY / "config.yaml").read_text("utf-8"))
    fetch(backbone_spec(defaults["backbone"]))
    with tempfile.TemporaryDirectory() as folder:
        for row in ("first run", "second run"):
            before = children_cpu()
            seconds = time_workflow(Path(folder), "results/tables.csv")
            used = children_cpu() - before
            table.add(row, {"minutes": seconds / 60, "CPU minutes": used / 60})


if __name__ == "__main__":
    main()
