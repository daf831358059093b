"""The field's list files: an image path and a class index on each line."""

import posixpath
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from crowlib.core.errors import CrowError, listing
from crowlib.data.files import ImageFiles, stamp_files
from crowlib.data.spelling import Speller
from crowlib.data.textfiles import read_lines

Entries = list[tuple[str, int]]


def read_list_file(
    path: Path, order: Sequence[str] | None, others: Sequence[Path]
) -> tuple[ImageFiles, list[str]]:
    """Return the listed images and their class names.

    Classes are named after their folders, if each index has a folder of its own. Failing
    that the names come from ``order``, then from the folders in the data set's ``others``
    lists, and last from the indices themselves.
    """
    entries = _parse(path)
    indices = [index for _, index in entries]
    names = _folder_names(entries)
    if not names and order:
        if max(indices) >= len(order):
            raise CrowError(
                f"{path} uses class index {max(indices)}, but class_order has only "
                f"{len(order)} names, counted from 0"
            )
        names = dict(enumerate(order))
    if not names:
        for other in filter(Path.is_file, others):
            names |= _folder_names(_parse(other))
    labels = [names.get(index, str(index)) for index in indices]
    return _locate(path, [listed for listed, _ in entries]), labels


def _parse(path: Path) -> Entries:
    entries = []
    for number, line in read_lines(path):
        if not (entry := re.fullmatch(r"(.*\S)\s+([0-9]{1,18})", line)):
            raise CrowError(
                f"{path}, line {number}: expected an image path, a space and a class "
                f"index, but found {line!r}"
            )
        listed = posixpath.normpath(entry[1].strip('"').replace("\\", "/"))
        entries.append((listed, int(entry[2])))
    if not entries:
        raise CrowError(f"{path} lists no images")
    return entries


def _folder_names(entries: Entries) -> dict[int, str]:
    """Return each index's folder, or nothing if indices and folders do not pair off."""
    folders = {(i, posixpath.basename(posixpath.dirname(path))) for path, i in entries}
    pairs = {(i, unicodedata.normalize("NFC", folder)) for i, folder in folders}
    names = dict(pairs)
    distinct = len(pairs) == len(names) == len(set(names.values()) - {""})
    return names if distinct else {}


def _locate(path: Path, paths: list[str]) -> ImageFiles:
    """Paths start at the list's folder, or at the domain's folder beside the list."""
    folder, prefix = path.with_suffix(""), unicodedata.normalize("NFC", f"{path.stem}/")
    speller = Speller()
    tops = {listed.partition("/")[0] + "/" for listed in paths}
    if {unicodedata.normalize("NFC", top) for top in tops} == {prefix}:
        paths = [listed.partition("/")[2] for listed in paths]
    elif not any(speller.find(folder, listed) for listed in paths[:20]):
        folder = path.parent
    files = stamp_files(folder, paths)
    if "missing" in files.stamps:
        paths = [speller.find(folder, listed) or listed for listed in paths]
        files = stamp_files(folder, paths)
    if absent := [
        p for p, s in zip(paths, files.stamps, strict=True) if s == "missing"
    ]:
        raise CrowError(
            f"{path} lists images that are not in {folder}: {listing(absent, 3)}"
        )
    return files
