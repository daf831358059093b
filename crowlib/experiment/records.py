"""Records of what made each result, kept beside the results under ``results/records/``.

A record's digest covers the job's settings, its code and the content of its inputs. A job
withdraws its outputs' records when it starts, and writes them when it has finished.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from crowlib.artifacts.files import DamagedArtifact, get, made_by, reading
from crowlib.core.arrays import row_blocks
from crowlib.core.atomic import remove_unfinished, write_file
from crowlib.core.checksums import checksum, file_checksum

RESULTS = Path("results")
RECORDS = RESULTS / "records"
FINAL_TABLES = ("tables.csv", "pairs.csv")

# A job's rule, settings and inputs and, after encoding, its code.
Origin = Mapping[str, Any]


@dataclass(frozen=True)
class Record:
    """What made a file, and how it was then.

    Attributes
    ----------
    digest : of the job's origin and inputs; empty while a job is making the file again
    lineage : what a seed's result in the file follows from, whatever the other seeds;
        without seeds, a digest of what later stages take from the file
    also : the files that the job left beside its outputs
    """

    digest: str
    lineage: str
    seeds: list[int] | None
    size: int | None
    checksum: str
    also: list[str]


def record_of(output: str | Path) -> Path:
    return Path(f"{RECORDS}{str(output).removeprefix(str(RESULTS))}.json")


def read_record(output: str | Path) -> Record | None:
    """Return None for a record that is missing, damaged or in an earlier format."""
    try:
        fields = json.loads(record_of(output).read_bytes())
        return Record(**fields) if fields.pop("seal") == _sum(fields) else None
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def write_record(
    output: str, origin: Origin, lineage: str | None, also: Sequence[Path]
) -> None:
    path, seeds = Path(output), origin["settings"].get("seeds")
    size = None if path.is_dir() else path.stat().st_size
    content = "" if path.is_dir() else file_checksum(path)
    names = [file.as_posix() for file in also]
    lineage = lineage or _substance(path) or content
    _write(output, Record(digest(origin), lineage, seeds, size, content, names))


def withdraw(output: str) -> Record | None:
    """Mark a file as unfinished, and return the record that it had."""
    remove_unfinished(record_of(output))
    if record := read_record(output):
        _write(output, replace(record, digest=""))
    return record


def digest(origin: Origin, read: Callable[[str], Record | None] = read_record) -> str:
    found = map(read, input_files(origin["inputs"]))
    return _sum(
        [origin, [r and (r.digest != "", r.lineage, r.checksum) for r in found]]
    )


def lineage(origin: Origin) -> str | None:
    """Digest all that a job's result for one seed follows from; None without seeds.

    `predict` adds no setting to `finetune`, so the two have one lineage.
    """
    settings = dict(origin["settings"])
    if settings.pop("seeds", None) is None:
        return None
    inputs = {
        name: [r.lineage if r else None for r in map(read_record, _listed(files))]
        for name, files in origin["inputs"].items()
    }
    if trained := inputs.get("checkpoint"):
        return trained[0]
    return _sum([origin["rule"], settings, origin["code"], inputs])


def is_whole(output: str, record: Record, temporary: bool) -> bool:
    """Tell whether a file is still there at its size. A ``temporary`` one may be gone."""
    path = Path(output)
    if not all(Path(file).exists() for file in record.also):
        return False
    if not path.exists():
        return temporary
    if path.name in FINAL_TABLES:  # No job may ever read these, and notice damage.
        return record.checksum == file_checksum(path)
    return record.size in (None, path.stat().st_size)


def require_intact_scores(origin: Origin) -> None:
    """Check a job's CSV inputs, which all hold scores, against their records."""
    for path in (Path(p) for p in input_files(origin["inputs"]) if p.endswith(".csv")):
        if (record := read_record(path)) and record.checksum != file_checksum(path):
            fault = "holds no scores that can be trusted: it is damaged or edited"
            raise DamagedArtifact(path, fault)


def code_of(origin: Origin, workflow: Path) -> str:
    """Digest the library and the scripts and, for a job that runs one, a user's method."""
    if origin["rule"] != "run_method":
        return library_version(workflow)
    from crowlib.experiment.methods import code_version

    return _sum([library_version(workflow), code_version(origin["settings"]["method"])])


@cache
def library_version(workflow: Path) -> str:
    """Digest the code that the workflow in a folder runs. In a wheel, crowlib holds it."""
    library = (
        workflow / "crowlib" if (workflow / "crowlib").is_dir() else workflow.parent
    )
    sources = {
        (folder.name, file.relative_to(folder).as_posix()): file_checksum(file)
        for folder in (library, workflow / "workflow_scripts")
        for file in folder.rglob("*.*")
        if file.suffix in (".py", ".csv", ".txt") and file.name[0] != "."
    }
    return _sum(sorted(sources.items()))


def _substance(path: Path) -> str | None:
    """Digest a manifest's labels or a file's features, wherever the data lie."""
    if path.suffix != ".h5":
        return None
    with reading(path) as file:
        if file.attrs["kind"] == "manifest":
            return _sum(get(file["labels"]))
        if "features" not in file:
            return None
        rows, made = file["features"], made_by(file)
        values = [checksum(rows[block]) for block in row_blocks(len(rows), 8192)]
        encoder = [made["settings"].get(key) for key in ("backbone", "precision")]
        taken = checksum(file["manifest_rows"][()])
        return _sum([values, taken, encoder, made.get("scales")])


def _write(output: str, record: Record) -> None:
    fields = asdict(record)
    write_file(record_of(output), json.dumps(fields | {"seal": _sum(fields)}).encode())


def _sum(value: Any) -> str:
    return checksum(json.dumps(value, sort_keys=True).encode())


def input_files(inputs: Mapping[str, str | list[str]]) -> Iterator[str]:
    for _, files in sorted(inputs.items()):
        yield from _listed(files)


def _listed(files: str | list[str]) -> list[str]:
    return [files] if isinstance(files, str) else files
