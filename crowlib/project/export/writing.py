"""Bring a folder in line with a layout, touching only the files that crow put there."""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tqdm import tqdm

from crowlib.core.atomic import copy_file, remove_unfinished, replacing, write_file
from crowlib.core.checksums import checksum
from crowlib.core.defaults import RESCUED_FOLDER
from crowlib.core.errors import CrowError, listing
from crowlib.core.privacy import EVERYONE, Readers, readers_of, restrict, visible_to
from crowlib.core.wording import counted
from crowlib.data.files import is_file
from crowlib.data.images import content_digests, size_fault
from crowlib.data.safe_names import numbered
from crowlib.data.walking import is_hidden
from crowlib.project.export.formats import Layout
from crowlib.project.store.export_records import Record

# With a file's path, the mark of its picture until that is written.
PICTURE = "picture:"


class WouldRemove(CrowError):
    """An export was not made, since files of an earlier one would have to go."""


@dataclass(frozen=True)
class Written:
    n_copied: int
    n_present: int
    n_removed: int
    n_rescued: int


@dataclass(frozen=True)
class Destination:
    """A folder, with the record of earlier exports to it.

    Attributes
    ----------
    originals : the digest of each file of the project that exists; none is ever removed
    save : stores the record
    lasting : crow's own files that stay even if the layout lacks them
    readers : who may read the files that describe the images
    keeps_last_copies : whether a copy whose original is gone stays in its place. A loader
        would read it there, so otherwise it goes to `RESCUED_FOLDER`.
    link : whether to link to the images, where they are not rewritten
    rewritten, rewrite : the images that are not copied as they are, and what they become
    """

    out: Path
    record: Record
    originals: dict[Path, str]
    save: Callable[[Record], None]
    lasting: Collection[str]
    readers: Readers
    keeps_last_copies: bool
    link: bool
    rewritten: Collection[Path]
    rewrite: Callable[[Path], bytes]

    def write(self, layout: Layout, *, by_class: bool, may_remove: bool) -> Written:
        """Check everything, record the intent, and only then change the folder.

        With ``by_class``, a copy whose name is taken may take another.
        """
        self._check_folders(layout)
        ours = self._replaceable()
        last = {path for path in ours if self._is_last_copy(path, ours[path])}
        if self.keeps_last_copies:
            ours = {path: mark for path, mark in ours.items() if path not in last}
        placed = {
            self._place(path, image, ours, by_class): image
            for path, image in layout.images.items()
        }
        texts = {p: t.encode(errors="surrogateescape") for p, t in layout.texts.items()}
        for path, text in texts.items():
            harmless = "", checksum(text)
            if path not in ours and _mark(self.out / path) not in harmless:
                raise self._in_the_way(path)
        if by_class:
            self._refuse_second_labels(placed, ours)
        missing = {p: i for p, i in placed.items() if not self._holds(p, i, ours)}
        marks = {path: self._future_mark(image) for path, image in missing.items()}
        marks |= {path: checksum(text) for path, text in texts.items()}
        wanted = {*placed, *texts, *self.lasting}
        stale = [path for path in ours if path not in wanted]
        if stale and not may_remove:
            raise WouldRemove(
                f"this would remove {counted(len(stale), 'file')} that an earlier export "
                f"put in {self.out}, such as {stale[0]}"
            )
        both = {p: [m for m in (ours.get(p), marks.get(p)) if m] for p in ours | marks}
        origins = {p: self.record.origins[p] for p in self.lasting}
        origins |= {p: [self.originals[i.resolve()], str(i)] for p, i in placed.items()}
        self.save(
            replace(self.record, files=both, origins=self.record.origins | origins)
        )
        remove_unfinished(*(self.out / path for path in {*self.record.files, *marks}))
        rescued = last & {*stale, *missing}
        for path in sorted(rescued):
            self._rescue(path)
        for path in stale:
            (self.out / path).unlink(missing_ok=True)
        self._make_folders(placed, layout)
        for path in tqdm(missing, desc="copying", unit="image", delay=2):
            marks[path] = self._put(missing[path], self.out / path) or marks[path]
        for path in ours.keys() & placed.keys() - missing.keys():
            if not self._is_linked(placed[path]):
                restrict(self.out / path, readers_of([placed[path]]))
        with visible_to(self.readers):
            for path, text in texts.items():
                write_file(self.out / path, text)
        earlier = *self.record.files, *(f"{name}/-" for name in self.record.folders)
        self._prune([path for path in earlier if path not in wanted], layout)
        files = {p: [m] for p, m in (ours | marks).items() if p in wanted}
        self.save(
            replace(self.record, files=files, origins=origins, folders=layout.folders)
        )
        return Written(
            len(missing), len(placed) - len(missing), len(stale), len(rescued)
        )

    def _make_folders(self, placed: dict[str, Path], layout: Layout) -> None:
        """Close a new folder to those who can read none of its images, as it lists them."""
        inside: dict[Path, list[Path]] = {Path(folder): [] for folder in layout.folders}
        for path, image in placed.items():
            for folder in Path(path).parents:
                inside.setdefault(folder, []).append(image)
        for folder, images in sorted(inside.items()):
            if not (place := self.out / folder).exists():
                place.mkdir(parents=True, exist_ok=True)
                if all(readers_of([image]) != EVERYONE for image in images):
                    restrict(place, readers_of(images) if images else self.readers)

    def _replaceable(self) -> dict[str, str]:
        """Return the mark of each file that crow wrote, and that is no original by now."""
        found = {}
        for path, marks in self.record.files.items():
            file = self.out / path
            if self._leads_away(Path(path).parent):
                continue
            if not self._is_one_of(mark := _mark(file), marks):
                continue
            if file.is_symlink() or file.resolve() not in self.originals:
                found[path] = mark
        return found

    def _leads_away(self, folder: Path) -> bool:
        """Say if a folder in OUT is, or lies behind, a link or a junction of Windows."""
        place = self.out.resolve() / folder
        return place.is_symlink() or Path(os.path.realpath(place)) != place

    @cached_property
    def _present(self) -> set[str]:
        return set(self.originals.values())

    def _is_last_copy(self, path: str, mark: str) -> bool:
        if path not in self.record.origins or (self.out / path).is_symlink():
            return False
        digest, original = self.record.origins[path]
        return digest not in self._present and _mark(Path(original).resolve()) != mark

    def _rescue(self, path: str) -> None:
        (folder := self.out / RESCUED_FOLDER).mkdir(mode=0o700, exist_ok=True)
        names = numbered(*os.path.splitext(path))  # noqa: PTH122 (It keeps the folder.)
        place = next(folder / n for n in names if not os.path.lexists(folder / n))
        place.parent.mkdir(parents=True, exist_ok=True)
        (self.out / path).rename(place)

    def _is_one_of(self, mark: str, marks: list[str]) -> bool:
        if not mark or mark in marks:
            return bool(mark)
        images = (Path(m.removeprefix(PICTURE)) for m in marks if m.startswith(PICTURE))
        with suppress(CrowError):  # The original is gone.
            return any(self._picture_digest(image) == mark for image in images)
        return False

    def _is_linked(self, image: Path) -> bool:
        return self.link and image not in self.rewritten

    def _holds(self, path: str, image: Path, ours: dict[str, str]) -> bool:
        file = self.out / path
        if path in ours and file.is_symlink() != self._is_linked(image):
            return False
        return is_file(file) and self._is_copy(image, file)

    def _is_copy(self, image: Path, file: Path) -> bool:
        if image in self.rewritten:
            return _digest(file) == self._picture_digest(image)
        return filecmp.cmp(image, file, shallow=False)

    def _picture_digest(self, image: Path) -> str:
        """Decoding is slow, so the record remembers what each file became."""
        if not (key := _digest(image)) or key not in self.record.pictures:
            self.record.pictures[key] = checksum(self.rewrite(image))
        return self.record.pictures[key]

    def _future_mark(self, image: Path) -> str:
        if self._is_linked(image):
            return f"link:{image}"
        if fault := size_fault(image):
            raise CrowError(f"cannot copy {image}: {fault}. Restore or remove it.")
        return f"{PICTURE}{image}" if image in self.rewritten else _digest(image)

    def _put(self, image: Path, path: Path) -> str | None:
        """Write an image, and return its mark if that could not be known before."""
        if image in self.rewritten:
            copy_file(image, path, content := self.rewrite(image))
            self.record.pictures[_digest(image)] = mark = checksum(content)
            return mark
        if self.link:
            with replacing(path) as temporary:
                temporary.unlink()
                temporary.symlink_to(image)
        else:
            copy_file(image, path)
        return None

    def _place(
        self, path: str, image: Path, ours: dict[str, str], by_class: bool
    ) -> str:
        """The wanted path or, if a stranger's file has it, the next free one."""
        options = numbered(*os.path.splitext(path))  # noqa: PTH122 (It keeps the folder.)
        free = next(
            option
            for option in options
            if option in ours
            or not os.path.lexists(self.out / option)
            or self._holds(option, image, ours)
        )
        if free != path and not by_class:
            raise self._in_the_way(path)
        return free

    def _in_the_way(self, path: str) -> CrowError:
        return CrowError(
            f"{self.out / path} is in the way: crow did not write it, or it has been "
            "changed since. Move it, or choose another OUT."
        )

    def _check_folders(self, layout: Layout) -> None:
        """Each folder must be its own, and really inside OUT."""
        paths = [*layout.images, *layout.texts]
        folders = {path.rpartition("/")[0] for path in paths} | set(layout.folders)
        for name in sorted((folders | {f.partition("/")[0] for f in folders}) - {""}):
            folder = self.out / name
            if self._leads_away(Path(name)) or (
                folder.exists() and not folder.is_dir()
            ):
                raise CrowError(
                    f"{folder} is a link or a file, so it cannot be a folder of the "
                    "export; choose another OUT"
                )

    def _refuse_second_labels(
        self, placed: dict[str, Path], ours: dict[str, str]
    ) -> None:
        """Someone else's copy may have the image under the label that it once had."""
        others = defaultdict(list)
        for file in [*self.out.glob("*/*"), *self.out.glob("*/*/*")]:
            path = file.relative_to(self.out).as_posix()
            if path in ours or path in placed or is_hidden(path.partition("/")[0]):
                continue
            if file.is_file() and (
                file.is_symlink() or file.resolve() not in self.originals
            ):
                others[_unnumbered(file)].append(file)
        stale = [
            file
            for path, image in placed.items()
            for file in others.get(_unnumbered(Path(path)), [])
            if (self.out / path).parent not in file.parents
            and (filecmp.cmp(image, file, shallow=False) or self._is_copy(image, file))
        ]
        if stale:
            raise CrowError(
                f"{self.out} already holds some of these images under another label: "
                f"{listing(stale, 3)}. Export to a new folder, or remove those copies."
            )

    def _prune(self, paths: list[str], layout: Layout) -> None:
        """Remove the folders around these paths that are now empty and unwanted."""
        folders = {folder for path in paths for folder in Path(path).parents[:-1]}
        for folder in sorted(folders - set(map(Path, layout.folders)), reverse=True):
            with suppress(OSError):
                (self.out / folder).rmdir()


def _mark(file: Path) -> str:
    """Identify a link by its target and a file by its content; empty if there is none."""
    if file.is_symlink():
        # Windows puts a prefix for long paths before what was linked to.
        return "link:" + str(file.readlink()).removeprefix("\\\\?\\")
    if file.is_dir():
        return "folder"
    return _digest(file)


def _digest(file: Path) -> str:
    return content_digests(file.parent, [file.name])[0]


def _unnumbered(file: Path) -> str:
    return re.sub(r"( \(\d+\))+$", "", file.stem) + file.suffix
