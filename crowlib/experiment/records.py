"""Records of what made each result, kept beside the results under ``results/records/``.

Snakemake keeps its own under ``.snakemake/``, but it trusts a file that it has no record
of, and does not rebuild a missing one while the files after it exist. So a failed job or
a lost folder would leave old results standing under new settings.

A job removes its outputs' records when it starts, and writes them when it has finished.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from crowlib.artifacts.files import DamagedArtifact, is_sealed, read_origin
from crowlib.core.atomic import replacing
from crowlib.core.errors import CrowError

RESULTS = Path("results")
RECORDS = RESULTS / "records"
FINAL_TABLES = ("tables.csv", "pairs.csv")
UP_TO_EXTRACTION = ("manifest", "extract", "extract_view", "cache_tokens")

# A job's rule, settings and inputs.
Origin = Mapping[str, Any]


def record_of(output: str) -> Path:
    return RECORDS / f"{Path(output).relative_to(RESULTS)}.json"


def write_record(output: str, origin: Origin) -> None:
    record = {"size": _size(output), **_expected(origin)}
    if Path(output).suffix == ".csv":  # An HDF5 file carries its own checksum.
        record["checksum"] = _checksum(output)
    with replacing(record_of(output)) as temporary:
        temporary.write_text(json.dumps(record, sort_keys=True))


def is_current(output: str, origin: Origin, *, temporary: bool = False) -> bool:
    """Tell whether a file is whole, and was made by these settings from these inputs.

    A ``temporary`` file may be gone. Its record still speaks for the files after it.
    """
    gone = not Path(output).exists()
    try:
        record = json.loads(record_of(output).read_bytes())
        size = record.pop("size")
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return temporary and gone
    whole = temporary if gone else size == _size(output)
    checksum = record.pop("checksum", None)
    # No job may ever read the final tables. Other files are checked when one does.
    if whole and checksum and Path(output).name in FINAL_TABLES:
        whole = checksum == _checksum(output)
    return whole and record == _expected(origin)


def require_intact_scores(origin: Origin) -> None:
    """Check a job's CSV inputs, which all hold scores, against their records."""
    for path in (p for p in _input_files(origin) if p.endswith(".csv")):
        try:
            expected = json.loads(record_of(path).read_bytes())["checksum"]
        except (OSError, ValueError, KeyError):  # The user's own, or from before these.
            continue
        if expected != _checksum(path):
            raise DamagedArtifact(
                Path(path),
                "holds no scores that can be trusted: it is damaged or edited",
            )


def is_reusable(output: str, origin: Origin) -> bool:
    """Tell whether a file without a record was made with these settings.

    The files up to extraction say enough about their making. Those of version 0.1 cannot
    be verified, and are made again from the store.
    """
    if any(_digest(path) for path in _input_files(origin)):
        return False  # An input has been made since.
    rule, settings = origin["rule"], origin["settings"]
    if rule in ("render_emoji", "fetch_weights"):
        return _size(output) != 0
    if rule == "download":
        return Path(output).read_bytes() == str(settings["serial"]).encode()
    if rule not in UP_TO_EXTRACTION:
        return False
    try:
        made = read_origin(Path(output))["settings"]
    except (KeyError, CrowError):
        return False
    return is_sealed(Path(output)) and _without_none(made) == _without_none(settings)


def _expected(origin: Origin) -> dict[str, Any]:
    """Add to an origin a digest of each input's record, which covers all before it."""
    return {**origin, "after": {path: _digest(path) for path in _input_files(origin)}}


def _input_files(origin: Origin) -> Iterator[str]:
    for files in origin["inputs"].values():
        yield from [files] if isinstance(files, str) else files


def _digest(path: str) -> str | None:
    try:
        return hashlib.sha256(record_of(path).read_bytes()).hexdigest()[:16]
    except (OSError, ValueError):  # The user's own files have no record.
        return None


def _checksum(path: str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _size(output: str) -> int | None:
    path = Path(output)
    return None if path.is_dir() else path.stat().st_size


def _without_none(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
