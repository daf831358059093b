"""Keep the copies that an export put among a target's images from being read back in.

A project knows its own exports by their records. For other projects, an export that lies
in a target also has a hidden list of its files.
"""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from crowlib.core.atomic import write_file
from crowlib.data.files import ImageFiles
from crowlib.data.textfiles import read_text
from crowlib.project.store.export_records import Record

MARK = ".crow-export"

Exports = Mapping[Path, Record]


def mark_export(out: Path, record: Record) -> None:
    write_file(out / MARK, json.dumps(sorted(record.files)).encode())


def without_exports(files: ImageFiles, exports: Exports) -> ImageFiles:
    """Drop the copies of exports below the root. One that is the root was asked for."""
    parents = {path.rpartition("/")[0] for path in files.paths}
    folders = {above for p in parents for above in PurePosixPath(p, "-").parents[:-1]}
    copies = {
        f"{folder}/{name}"
        for folder in folders
        for name in _exported(Path(os.path.realpath(files.root / folder)), exports)
    }
    return files.take(row for row, path in enumerate(files.paths) if path not in copies)


def _exported(folder: Path, exports: Exports) -> Iterable[str]:
    if folder in exports:
        return exports[folder].files
    try:
        return [*map(str, json.loads(read_text(folder / MARK, long_lines=True)))]
    except (RecursionError, TypeError, ValueError):  # There is no such list.
        return ()
