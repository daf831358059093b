"""Real Snakemake runs in a temporary folder, and small data to run them on."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PIL import Image
from warm import warm_python

from crowlib.data.csvfiles import read_own_csv
from crowlib.experiment.job import run_script

REPOSITORY = Path(__file__).parents[1]
CLASSES = ["007", "NA", "ant", "bee", "moth", "wasp"]


def blobs(domain, classes=CLASSES, per_class=12, noise=0.05):
    """Well separated classes, shifted by the domain's number."""
    rng = np.random.default_rng(domain)
    labels = np.repeat(classes, per_class)
    features = np.eye(32)[[CLASSES.index(label) for label in labels]]
    features[:, 20 + domain] += 0.4
    return features + noise * rng.standard_normal(features.shape), labels


def write_npz(folder, name, features, labels):
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / f"{name}.npz", features=features, labels=labels)


def toy_config(folder, noise=0.05):
    """Write two domains of features, and return a configuration for one pair."""
    for number, name in enumerate(["lab", "the field"]):
        write_npz(folder / "my features", name, *blobs(number, noise=noise))
    dataset = {
        "name": "toy",
        "features": str(folder / "my features"),
        "domains": ["lab", "the field"],
        "pairs": [["lab", "the field"]],
        "splits": ["4/2"],
    }
    return {
        "datasets": [dataset],
        "methods": ["crow"],
        "seeds": [0, 1],
        "device": "cpu",
    }


def image_config(folder):
    """Write tiny images and random weights. The target is encoded in two shards."""
    from tiny_models import write_tiny_dinov2

    rng = np.random.default_rng(0)
    for domain, per_class in ("a", 3), ("b", 5):
        for label in range(3):
            (folder / domain / str(label)).mkdir(parents=True)
            for number in range(per_class):
                pixels = rng.integers(0, 90, (8, 8, 3), np.uint8) + 60 * label
                Image.fromarray(pixels).save(folder / f"{domain}/{label}/{number}.png")
    write_tiny_dinov2(folder / "weights")
    dataset = {"name": "noise", "root": str(folder), "domains": ["a", "b"]}
    return {
        "datasets": [dataset | {"pairs": [["a", "b"]], "splits": ["2/1"]}],
        "backbone": "dinov2-small",
        "weights": str(folder / "weights"),
        "extract": {"shard_size": 10},
        "seeds": [0],
        "device": "cpu",
    }


class Workflow:
    """Keyword arguments to the methods replace keys of ``config`` for that call.

    Snakemake and its jobs run on a `warm_python`, unless the workflow is ``cold``.
    """

    def __init__(
        self, folder, config, *, cold=False, snakefile=REPOSITORY / "Snakefile"
    ):
        self.folder, self.config, self.cold = Path(folder), config, cold
        self.snakefile = snakefile
        self.results = self.folder / "results"

    def command(self, *arguments, cores=("--cores", "2"), **changes):
        self.folder.mkdir(parents=True, exist_ok=True)
        config = self.folder / "test.json"
        config.write_text(json.dumps(self.config | changes))
        python = sys.executable if self.cold else warm_python()
        return [
            *(python, "-m", "snakemake", *(arguments or ["results/tables.csv"])),
            *("--snakefile", str(self.snakefile), *cores),
            *("--directory", str(self.folder), "--configfile", str(config)),
        ]

    def attempt(self, *arguments, prefix=(), env=None, **changes):
        return subprocess.run(
            [*prefix, *self.command(*arguments, **changes)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=self.folder,
            env=os.environ | (env or {}),
            timeout=900,
        )

    def run(self, *arguments, **changes):
        done = self.attempt(*arguments, **changes)
        assert done.returncode == 0, done.stdout
        return done.stdout

    def fail(self, *arguments, **changes):
        done = self.attempt(*arguments, **changes)
        assert done.returncode != 0, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    def pending(self, **changes):
        """The rules that a run would start."""
        output = self.run("results/tables.csv", "--dry-run", **changes)
        return set(re.findall(r"^\s*(?:local)?rule (\w+):", output, re.MULTILINE))

    def jobs(self, *targets, **changes):
        """What each job of a dry run would hand its script, in an order that can run."""
        arguments = (
            *(targets or ["results/tables.csv"]),
            "--dry-run",
            "--printshellcmds",
        )
        jobs, output = [], self.run(*arguments, **changes)
        for block in re.split(r"(?m)^ *(?:local)?rule \w+:$", output):
            if command := re.search(r'set -- (.*); ".*" -P "\$2" (\S+)', block):
                message = json.loads(shlex.split(command[1])[2])
                threads = re.search(r"threads: (\d+)", block)
                jobs.append(
                    SimpleNamespace(
                        **message["origin"],
                        message=message,
                        output=next(iter(message["outputs"].values()), None),
                        script=REPOSITORY / "workflow_scripts" / command[2],
                        gpu="gpu=1" in block,
                        resources=dict(
                            re.findall(
                                r"(\w+)=([^,\n]*)",
                                block.partition("resources:")[2].split("\n")[0],
                            )
                        ),
                        threads=int(threads[1]) if threads else 1,
                    )
                )
        return jobs

    def run_here(self, *targets, skip=()):
        """Run the jobs in this process, which spares each the time of its imports."""
        with contextlib.chdir(self.folder):
            for job in self.jobs(*targets):
                if job.rule not in skip:
                    run_script(job.script, **job.message)

    def table(self, name="tables"):
        return read_own_csv(self.results / f"{name}.csv")
