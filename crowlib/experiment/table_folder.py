"""Put a run's tables in ``tables/``, where a person may also keep files of their own."""

import html
import logging
import re
from pathlib import Path

from crowlib.core.own_files import OwnFiles
from crowlib.evaluation.formats import file_stem

log = logging.getLogger(__name__)


def copy_tables(made: Path, folder: Path) -> list[Path]:
    """Replace crow's earlier tables by those in ``made``, and return the copies."""
    _clear_earlier_version(folder)
    own, texts = OwnFiles(folder), {}
    for file in sorted(made.glob("[!.]*")):
        copy = folder / file.name
        if not copy.exists() or own.owns(copy) or not copy.stat().st_size:
            texts[copy] = file.read_bytes()
        else:
            log.warning(
                "crow: warning: %s is yours or was edited, so it stays as it is. The "
                "current table is %s",
                copy,
                file,
            )
    for file in folder.glob("*"):
        if file not in texts and own.owns(file) and _is_table(file, folder):
            file.unlink()
    own.write(texts)
    return [*texts]


def _is_table(file: Path, folder: Path) -> bool:
    """Go by the name too, since a person's copy of a table has the same checksum."""
    page = folder / "all.html"
    titles = (
        re.findall("<h2>(.*?)</h2>", page.read_text("utf-8")) if page.exists() else []
    )
    stems = {file_stem(html.unescape(title)) for title in titles}
    return file.suffix in (".csv", ".md", ".tex") and file.stem.rstrip("+") in stems


def _clear_earlier_version(folder: Path) -> None:
    """Earlier versions kept no checksums, but Snakemake marked when they had finished."""
    if not (mark := folder / ".snakemake_timestamp").exists():
        return
    tables = [file for file in folder.iterdir() if _is_table(file, folder)]
    for file in [*tables, *folder.glob("all.html")]:
        if file.stat().st_mtime <= mark.stat().st_mtime + 0.5:
            file.unlink()
    mark.unlink()
