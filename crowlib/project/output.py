"""The output folder of ``crow discover``: one writer at a time, and nothing lost."""

import hashlib
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from crowlib.artifacts.files import DamagedArtifact
from crowlib.artifacts.model import Model, Target, read_discovery
from crowlib.core.atomic import require_writable
from crowlib.core.errors import CrowError
from crowlib.core.locks import Timeout, holding

PREDICTIONS = "predictions.csv"
SKIPPED = "skipped.csv"
REPORT = "report.html"
MODEL = "model.h5"
DATABASE = "project.db"
LOCK = ".crow-lock"
EARLIER = "earlier-"
UNFINISHED = ".crow-unfinished"
RESULTS = (PREDICTIONS, SKIPPED, REPORT, MODEL)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
def staging(out: Path) -> Iterator[Path]:
    """Lock the folder, and yield a hidden one inside it for the new results."""
    if out.exists() and not out.is_dir():
        raise CrowError(f"{out} is a file, but --out must name a folder")
    for name in (*RESULTS, DATABASE):
        if (out / name).is_dir():
            raise CrowError(f"{out / name} is a folder; choose another --out")
    require_writable(out, "Choose another --out.")
    with ExitStack() as stack:
        if _lock(out, stack):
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


def _lock(out: Path, stack: ExitStack) -> bool:
    try:
        return stack.enter_context(holding(out / LOCK, wait=False))
    except Timeout:
        raise CrowError(
            f"another crow discover is writing to {out}, or crow export is reading it; "
            "wait for it to finish, or choose another --out"
        ) from None
    except OSError as error:
        raise CrowError(f"cannot write to {out}: {error.strerror}") from error


def earlier_folder(out: Path) -> Path:
    """Make a new subfolder for files that would otherwise be overwritten."""
    folders = (out / f"{EARLIER}{number}" for number in count(1))
    kept = next(folder for folder in folders if not folder.exists())
    kept.mkdir()
    return kept


def keep_earlier(out: Path) -> Path | None:
    """Copy whichever results there are to a new subfolder, and return that."""
    if not (earlier := [out / name for name in RESULTS if (out / name).exists()]):
        return None
    kept = earlier_folder(out)
    for file in earlier:
        shutil.copy2(file, kept)
    return kept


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


@contextmanager
def writable_copy(folder: Path) -> Iterator[Path]:
    """Copy a read-only folder's own files to a temporary one."""
    with tempfile.TemporaryDirectory() as copy:
        for file in filter(Path.is_file, folder.iterdir()):
            shutil.copyfile(file, Path(copy, file.name))
        yield Path(copy)
