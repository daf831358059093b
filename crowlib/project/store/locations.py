"""Where a project's images are on the disk, which may have changed."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from crowlib.core.arrays import Ints
from crowlib.data.files import example_places, is_file
from crowlib.project.store import folder
from crowlib.project.store.state import State, Tables

ALL = slice(None)


def describe_folder(root: Path, project: Path) -> list[str]:
    """Name a folder of images absolutely, and as seen from the project."""
    start = project.resolve()
    relative = os.path.relpath(root, start) if root.drive == start.drive else root
    return [str(root), Path(relative).as_posix()]  # So that any system can follow it.


def places(project: Path, described: Sequence[str]) -> list[Path]:
    """List where a described folder may be. It may have moved with the project."""
    absolute, relative = described
    starts = [project, project.parent][: 1 + project.name.startswith(folder.EARLIER)]
    found = [Path(absolute)] * bool(absolute) + [start / relative for start in starts]
    return [Path(os.path.realpath(place)) for place in found]


def find_folder(
    project: Path, described: Sequence[str], files: Iterable[str]
) -> Path | None:
    """Find the place that holds the most of the files, if any does."""
    files = list(files)
    candidates = dict.fromkeys(places(project, described) if files else ())
    found = [p for p in candidates if any(is_file(p / file) for file in files)]
    if len(found) > 1:  # A new folder may have taken the name of one that has moved.
        found.sort(key=lambda place: -sum(is_file(place / file) for file in files))
    return found[0] if found else None


def described_folders(state: Tables) -> list[tuple[str, str]]:
    return list(zip(state.folders.absolute, state.folders.relative, strict=True))


def find_folders(
    state: Tables, project: Path, rows: Ints | slice = ALL
) -> dict[int, Path | None]:
    """Find each folder that has any of these images; None for one that is lost."""
    images, described = state.images, described_folders(state)
    return {
        n: find_folder(project, described[n], images.file[images.folder == n])
        for n in np.unique(images.folder[rows]).tolist()
    }


def locate(
    state: Tables, project: Path, moved_to: Path | None = None, rows: Ints | slice = ALL
) -> list[Path]:
    """Return each image's file, which need not exist.

    ``moved_to`` is the user's word for the first batch's folder, and for any that is lost.
    """
    roots, described = dict[int, Path](), described_folders(state)
    for number, found in find_folders(state, project, rows).items():
        if moved_to and (not found or number == state.images.folder[0]):
            found = moved_to.resolve()
        roots[number] = found or places(project, described[number])[0]
    images = state.images.take(rows)
    pairs = zip(images.folder.tolist(), images.file, strict=True)
    files = [roots[number] / file for number, file in pairs]
    for row in np.flatnonzero(images.earlier_file != "").tolist():
        if not is_file(files[row]) and is_file(
            earlier := Path(images.earlier_file[row])
        ):
            files[row] = earlier
    return files


def locate_examples(state: State, project: Path) -> set[Path]:
    """Find SOURCE's class folders, or else those of its images that the project names."""
    found, numbers = state.found, range(len(state.classes))
    root = find_folder(project, found.example_folder, found.example_files)
    names = {name.rpartition("/")[2] for n in numbers for name in state.source_names(n)}
    return example_places(root, found.example_files, names) if root else set()
