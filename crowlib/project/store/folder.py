"""The output folder of ``crow discover``: one writer at a time, and nothing lost."""

import json
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from crowlib.artifacts.files import DamagedArtifact
from crowlib.artifacts.model import Model, Target, read_discovery
from crowlib.core.atomic import copy_file, require_writable, write_file
from crowlib.core.errors import CrowError
from crowlib.core.locks import Timeout, holding
from crowlib.core.privacy import (
    Readers,
    readers_by_mode,
    readers_of,
    restrict,
    visible_to,
)
from crowlib.project.store.state import State

PREDICTIONS = "predictions.csv"
SKIPPED = "skipped.csv"
REPORT = "report.html"
MODEL = "model.h5"
DATABASE = "project.db"
FOLDERS = ".crow-folders"
LOCK = ".crow-lock"
EARLIER = "earlier-"
UNFINISHED = ".crow-unfinished"
RESULTS = (PREDICTIONS, SKIPPED, REPORT, MODEL)


def open_model(folder: Path) -> tuple[Model, Target]:
    """Load a finished run's model, and the list of the images that it labelled."""
    if not (folder / MODEL).is_file():
        raise CrowError(
            f"there is no {MODEL} in {folder}; give the folder that crow discover "
            "wrote to with --out"
        )
    try:
        return read_discovery(folder / MODEL)
    except DamagedArtifact as error:
        raise CrowError(f"{error}. Run crow discover again to rebuild it.") from error


@contextmanager
def staging(out: Path, *, wait: bool = False) -> Iterator[Path]:
    """Lock the folder, and yield a hidden one inside it for the new results."""
    if out.exists() and not out.is_dir():
        raise CrowError(f"{out} is a file, but --out must name a folder")
    for name in (*RESULTS, DATABASE):
        if (out / name).is_dir():
            raise CrowError(f"{out / name} is a folder; choose another --out")
    require_writable(out, "Choose another --out.")
    with ExitStack() as stack:
        if _lock(out, stack, wait):
            for leftover in out.glob(f"{UNFINISHED}*"):  # From a run that was killed.
                shutil.rmtree(leftover, ignore_errors=True)
        stage = Path(tempfile.mkdtemp(prefix=UNFINISHED, dir=out))
        stack.callback(shutil.rmtree, stage, ignore_errors=True)
        try:
            yield stage
        except OSError as error:
            if error.filename and (file := Path(str(error.filename))).parent == stage:
                error.filename = str(out / file.name)  # The name that the user knows.
            raise


def _lock(out: Path, stack: ExitStack, wait: bool) -> bool:
    try:
        return stack.enter_context(holding(out / LOCK, wait=wait))
    except Timeout:
        raise CrowError(
            f"another crow discover is writing to {out}, or crow export is reading it; "
            "wait for it to finish, or choose another --out"
        ) from None
    except OSError as error:
        raise CrowError(f"cannot write to {out}: {error.strerror}") from error


def put_in_place(stage: Path, out: Path) -> None:
    """Move the staged files over the old ones, and loosen the mode of none."""
    for file in stage.iterdir():
        if (old := out / file.name).exists():
            restrict(file, readers_by_mode(old))
            file.chmod(file.stat().st_mode & (old.stat().st_mode | 0o600))
        file.replace(old)


def keep_copies(project: Path, names: Iterable[str]) -> Path:
    """Copy files that are about to be overwritten to a new subfolder, and return it."""
    folders = (project / f"{EARLIER}{number}" for number in count(1))
    kept = next(folder for folder in folders if not folder.exists())
    kept.mkdir()
    with visible_to(readers_by_mode(project / DATABASE)):
        for name in names:
            if (project / name).exists():
                copy_file(project / name, kept / name)
    return kept


def protect(project: Path, originals: Iterable[Path]) -> Readers:
    """Shut out of a project all who cannot read its originals, and return who is left."""
    readers = readers_of(originals) & readers_by_mode(project / DATABASE)
    ours = [project / name for name in (*RESULTS, DATABASE, FOLDERS, LOCK)]
    ours += project.glob("project.format-*.db")
    for kept in project.glob(f"{EARLIER}[0-9]*/"):
        ours += [kept, *(kept / name for name in (*RESULTS, FOLDERS))]
    if all(
        path in ours or path.name.startswith(UNFINISHED) for path in project.iterdir()
    ):
        ours.append(project)
    for path in ours:
        restrict(path, readers)
    return readers


def write_folders(project: Path, state: State) -> None:
    """Note where the images and SOURCE are, for a repair without the database.

    ``model.h5`` is made for sharing, and so cannot hold their paths.
    """
    images = list(zip(state.folders.absolute, state.folders.relative, strict=True))
    noted = {"images": images, "source": state.found.source}
    with visible_to(readers_by_mode(project / DATABASE)):
        write_file(project / FOLDERS, json.dumps(noted).encode())


def read_folders(project: Path) -> tuple[list[list[str]], list[str]]:
    """Return what `write_folders` noted of the images and of SOURCE, or nothing."""
    try:
        noted = json.loads((project / FOLDERS).read_bytes())
        return [[str(a), str(b)] for a, b in noted["images"]], [
            *map(str, noted["source"])
        ]
    except (KeyError, OSError, TypeError, ValueError):
        return [], []


def has_model(out: Path) -> bool:
    try:
        read_discovery(out / MODEL)
    except CrowError:
        return False
    return True


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ignore Ctrl-C for the moment in which the folder holds parts of two runs."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
