"""A domain's labelled images, from class folders or a ``path index`` list."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crowlib.core import limits
from crowlib.core.errors import CrowError, listing
from crowlib.data.class_folders import ClassLevel, class_name, read_class_folders
from crowlib.data.files import ImageFiles, describe_ignored, may_be_readable
from crowlib.data.listfiles import read_list_file


@dataclass(frozen=True)
class Labelled:
    """``warnings`` say what the user may not expect of the way that this was read."""

    files: ImageFiles
    labels: list[str]
    warnings: tuple[str, ...] = ()

    def digest(self) -> str:
        text = "\0".join([self.files.digest(), *self.labels])
        return hashlib.sha256(os.fsencode(text)).hexdigest()[:20]


def list_domain(
    root: Path,
    domain: str,
    order: Sequence[str] | None,
    domains: Sequence[str] = (),
    level: ClassLevel | None = None,
) -> Labelled:
    """Read ``<root>/<domain>.txt`` if there is one, otherwise ``<root>/<domain>/``.

    The class order and the data set's other domains help to name a list's classes.
    """
    list_file = root / f"{domain}.txt"
    if list_file.is_file():
        others = [root / f"{name}.txt" for name in domains if name != domain]
        files, labels = read_list_file(list_file, order, others)
        limits.CLASSES.check(len(set(labels)), list_file)
        return Labelled(files, [class_name(label) for label in labels])
    if not root.is_dir():
        raise CrowError(f"the root folder {root} does not exist")
    if not (root / domain).is_dir():
        raise CrowError(
            f"domain {domain!r} is missing: there is neither a folder "
            f"{root / domain} nor a list {list_file}"
        )
    return _read_folders(root / domain, [root / name for name in domains], level)


def _read_folders(
    folder: Path, domains: list[Path], level: ClassLevel | None
) -> Labelled:
    """Refuse an image without a class, and leave out a class without an image."""
    found = read_class_folders(folder, domains, level)
    ignored = describe_ignored(found.files.ignored)
    if loose := [path for path in found.loose if may_be_readable(path)]:
        raise CrowError(
            f"{folder} has images outside any class folder: {listing(loose, 3)}. "
            "Put each image in a folder named after its class"
        )
    pairs = [*zip(found.files.paths, found.labels, strict=True)]
    filled = {label for path, label in pairs if label and may_be_readable(path)}
    left_out = [path for path, label in pairs if label not in filled]
    unread = f"crow cannot read {listing(left_out, 3)}"
    if not filled:
        causes = f": {unread}" * bool(left_out) + f". {ignored}" * bool(ignored)
        raise CrowError(f"{folder} has no images{causes}")
    limits.CLASSES.check(len(filled), folder)
    warnings = [*found.warnings("set the data set's class_level to")]
    if empty := sorted(set(found.classes) - filled):
        warnings.append(
            f"{folder} has an empty class, which is left out: {listing(empty)}"
        )
    if left_out:
        warnings.append(f"in {folder}, {unread}")
    if ignored:
        warnings.append(f"{folder}: {ignored}")
    kept = {row: label for row, (_, label) in enumerate(pairs) if label in filled}
    return Labelled(found.files.take(kept), [*map(str, kept.values())], tuple(warnings))
