"""Time and peak memory of each stage, on generated features.

The workflow runs one job at a time, so each figure is one stage's own, start-up included.

    python benchmarks/scale.py                 # everything; needs 10 GB of disk
    python benchmarks/scale.py domainnet files
"""

import argparse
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

from crowlib.data.csvfiles import read_own_csv
from crowlib.data.labelled import list_domain
from crowlib.methods.registry import METHODS

CROW_RULES = ("cluster", "seen_prototypes", "match", "finetune", "predict")


def run_size(folder: Path, n_rows: int, width: int, n_classes: int) -> dict[str, float]:
    """Print each stage's cost on two domains of this size; return each method's time."""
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

    print(f"\n{n_rows:,} x {width}, {n_classes} classes")
    seconds: dict[str, float] = defaultdict(float)
    memory: dict[str, float] = defaultdict(float)
    for log in sorted(folder.glob("logs/*/**/*.log"), key=lambda p: p.stat().st_mtime):
        rule = log.relative_to(folder).parts[1]
        cost = re.findall(
            r"finished in (\S+) s; peak memory (\S+) GiB", log.read_text()
        )
        seconds[rule] += float(cost[0][0])
        memory[rule] = max(memory[rule], float(cost[0][1]))
    for rule in seconds:
        print(f"  {rule:18}{seconds[rule]:8.1f} s{memory[rule]:7.2f} GiB")
    totals = {}
    for row in read_own_csv(folder / "results/tables.csv"):
        rules = CROW_RULES if row["method"] == "crow" else ("run_method",)
        totals[row["method"]] = total = sum(seconds[rule] for rule in rules)
        peak = max(memory[rule] for rule in rules)
        print(
            f"  {row['method']}: {total:.1f} s, {peak:.2f} GiB, H-score {row['h_score']}"
        )
    return totals


def domainnet(folder: Path) -> None:
    small = run_size(folder / "small", 17_500, 768, 345)
    large = run_size(folder / "large", 175_000, 768, 345)
    print(f"ten times the rows, crow's time: x{large['crow'] / small['crow']:.1f}")
    print(f"crow-plus against crow: x{large['crow-plus'] / large['crow']:.2f}")


def million(folder: Path) -> None:
    run_size(folder / "million", 1_000_000, 384, 100)


def planning(folder: Path) -> None:
    config = ["--configfile", REPOSITORY / "configs/paper.yaml", "--config"]
    config += [f"methods=[{','.join(METHODS)}]", "seeds=[0,1,2]"]
    seconds = time_workflow(folder, "--dry-run", *config)
    print(
        f"planning the paper with {len(METHODS)} methods and 3 seeds: {seconds:.1f} s"
    )


def files(folder: Path) -> None:
    for label in range(200):
        (folder / str(label)).mkdir()
        for number in range(1000):
            (folder / f"{label}/{number}.jpg").touch()
    start = time.perf_counter()
    subprocess.run(["find", folder, "-size", "+1"], check=True, capture_output=True)
    middle = time.perf_counter()
    list_domain(folder.parent, folder.name, None).digest()
    seconds = time.perf_counter() - middle
    print(
        f"checking 200,000 files: {seconds:.1f} s, x{seconds / (middle - start):.1f} find"
    )


def main() -> None:
    parts = {part.__name__: part for part in (domainnet, million, planning, files)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}")
    names = parser.parse_args().parts or parts
    if strangers := set(names) - set(parts):
        parser.error(f"unknown part {strangers.pop()}")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
