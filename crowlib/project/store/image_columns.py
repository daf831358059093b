"""The columns that describe an image: its folder, its time, and those of its list."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np

from crowlib.core.arrays import Ints
from crowlib.core.errors import unknown
from crowlib.project.store.tables import Images, Texts

# The columns of predictions.csv that come before the user's own.
OWN = (
    *("path", "label", "novel", "confidence", "novelty"),
    *("confirmed", "batch", "duplicate_of", "folder", "taken", "stamp"),
)
DAY = len("2024-05-01")


def renamed(headings: Sequence[str], reserved: Iterable[str] = OWN) -> list[str]:
    """Put ``given_`` before a heading that is reserved, or that repeats an earlier one."""
    taken, typed = set(reserved), {heading.casefold() for heading in headings}
    result = []
    for heading in headings:
        name = heading
        while name.casefold() in taken or (
            name != heading and name.casefold() in typed
        ):
            name = f"given_{name}"
        taken.add(name.casefold())
        result.append(name)
    return result


def packed(columns: Mapping[str, Sequence[str]], n_rows: int) -> list[str]:
    """Turn columns into a cell of `Images.given` for each row."""
    if not columns:
        return [""] * n_rows
    pack = cache(lambda row: json.dumps(dict(zip(columns, row, strict=True))))
    return [*map(pack, zip(*columns.values(), strict=True))]


def updated(old: str, new: str) -> str:
    """Lay one cell of `Images.given` over another."""
    return json.dumps(json.loads(old) | json.loads(new)) if old and new else old or new


def group_values(images: Images, name: str) -> Texts:
    """Return what to group or filter the images by. For ``taken`` that is the day."""
    if name == "batch":
        return images.batch.astype(str).astype(object)
    if not isinstance(name, str) or name not in images.described:
        raise unknown("column", str(name), groupable(images))
    values = images.described[name]
    return np.fromiter((v[:DAY] for v in values), object) if name == "taken" else values


def groupable(images: Images) -> list[str]:
    return ["batch", *images.described]


def groups(images: Images, by: Sequence[str]) -> tuple[list[tuple[str, ...]], Ints]:
    """List the combinations of some columns' values, and give each image's number."""
    if not by:
        return [()], np.zeros(len(images), np.int64)
    keys = [*zip(*(group_values(images, name) for name in by), strict=True)]
    numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
    return [*numbers], np.fromiter(map(numbers.__getitem__, keys), np.int64)
