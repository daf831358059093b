"""Fetch a benchmark's archive and unpack it, leaving the user's own files untouched.

pooch cannot resume, overwrites a user's archive, and lets a tar member leave the folder.
"""

import hashlib
import logging
import os
import shutil
import tarfile
import zipfile
import zlib
from http import HTTPStatus
from pathlib import Path

from crowlib.core.errors import CrowError
from crowlib.core.locks import holding
from crowlib.data.benchmarks import Archive, RemoteFile

MIRROR_VARIABLE = "CROW_MIRROR"
# Under the root: unfinished downloads, and archives while they are unpacked.
SCRATCH = ".downloads"
ATTEMPTS = 5

log = logging.getLogger(__name__)


def image_root(root: Path, archive: Archive) -> Path:
    """``root``, or the archive's top folder if it was unpacked there by hand."""
    return root / archive.top if (root / archive.top).is_dir() else root


def has_domain(root: Path, domain: str) -> bool:
    folder = root / domain
    listed = (root / f"{domain}.txt").is_file()
    return listed or (folder.is_dir() and any(folder.iterdir()))


def needs_hand(file: RemoteFile, root: Path) -> bool:
    return not (
        file.url or os.environ.get(MIRROR_VARIABLE) or (root / file.name).exists()
    )


def ask_for(path: Path) -> str:
    return (
        f"{path.name} has to be downloaded by hand from its authors' page: put it in "
        f"{path.parent.absolute()}"
    )


def provide(archive: Archive, root: Path, domain: str) -> None:
    """Make sure that ``root`` holds a domain, from an archive there or by download."""
    images = image_root(root, archive)
    if has_domain(images, domain):
        return
    scratch = root / SCRATCH / archive.file.name
    scratch.parent.mkdir(parents=True, exist_ok=True)
    with holding(Path(f"{scratch}.lock")):
        if has_domain(images, domain):  # Another domain's job has unpacked it.
            return
        scratch.mkdir(exist_ok=True)
        lists = [_obtain(file, root, scratch) for file in archive.lists]
        unpacked = _unpack(_obtain(archive.file, root, scratch), scratch, archive)
        for name in archive.domains:
            if not has_domain(images, name):
                (unpacked / name).rename(images / name)
        if lists:
            lines = (line for path in lists for line in path.read_bytes().splitlines())
            (scratch / "list").write_bytes(b"\n".join(lines) + b"\n")
            (scratch / "list").rename(images / f"{domain}.txt")
        shutil.rmtree(scratch)


def _obtain(file: RemoteFile, root: Path, scratch: Path) -> Path:
    """Take the user's copy of a file or download it, and verify its checksum."""
    if needs_hand(file, root):
        raise CrowError(ask_for(root / file.name))
    path = root / file.name
    if not (own := path.exists()):
        mirror = os.environ.get(MIRROR_VARIABLE, "").rstrip("/")
        url = f"{mirror}/{file.name}" if mirror else str(file.url)
        path = scratch / file.name
        _download(url, path, root)
    if file.md5 and (found := _md5(path)) != file.md5:
        if not own:
            path.unlink()
        raise CrowError(
            f"{path if own else url} has the MD5 sum {found}, not {file.md5}, so it is "
            f"damaged or another edition. To use it anyway, unpack it in {root} yourself"
        )
    return path


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "md5").hexdigest()


def _download(url: str, path: Path, root: Path) -> None:
    """Complete ``path``, going on from where an earlier attempt or run stopped."""
    import requests

    path.touch()
    failures = furthest = 0
    while True:
        log.info("downloading %s from byte %d", url, path.stat().st_size)
        try:
            return append_rest(url, path)
        except requests.RequestException as error:
            reached = path.stat().st_size
            failures = 0 if reached > furthest else failures + 1
            furthest = max(furthest, reached)
            if failures == ATTEMPTS or isinstance(error, requests.HTTPError):
                raise CrowError(
                    f"cannot download {url}: {error}. Run again to resume, set "
                    f"{MIRROR_VARIABLE} to another address, or put {path.name} in "
                    f"{root.absolute()}"
                ) from error


def append_rest(url: str, path: Path) -> None:
    """Add to a file what it lacks of a download."""
    import requests

    headers = {"Range": f"bytes={path.stat().st_size}-", "Accept-Encoding": "identity"}
    with requests.get(url, headers=headers, stream=True, timeout=30) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # Nothing lies past the end: the file was whole already.
        response.raise_for_status()
        resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
        with path.open("ab" if resumed else "wb") as file:
            file.writelines(response.iter_content(2**16))


def _unpack(path: Path, scratch: Path, archive: Archive) -> Path:
    """Unpack into ``scratch``, refusing members that would land outside it."""
    folder = scratch / "unpacked"
    shutil.rmtree(folder, ignore_errors=True)
    log.info("unpacking %s", path)
    try:
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as zipped:
                zipped.extractall(folder)
        else:
            with tarfile.open(path) as tar:
                tar.extractall(folder, filter="data")
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        fault = f"cannot be unpacked: {error}"
    else:
        folder /= archive.top
        absent = [name for name in archive.domains if not (folder / name).is_dir()]
        if not absent:
            return folder
        fault = f"has no folder {Path(archive.top, absent[0])}"
    shutil.rmtree(scratch)  # With our own download, so that the next run starts afresh.
    raise CrowError(f"{path} {fault}")
