"""Which classes each side of a pair keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from crowlib.core.errors import CrowError, listing
from crowlib.data.class_folders import class_name
from crowlib.experiment.config import SplitConfig


@dataclass(frozen=True)
class Split:
    """A data set's classes, by the side or sides that keep them."""

    name: str
    protocol: Literal["discovery", "unida"]
    shared: Sequence[str]
    source_private: Sequence[str]
    unseen: Sequence[str]

    @property
    def source_classes(self) -> list[str]:
        return [*self.shared, *self.source_private]

    @property
    def target_classes(self) -> list[str]:
        return [*self.shared, *self.unseen]


def resolve_split(
    split: SplitConfig, order: Sequence[str], unida_order: Sequence[str]
) -> Split:
    """Name a split's classes. ``unida_order`` is used for three counts."""
    if split.sizes is None:
        resolved = _by_names(split, order)
    elif len(split.sizes) == 2:
        resolved = _by_two_counts(split.name, split.sizes, order)
    else:
        resolved = _by_three_counts(split.name, split.sizes, unida_order)
    if not resolved.shared:
        raise CrowError(f"split {split.name} leaves no seen class in the target")
    return resolved


def _by_two_counts(name: str, sizes: Sequence[int], order: Sequence[str]) -> Split:
    if sum(sizes) != len(order):
        raise _misfit(name, sizes, order)
    return Split(name, "discovery", order[: sizes[0]], [], order[sizes[0] :])


def _by_three_counts(name: str, sizes: Sequence[int], order: Sequence[str]) -> Split:
    """Target-private classes are the last; any between the groups leave both domains."""
    if sum(sizes) > len(order):
        raise _misfit(name, sizes, order)
    shared, private, unseen = sizes
    groups = order[:shared], order[shared:][:private], order[len(order) - unseen :]
    return Split(name, "unida", *groups)


def _by_names(split: SplitConfig, order: Sequence[str]) -> Split:
    unseen = {class_name(name) for name in split.unseen}
    private = {class_name(name) for name in split.source_private or []}
    if strangers := (unseen | private) - set(order):
        raise CrowError(
            f"split {split.name} names classes that do not exist: "
            f"{listing(sorted(strangers))}. The classes are {listing(order)}; put "
            "quotes around names that look like numbers"
        )
    if both := unseen & private:
        raise CrowError(
            f"split {split.name} has {listing(sorted(both))} as both unseen and "
            "source_private"
        )
    return Split(
        split.name,
        "discovery" if split.source_private is None else "unida",
        [name for name in order if name not in unseen | private],
        [name for name in order if name in private],
        [name for name in order if name in unseen],
    )


def _misfit(name: str, sizes: Sequence[int], order: Sequence[str]) -> CrowError:
    return CrowError(
        f"split {name} needs {sum(sizes)} classes, but there are {len(order)}: "
        f"{listing(order)}"
    )
