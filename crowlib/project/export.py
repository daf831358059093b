"""Copy a run's images into class folders. No existing file is changed or moved."""

import filecmp
import os
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath

from tqdm import tqdm

from crowlib.artifacts.model import Target
from crowlib.core.atomic import require_writable
from crowlib.core.errors import CrowError, listing
from crowlib.data.files import is_hidden
from crowlib.project import output
from crowlib.project.corrections import Corrected, read_corrected

MAX_NAME_BYTES = 200
FORBIDDEN = re.compile(
    r'[\x00-\x1f/\\<>:"|?*]|[. ]$' if os.name == "nt" else r"[\x00-\x1f/\\]"
)


@dataclass(frozen=True)
class Exported:
    """What happened.

    Attributes
    ----------
    folders : each label's folder name
    n_present : images that an earlier export had already copied
    n_unlabelled : images whose row was deleted or whose label was cleared
    missing : images that are no longer in the target folder
    """

    corrected: Corrected
    folders: dict[str, str]
    n_copied: int
    n_present: int
    n_unlabelled: int
    missing: list[str]


def export(
    folder: Path, out: Path, *, names: Path | None = None, target: Path | None = None
) -> Exported:
    model, images = output.open_model(folder)
    corrected = read_corrected(
        model.classes, images, folder / output.PREDICTIONS, names
    )
    if not corrected.labels:
        raise CrowError(f"{folder / output.PREDICTIONS} has no row with a label")
    root = _find_target(images, folder, target)
    if out.exists() and not out.is_dir():
        raise CrowError(f"{out} is a file, but OUT must be a folder")
    if out.resolve() == root:
        raise CrowError(f"{out} is the target folder itself; choose a new folder")
    labels = {p: label for p, label in corrected.labels.items() if (root / p).is_file()}
    folders = folder_names(labels.values())
    file_names = _file_names(images.paths)
    plan = {root / p: out / folders[labels[p]] / file_names[p] for p in labels}
    require_writable(out, "Choose another OUT.")
    _check_folders(out, folders.values())
    _refuse_second_labels(out, plan)
    copies = tqdm(plan.items(), desc="copying", unit="image", delay=2)
    n_copied = sum(_copy(image, wanted) for image, wanted in copies)
    return Exported(
        corrected,
        folders,
        n_copied,
        n_present=len(plan) - n_copied,
        n_unlabelled=len(images.paths) - len(corrected.labels),
        missing=[path for path in corrected.labels if path not in labels],
    )


def folder_names(labels: Iterable[str]) -> dict[str, str]:
    """A distinct, visible folder name for each label: itself, where that is possible."""
    safe = {label: _safe_name(label) for label in sorted(set(labels))}
    names = {label: label for label, name in safe.items() if name == label}
    taken = set(names)
    for label, name in safe.items():
        if label not in names:
            names[label] = next(n for n in _numbered(name) if n not in taken)
            taken.add(names[label])
    return names


def _safe_name(label: str) -> str:
    name = FORBIDDEN.sub("_", label)
    if is_hidden(name):
        name = f"_{name}"
    while len(os.fsencode(name)) > MAX_NAME_BYTES:
        name = name[: min(len(name) - 1, MAX_NAME_BYTES)]
    return name


def _numbered(stem: str, suffix: str = "") -> Iterator[str]:
    yield stem + suffix
    yield from (f"{stem} ({number}){suffix}" for number in count(2))


def _file_names(paths: list[str]) -> dict[str, str]:
    """Each image's own name or, where two share it, its whole path as a name."""
    uses = Counter(PurePosixPath(path).name.casefold() for path in paths)
    names, taken = {}, set()
    for path in paths:
        file = PurePosixPath(path)
        name = file.name
        if uses[name.casefold()] > 1 or name.casefold() in taken:
            options = _numbered(_safe_name(str(file.with_suffix(""))), file.suffix)
            name = next(n for n in options if n.casefold() not in taken)
        names[path] = name
        taken.add(name.casefold())
    return names


def _find_target(saved: Target, folder: Path, given: Path | None) -> Path:
    """The images' folder, which may have moved together with the run's folder."""
    places = [given] if given else [Path(saved.root), folder / saved.relative_root]
    if not given and folder.name.startswith(output.EARLIER):
        places.append(folder.parent / saved.relative_root)
    for place in places:
        if any((place / path).is_file() for path in saved.paths):
            return place.resolve()
    raise CrowError(
        f"the images are not in {places[0]}, for example {saved.paths[0]}; give the "
        "folder that holds them now with --target"
    )


def _check_folders(out: Path, names: Iterable[str]) -> None:
    """Each class folder must be its own, and really inside OUT."""
    spelling: dict[str, str] = {}
    for name in names:
        folder = out / name
        if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
            raise CrowError(
                f"{folder} is a link or a file, so it cannot be a class folder; choose "
                "another OUT"
            )
        twin = spelling.setdefault(name.casefold(), name)
        if twin != name:
            (out / twin).mkdir(parents=True, exist_ok=True)
            if folder.exists() and folder.samefile(out / twin):
                raise CrowError(
                    f"this disk cannot tell the folders {twin!r} and {name!r} apart; "
                    "rename one of the classes with --names"
                )


def _refuse_second_labels(out: Path, plan: dict[Path, Path]) -> None:
    """An earlier export may have put an image under the label that it had then."""
    existing = defaultdict(list)
    for file in out.glob("*/*"):
        if file.is_file() and not is_hidden(file.parent.name):
            existing[_unnumbered(file), file.stat().st_size].append(file)
    stale = [
        file
        for image, wanted in plan.items()
        for file in existing.get((_unnumbered(wanted), image.stat().st_size), [])
        if file.parent != wanted.parent
        and file.resolve() not in plan
        and filecmp.cmp(image, file, shallow=False)
    ]
    wanted_files = set(plan.values())
    if stale := [file for file in stale if file not in wanted_files]:
        raise CrowError(
            f"{out} already holds some of these images under another label: "
            f"{listing(stale, 3)}. Export to a new folder, or remove those copies."
        )


def _unnumbered(file: Path) -> str:
    return re.sub(r"( \(\d+\))+$", "", file.stem) + file.suffix


def _copy(image: Path, wanted: Path) -> bool:
    """Copy under the first free name; False if a copy is there already."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    for name in _numbered(wanted.stem, wanted.suffix):
        path = wanted.with_name(name)
        try:
            copy = path.open("xb")
        except FileExistsError:
            if path.is_file() and filecmp.cmp(image, path, shallow=False):
                return False
            continue
        try:
            with copy, image.open("rb") as original:
                shutil.copyfileobj(original, copy)
                times = os.fstat(original.fileno())
            os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
        except (
            BaseException
        ) as error:  # A full disk or Ctrl-C must not leave half of it.
            path.unlink()
            if isinstance(error, OSError) and error.errno and not error.filename:
                error.filename = str(path)
            raise
        break
    return True
