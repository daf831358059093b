"""A project's record of what it has exported to each place."""

import json
import os
import sqlite3
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Record:
    """Paths are relative to the export's folder.

    Attributes
    ----------
    files : what each path may hold if crow wrote it: a digest, or a link's target. An
        export that was interrupted leaves two, the old and the new.
    origins : for each image's path, its digest in the project and the file that it is from
    shares, sides : the split, and the side that each image was given, by its digest
    folders : those that crow made even if they were empty
    options : the format and the other choices of the last export
    """

    files: dict[str, list[str]] = field(default_factory=dict)
    origins: dict[str, list[str]] = field(default_factory=dict)
    shares: list[float] = field(default_factory=list)
    sides: dict[str, str] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)


def read_records(sql: sqlite3.Connection) -> dict[Path, Record]:
    """Return the records by their places, the last to be written last."""
    rows = sql.execute("SELECT folder, record FROM exports ORDER BY rowid")
    try:
        return {
            Path(os.fsdecode(out)): Record(**json.loads(text)) for out, text in rows
        }
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError("the record of an export is unreadable") from error


def write_record(sql: sqlite3.Connection, out: Path, record: Record) -> None:
    row = os.fsencode(out), json.dumps(vars(record))
    sql.execute("INSERT OR REPLACE INTO exports VALUES (?, ?)", row)
