"""Where a project's images are on the disk, which may have changed."""

import os
from collections.abc import Sequence
from pathlib import Path

from crowlib.data.files import example_places
from crowlib.project import output
from crowlib.project.state import State


def describe_folder(root: Path, project: Path) -> list[str]:
    """Name a folder of images absolutely, and as seen from the project."""
    start = project.resolve()
    return [
        str(root),
        os.path.relpath(root, start) if root.drive == start.drive else str(root),
    ]


def find_folder(
    project: Path, described: Sequence[str], files: Sequence[str]
) -> Path | None:
    """Find the folder that holds any of the files. It may have moved with the project."""
    absolute, relative = described
    places = [Path(absolute), project / relative]
    if project.name.startswith(output.EARLIER):
        places.append(project.parent / relative)
    return next((place.resolve() for place in places if holds_any(place, files)), None)


def locate_source(state: State, project: Path) -> set[Path]:
    """Find SOURCE's class folders, or else those of its images that the project names."""
    start = state.start
    files = start.example_files
    root = find_folder(project, start.source_folder, files) if files else None
    return example_places(root, files, start.model.classes) if root else set()


def holds_any(folder: Path, files: Sequence[str]) -> bool:
    return any(is_file(folder / file) for file in files)


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (pathlib raises for a name that is too long.)


def locate(state: State, project: Path, moved_to: Path | None = None) -> list[Path]:
    """Return each image's file, which need not exist.

    ``moved_to`` is the user's word for the first batch's folder, and for any that is lost.
    """
    images, roots = state.images, dict[int, Path]()
    for number in dict.fromkeys(images.folders.tolist()):
        files = images.files[images.folders == number].tolist()
        found = find_folder(project, state.folders[number], files)
        if moved_to and not (found and roots):
            found = moved_to.resolve()
        roots[number] = found or Path(state.folders[number][0])
    pairs = zip(images.folders.tolist(), images.files, strict=True)
    return [roots[number] / file for number, file in pairs]
