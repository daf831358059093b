"""Expand ``sweep`` into variants: one for each value of each key."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from crowlib.core.errors import CrowError, unknown
from crowlib.methods.registry import method_traits
from crowlib.methods.settings import Settings

Key = tuple[str, ...]


@dataclass(frozen=True)
class Point:
    """One value of a swept key, and its variant as a user would write it."""

    key: Key
    value: Any
    variant: dict[str, Any]


def sweep_points(sweep: Mapping[str, Any], methods: Sequence[str]) -> Iterator[Point]:
    """Sweep each key alone, for the methods that have it.

    A variant is named by the key's last part and the value, as in ``threshold-0.5``,
    or by the whole key where two keys end alike.
    """
    swept = list(_leaves(sweep, ()))
    endings = Counter(key[-1] for key, _ in swept)
    for key, values in swept:
        stem = key[-1] if endings[key[-1]] == 1 else ".".join(key)
        having = _methods_with(key, methods)
        for value in values:
            changes = reduce(lambda inner, part: {part: inner}, reversed(key), value)
            name = re.sub(r"[^\w.+-]+", "-", f"{stem}-{_text(value)}")
            yield Point(key, value, {"name": name, "methods": having, **changes})


def _methods_with(key: Key, methods: Sequence[str]) -> list[str]:
    if key[0] == "options":
        if key[1] not in methods:
            raise unknown("method of this run in sweep:", key[1], methods)
        return [key[1]]
    having = list(methods)
    if key[0] in Settings.model_fields:
        having = [name for name in methods if key[0] in method_traits(name).uses]
    elif key[0] == "thresholds":
        having = [name for name in methods if method_traits(name).tuned]
    if not having:
        raise CrowError(f"sweep: no method of this run has the setting {'.'.join(key)}")
    return having


def _leaves(tree: Mapping[str, Any], above: Key) -> Iterator[tuple[Key, list[Any]]]:
    """Find each list of values, under keys that are nested, dotted or both."""
    for name, values in tree.items():
        if isinstance(values, Mapping):
            yield from _leaves(values, (*above, str(name)))
            continue
        text = ".".join([*above, str(name)])
        if not (isinstance(values, list) and values):
            raise CrowError(f"sweep: {text} needs a list of values, not {values!r}")
        first, *rest = text.split(".")
        if first == "name":
            raise CrowError("sweep: unknown key 'name'")
        if first == "options":
            if len(rest) < 2:
                raise CrowError(f"sweep: write options.METHOD.OPTION, not {text}")
            rest = [".".join(rest[:-1]), rest[-1]]  # A method's module may have dots.
        yield (first, *rest), values


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "+".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
