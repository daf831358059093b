"""Keep every result that has seeds, under a name that no other result can take.

A job's outputs are linked into ``results/kept/<lineage>/<checksum>/``. Tables name those
files, and a later job of that lineage copies from them the seeds that it wants too.
"""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from crowlib.artifacts.files import DamagedArtifact
from crowlib.artifacts.stages import read_stage
from crowlib.core.atomic import copy_file, remove_unfinished
from crowlib.core.checksums import file_checksum
from crowlib.core.errors import CrowError
from crowlib.data.csvfiles import read_own_csv, write_csv
from crowlib.experiment import records
from crowlib.experiment.config import EXPERIMENTS

KEPT = records.RESULTS / "kept"
NAMING_COLUMNS = ("predictions", "truth")


def keep(outputs: Mapping[str, str], lineage: str) -> list[Path]:
    """Keep a job's outputs, each under the name that its rule gives it."""
    folder = KEPT / lineage / file_checksum(Path(next(iter(outputs.values()))))[:16]
    for name, output in outputs.items():
        _link(Path(output), folder / f"{name}.h5")
    return [folder / f"{name}.h5" for name in outputs]


def kept_file(output: Path) -> Path:
    """Find the lasting name of a job's first output."""
    if not (record := records.read_record(output)):
        raise DamagedArtifact(output, "has no record of its making")
    return Path(record.also[0])


def kept_seeds(
    lineage: str, seeds: Sequence[int], kinds: Sequence[str]
) -> dict[int, list[dict[str, Any]]]:
    """Find the seeds' newest groups in each kind of file. A damaged file is passed over."""
    found: dict[int, list[dict[str, Any]]] = {}
    files = (KEPT / lineage).glob(f"*/{kinds[0]}.h5")
    for file in sorted(files, key=lambda file: -file.stat().st_mtime):
        with suppress(DamagedArtifact):
            if wanted := set(seeds) - set(found):
                stages = [read_stage(file.with_stem(k), k).seeds for k in kinds]
                for seed in wanted.intersection(*stages):
                    found[seed] = [stage[seed] for stage in stages]
    return found


def keep_earlier_experiments() -> None:
    """Save the predictions that an earlier version's experiments name from the next run."""
    for table in Path(EXPERIMENTS).glob("*/pairs.csv"):
        with suppress(CrowError):  # It is damaged, which its next reader will say.
            if "truth" in table.read_text(errors="replace").partition("\n")[0]:
                continue
            rows = read_own_csv(table)
            named = {Path(row.get("predictions") or "") for row in rows}
            moved = {
                str(file): str(keep({"predictions": str(file)}, "earlier")[0])
                for file in named
                if file.is_relative_to("results/predictions") and file.is_file()
            }
            if moved:
                for row in rows:
                    row["predictions"] = moved.get(
                        row["predictions"], row["predictions"]
                    )
                write_csv(table, [*rows[0]], (row.values() for row in rows))


def prune() -> int:
    """Delete what neither a table nor a current file needs, and count the bytes freed."""
    needed, freed = {Path(file).parent for file in _needed_files()}, 0
    for folder in set(KEPT.glob("*/*/")) - needed:
        sizes = (file.stat() for file in folder.iterdir())
        freed += sum(status.st_size for status in sizes if status.st_nlink == 1)
        shutil.rmtree(folder)
        if not any(folder.parent.iterdir()):
            folder.parent.rmdir()
    return freed


def _needed_files() -> Iterator[str]:
    from crowlib.evaluation.scores import read_scores  # It imports pandas.

    for file in records.RECORDS.rglob("*.json"):
        output = records.RESULTS / file.relative_to(records.RECORDS).with_suffix("")
        if output.exists() and (record := records.read_record(output)):
            yield from record.also
    for table in records.RESULTS.rglob("pairs.csv"):
        yield from (row[name] for row in read_scores(table) for name in NAMING_COLUMNS)


def _link(file: Path, name: Path) -> None:
    name.parent.mkdir(parents=True, exist_ok=True)
    if name.exists() and file_checksum(name) == file_checksum(file):
        name.touch()  # It is the newest again.
        return
    remove_unfinished(name)
    name.unlink(missing_ok=True)
    try:
        os.link(file, name)
    except OSError:  # Not every disk has hard links.
        copy_file(file, name)
