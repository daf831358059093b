"""Which folders around an image stand for its class."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from crowlib.core.errors import CrowError, listing
from crowlib.core.wording import counted
from crowlib.data.files import ImageFiles, may_be_readable, scan

ClassLevel = int | Literal["last"]
Chain = tuple[str, ...]  # The folders around an image, from the outermost.

# The parts of a data set: train, Validation, seg_test, train2017, test_set and so on.
SPLIT = re.compile(
    r"((seg|data|images?)[_ -])?"
    r"(train(ing)?|val(id(ate|ation)?)?|trainval|test(ing)?|dev|eval(uation)?|holdout)"
    r"[_ -]?(set|data|split|images?|\d+)?",
    re.IGNORECASE,
)


def class_name(text: str) -> str:
    """Normalise a name's accents, which macOS stores decomposed."""
    return unicodedata.normalize("NFC", text)


def checked_level(value: object, name: str = "") -> ClassLevel | None:
    """Read a user's choice of level. ``name`` starts the message if it is none."""
    if value is None:
        return None
    if value == "last":
        return "last"
    if not re.fullmatch("[1-9][0-9]{0,2}", str(value)):
        raise CrowError(f"{name}must be a number from 1, or last, not {value!r}")
    return int(str(value))


@dataclass(frozen=True)
class ClassFolders:
    """A folder's images, each labelled by the class folder that it lies in.

    Attributes
    ----------
    labels : one for each file; None for an image outside any class folder
    classes : the names of all class folders, even those without an image
    merged : if no level was chosen, the nested folders that were not told apart
    qualified : the classes that are named by their path, since they share a name
    """

    files: ImageFiles
    labels: list[str | None]
    classes: list[str]
    merged: list[str]
    qualified: list[str]

    @property
    def labelled(self) -> tuple[ImageFiles, list[str]]:
        files = self.files.take(row for row, label in enumerate(self.labels) if label)
        return files, [label for label in self.labels if label]

    @property
    def loose(self) -> list[str]:
        """The paths of the images that lie outside any class folder."""
        pairs = zip(self.files.paths, self.labels, strict=True)
        return [path for path, label in pairs if not label]

    def warnings(self, how: str) -> Iterator[str]:
        """Say what may surprise. ``how`` to set the level reads like "use --level"."""
        classes = sorted(set(filter(None, self.labels)))
        if self.merged:
            example = max(self.merged, key=lambda path: path.count("/"))
            yield (
                f"{self.files.root} has nested folders, such as {example}. Only the top "
                f"level names the classes, so {len(self.merged):,} folders of images "
                f"became {counted(len(classes), 'class')}. For one class each, {how} "
                "last; for another level, or to keep this one, give its number instead."
            )
        if self.qualified:
            yield (
                "Class folders with the same name were kept apart, as "
                f"{listing(self.qualified, 4)}."
            )
        if len(classes) > 1 and all(map(SPLIT.fullmatch, classes)):
            yield (
                f"The classes of {self.files.root} are {listing(classes)}, which look like "
                "parts of a data set. Such folders must hold a folder for each class."
            )


def read_class_folders(
    folder: Path, leave_out: Sequence[Path] = (), level: ClassLevel | None = None
) -> ClassFolders:
    """Read ``<class>/**/<image>``, except the folders in ``leave_out``.

    ``level`` counts folders from 1, without those that only wrap others: ``images``, or
    ``train`` and ``test``. An image that lies less deep takes its own folder.
    """
    files, subfolders = scan(folder, leave_out)
    parents = [path.rpartition("/")[0] for path in files.paths]
    chains = {parent: _chain(parent) for parent in set(parents)}
    pairs = zip(files.paths, parents, strict=True)
    filled: set[Chain] = set()
    for path, parent in pairs:
        if chains[parent] not in filled and may_be_readable(path):
            filled.add(chains[parent])
    wrappers = _wrapper_depths(filled)

    def unwrapped(chain: Chain, limit: ClassLevel = "last") -> Chain:
        names = tuple(name for depth, name in enumerate(chain) if depth not in wrappers)
        return names if limit == "last" else names[:limit]

    finest = {unwrapped(chain) for chain in filled} - {()}
    if isinstance(level, int) and finest and level > (deepest := max(map(len, finest))):
        raise CrowError(
            f"{folder} has {counted(deepest, 'level')} of class folders, so it has no "
            f"class level {level}"
        )
    empty = _empty(subfolders, set(chains.values()))
    empty_chains = [_chain(path) for path in empty]
    chosen = {c: unwrapped(c, level or 1) for c in [*chains.values(), *empty_chains]}
    names = _names(set(chosen.values()) - {()})
    label_in = {parent: names.get(chosen[chain]) for parent, chain in chains.items()}
    nested = level is None and len(finest) > len({chain[0] for chain in finest})
    return ClassFolders(
        files,
        labels=[label_in[parent] for parent in parents],
        classes=sorted(names.values()),
        merged=sorted(map("/".join, finest)) if nested else [],
        qualified=sorted(name for name in names.values() if "/" in name),
    )


def _chain(folder: str) -> Chain:
    return tuple(class_name(folder).split("/")) if folder else ()


def _wrapper_depths(chains: set[Chain]) -> set[int]:
    """Find the depths at which folders are no classes."""
    wrappers: set[int] = set()
    n_depths = max(map(len, chains), default=0)
    for depth in range(n_depths):
        inside: dict[str, set[str]] = defaultdict(set)
        for chain in (chain for chain in chains if len(chain) > depth):
            inside[chain[depth]].update(chain[depth + 1 : depth + 2])
        splits = [
            children for name, children in inside.items() if SPLIT.fullmatch(name)
        ]
        shared = sum(map(len, splits)) > len(set().union(*splits))
        wraps = len(splits) == len(inside) or {n.lower() for n in inside} == {"images"}
        # The innermost folders are classes unless there are classes above them.
        if (wraps or shared) and (depth + 1 < n_depths or len(wrappers) < depth):
            wrappers.add(depth)
    return wrappers


def _empty(folders: Iterable[str], chains: set[Chain]) -> Iterator[str]:
    """Find the outermost folders that have no image anywhere inside."""
    filled = {(), *(chain[: n + 1] for chain in chains for n in range(len(chain)))}
    for folder in folders:
        if (chain := _chain(folder)) not in filled and chain[:-1] in filled:
            yield folder


def _names(classes: set[Chain]) -> dict[Chain, str]:
    """Name each class by its own folder or, where two share that, by its whole path."""
    uses = Counter(chain[-1] for chain in classes)
    return {c: c[-1] if uses[c[-1]] == 1 else "/".join(c) for c in classes}
