"""A project's record of what it has exported to one place."""

from dataclasses import dataclass, field
from pathlib import Path

from crowlib.artifacts.journal import opening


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
    """

    files: dict[str, list[str]] = field(default_factory=dict)
    origins: dict[str, list[str]] = field(default_factory=dict)
    shares: list[float] = field(default_factory=list)
    sides: dict[str, str] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)


def read_record(database: Path, out: Path) -> Record:
    with opening(database) as journal:
        return Record(**journal.read_export(out.resolve()))


def write_record(database: Path, out: Path, record: Record) -> None:
    with opening(database, write=True) as journal:
        journal.write_export(out.resolve(), vars(record))
        journal.commit()
