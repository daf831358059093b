"""The data sets that are known by name."""

from collections.abc import Sequence
from dataclasses import dataclass

from crowlib.data import emoji


@dataclass(frozen=True)
class Benchmark:
    """Defaults for a data set. ``pairs`` is every ordered pair unless it is given."""

    domains: Sequence[str]
    classes: Sequence[str]
    splits: Sequence[str]
    pairs: Sequence[tuple[str, str]] | None = None
    unida_order: Sequence[str] | None = None


_OFFICE_SHARED = (
    "back_pack bike calculator headphones keyboard laptop_computer monitor mouse mug "
    "projector"
).split()
_OFFICE_SOURCE_PRIVATE = (
    "bike_helmet bookcase bottle desk_chair desk_lamp desktop_computer file_cabinet "
    "letter_tray mobile_phone paper_notebook"
).split()
_OFFICE_TARGET_PRIVATE = (
    "pen phone printer punchers ring_binder ruler scissors speaker stapler "
    "tape_dispenser trash_can"
).split()
_OFFICE = _OFFICE_SHARED + _OFFICE_SOURCE_PRIVATE + _OFFICE_TARGET_PRIVATE

BENCHMARKS = {
    "emoji": Benchmark(
        list(emoji.DOMAINS), sorted(emoji.CLASSES), ["11/5", "8/8", "5/11"]
    ),
    "office31": Benchmark(
        ["amazon", "dslr", "webcam"],
        sorted(_OFFICE),
        ["21/10", "16/15", "10/21"],
        unida_order=_OFFICE,
    ),
}
