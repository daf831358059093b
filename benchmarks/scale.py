"""Time and peak memory of each stage, on generated features.

The workflow runs one job at a time, so each figure is one stage's own, start-up included.

    python benchmarks/scale.py                 # everything; needs 10 GB of disk
    python benchmarks/scale.py domainnet files
"""

import json
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from commands import REPOSITORY, time_workflow
from generated import generate_domain
from measurements import Table, recording_parser

from crowlib.data.labelled import list_domain
from crowlib.methods.registry import METHODS

CROW_RULES = ("cluster", "seen_prototypes", "match", "finetune", "predict")


def run_size(
    folder: Path, table: Table, n_rows: int, width: int, n_classes: int
) -> None:
    """Measure each stage on two domains of this size."""
    folder.mkdir()
    for number, name in enumerate("ab"):
        features, labels = generate_domain(n_rows, width, n_classes, domain=number)
        np.savez(folder / name, features=features.astype(np.float16), labels=labels)
    split = f"{n_classes - n_classes // 2}/{n_classes // 2}"
    dataset = {"name": "generated", "features": ".", "domains": ["a", "b"]}
    datasets = [dataset | {"pairs": [["a", "b"]], "splits": [split]}]
    config = folder / "scale.json"
    config.write_text(json.dumps({"datasets": datasets, "seeds": [0], "device": "cpu"}))
    one_at_a_time = ["--default-resources", "turn=1", "--resources", "turn=1"]
    time_workflow(folder, "results/tables.csv", "--configfile", config, *one_at_a_time)

    seconds: dict[str, float] = defaultdict(float)
    memory: dict[str, float] = defaultdict(float)
    for log in sorted(folder.glob("logs/*/**/*.log"), key=lambda p: p.stat().st_mtime):
        rule = log.relative_to(folder).parts[1]
        cost = re.findall(
            r"finished in (\S+) s; peak memory (\S+) GiB", log.read_text()
        )
        seconds[rule] += float(cost[0][0])
        memory[rule] = max(memory[rule], float(cost[0][1]))
    seconds["crow"] = sum(seconds[rule] for rule in CROW_RULES)
    memory["crow"] = max(memory[rule] for rule in CROW_RULES)
    for rule in seconds:
        figures = {"seconds": f"{seconds[rule]:.1f}", "GiB": f"{memory[rule]:.2f}"}
        table.add(f"{n_rows} {rule}", figures)


def domainnet(folder: Path, table: Table) -> None:
    run_size(folder / "small", table, 17_500, 768, 345)
    run_size(folder / "large", table, 175_000, 768, 345)


def million(folder: Path, table: Table) -> None:
    run_size(folder / "million", table, 1_000_000, 384, 100)


def planning(folder: Path, table: Table) -> None:
    config = ["--configfile", REPOSITORY / "configs/paper.yaml", "--config"]
    config += [f"methods=[{','.join(METHODS)}]", "seeds=[0,1,2]"]
    seconds = time_workflow(folder, "--dry-run", *config)
    table.add("planning", {"seconds": seconds})


def files(folder: Path, table: Table) -> None:
    for label in range(200):
        (folder / str(label)).mkdir()
        for number in range(1000):
            (folder / f"{label}/{number}.jpg").touch()
    start = time.perf_counter()
    subprocess.run(["find", folder, "-size", "+1"], check=True, capture_output=True)
    middle = time.perf_counter()
    list_domain(folder.parent, folder.name, None).digest()
    seconds = time.perf_counter() - middle
    table.add("files", {"seconds": seconds, "over find": seconds / (middle - start)})


def main() -> None:
    parts = {part.__name__: part for part in (domainnet, million, planning, files)}
    parser = recording_parser(__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}")
    given = parser.parse_args()
    names, table = given.parts or parts, Table("speed", "scale", record=given.record)
    if strangers := set(names) - set(parts):
        parser.error(f"unknown part {strangers.pop()}")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), table)


if __name__ == "__main__":
    main()
