"""A project's images and labelled examples, in a form that any browser shows.

Every picture is decoded and written anew as a JPEG, so no file's own bytes are handed out.
"""

import io
from pathlib import Path

import numpy as np

from crowlib.data.decoding.scales import Scales
from crowlib.data.files import is_file, stamp_files
from crowlib.data.images import UnreadableImage, load_image, scale_key
from crowlib.project.store.identity import replaced
from crowlib.project.store.locations import find_folder, find_folders
from crowlib.project.store.state import Discovery, State
from crowlib.project.thumbnail_cache import cached

# The longest side, and the JPEG quality. A smaller picture is not enlarged.
SIZES = {"tiny": (160, 75), "small": (320, 80), "large": (1280, 85), "full": (8192, 92)}


class Pictures:
    """Finds the files of one list of images. ``cache`` keeps the small pictures.

    Attributes
    ----------
    lost : the folders in which none of the project's images can be found
    any_found : False for features without images, and if all the images have moved
    examples : the rows of each class's examples, most typical first, if they can be shown
    """

    def __init__(self, state: State, project: Path, cache: Path) -> None:
        self._images, self._cache = state.images, cache
        self._scales = state.scales
        self._roots, folders = find_folders(state, project), state.folders
        spare = state.images.earlier_file != ""
        for n in np.unique(state.images.folder[spare]).tolist():
            earlier = map(
                Path, state.images.earlier_file[spare & (state.images.folder == n)]
            )
            if not self._roots[n] and any(map(is_file, earlier)):
                self._roots[n] = Path(folders.absolute[n])
        self.lost: list[str] = [
            folders.absolute[n] or folders.relative[n]
            for n, root in self._roots.items()
            if not root
        ]
        self.any_found = any(self._roots.values())
        # The suspect examples are numbered after the others.
        self._files = state.found.example_files + [s[0] for s in state.found.suspects]
        self._source = find_folder(project, state.found.example_folder, self._files)
        self.examples = _typical_first(state.found) if self._source else {}

    def image(self, row: int, size: str) -> bytes:
        """Render one of the project's images, or raise `UnreadableImage`."""
        if not 0 <= row < len(self._images):
            raise UnreadableImage("no such image")
        root = self._roots.get(int(self._images.folder[row]))
        file, earlier = self._images.file[row], self._images.earlier_file[row]
        if earlier and not (root and is_file(root / file)):
            root, file = Path(earlier).parent, Path(earlier).name
        return self._rendered(root, file, size, row)

    def example(self, row: int, size: str) -> bytes:
        """Render one of the source's examples, or raise `UnreadableImage`."""
        if not 0 <= row < len(self._files):
            raise UnreadableImage("no such example")
        return self._rendered(self._source, self._files[row], size)

    def _rendered(
        self, root: Path | None, file: str, size: str, row: int | None = None
    ) -> bytes:
        if size not in SIZES:
            raise UnreadableImage("no such size")
        if not root:
            raise UnreadableImage("file not found")

        def render() -> bytes:
            if row is not None and replaced(self._images, [row], [root / file]):
                raise UnreadableImage("the file now holds another picture")
            return _jpeg(root / file, *SIZES[size], self._scales)

        if size != "small":
            return render()
        (stamp,) = stamp_files(root, [file]).stamps
        stamp += scale_key(root / file, self._scales)
        stamp += "" if row is None else self._images.digest[row]
        try:
            return cached(root / file, f"{stamp}\0{SIZES[size]}", self._cache, render)
        except OSError:  # A full cache is no reason to show nothing.
            return render()


def _typical_first(discovery: Discovery) -> dict[int, list[int]]:
    found = {}
    for number in np.unique(discovery.example_classes).tolist():
        rows = np.flatnonzero(discovery.example_classes == number)
        cosines = discovery.examples[rows] @ discovery.examples[rows].sum(axis=0)
        found[number] = rows[np.argsort(-cosines, kind="stable")].tolist()
    return found


def _jpeg(path: Path, side: int, quality: int, scales: Scales | None) -> bytes:
    picture, buffer = load_image(path, side, scales), io.BytesIO()
    picture.thumbnail((side, side))
    picture.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
