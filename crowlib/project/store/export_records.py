"""A project's record of what it has exported to each place, and of each image's side.

No step changes these, since an undo cannot take back what a model was trained on.
"""

import json
import os
import sqlite3
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crowlib.project.store.locations import describe_folder, places

SIDES = ("train", "val", "test")


@dataclass(frozen=True)
class Record:
    """Paths are relative to the export's folder.

    Attributes
    ----------
    files : what each path may hold if crow wrote it: a digest, a link's target, or the
        picture of a file. An export that was interrupted leaves the old and the new.
    origins : for each image's path, its digest in the project and the file that it is from
    pictures : the digest of each picture that was written anew, by that of its file
    folders : those that crow made even if they were empty
    options : the format and the other choices of the last export
    """

    files: dict[str, list[str]] = field(default_factory=dict)
    origins: dict[str, list[str]] = field(default_factory=dict)
    pictures: dict[str, str] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Draw:
    """What a project knows of one split. Images go by their digests.

    Attributes
    ----------
    sides : each image's side. One that is in train in any split is there in all.
    copies : pairs of a picture and a cropped or mirrored copy. An image whose copies have
        been looked for is also paired with itself.
    new : whether this ends all earlier draws
    trained : the checksum of each training image's features, to find its near copies even
        after it has left the project
    """

    shares: Sequence[float] = ()
    sides: Mapping[str, str] = field(default_factory=dict)
    copies: Collection[tuple[str, str]] = ()
    new: bool = False
    trained: Mapping[str, str] = field(default_factory=dict)


def read_records(sql: sqlite3.Connection, project: Path) -> dict[Path, Record]:
    """Return the records by their places, the last to be written last.

    An export may have stayed where it was, or have been moved or copied with the project.
    """
    query = "SELECT absolute, relative, record FROM exports ORDER BY rowid"
    records: dict[Path, Record] = {}
    try:
        for *described, text in sql.execute(query):
            record = Record(**json.loads(text))
            found = places(project, [*map(os.fsdecode, described)])
            for place in [p for p in found if p.exists()] or found[:1]:
                records.pop(place, None)
                records[place] = record
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError("the record of an export is unreadable") from error
    return records


def write_record(
    sql: sqlite3.Connection, project: Path, out: Path, record: Record
) -> None:
    row = *map(os.fsencode, describe_folder(out, project)), json.dumps(vars(record))
    sql.execute("INSERT OR REPLACE INTO exports VALUES (?, ?, ?)", row)


def read_draw(sql: sqlite3.Connection, shares: Sequence[float]) -> Draw:
    query = """SELECT digest, side FROM sides WHERE split = ? OR side = 'train'
        ORDER BY side = 'train'"""
    sides = dict(sql.execute(query, [split_text(shares)]))
    if not set(sides.values()) <= set(SIDES):
        raise sqlite3.DatabaseError("the side of an image is unreadable")
    copies = sql.execute("SELECT * FROM copies").fetchall()
    return Draw(
        shares, sides, copies, trained=dict(sql.execute("SELECT * FROM trained"))
    )


def write_draw(sql: sqlite3.Connection, draw: Draw) -> None:
    if draw.new:
        sql.execute("DELETE FROM sides")
        sql.execute("DELETE FROM trained")
    sql.executemany(
        "INSERT OR REPLACE INTO trained VALUES (?, ?)", draw.trained.items()
    )
    split = split_text(draw.shares)
    sql.executemany(
        """INSERT INTO sides VALUES (?, ?, ?)
        ON CONFLICT (digest, split) DO UPDATE SET side = excluded.side
        WHERE side != 'train'""",
        ((digest, split, side) for digest, side in draw.sides.items()),
    )
    sql.executemany("INSERT OR IGNORE INTO copies VALUES (?, ?)", draw.copies)


def split_text(shares: Sequence[float]) -> str:
    """Write shares as a user does: ``80/10/10``."""
    return "/".join(f"{100 * share:g}" for share in shares)
