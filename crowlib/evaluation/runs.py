"""What the tables need to know about a run, beyond its scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from crowlib.methods.registry import method_traits

MATCHING_THRESHOLD = "matching.threshold"
THRESHOLD_SCALE = "options.threshold_scale"
ON = " on "


@dataclass(frozen=True)
class Run:
    """A method under a variant, with `describe` of that variant and of the default.

    ``backbone`` is set if a data set has several sets of features, each with its own runs.
    A run that ``uses_target_labels`` to name its clusters is never ranked.
    """

    method: str
    variant: str
    settings: dict[str, Any]
    default: dict[str, Any]
    backbone: str = ""
    uses_target_labels: bool = False

    @property
    def shown_variant(self) -> str:
        return self.variant if self.changes else "default"

    @property
    def changes(self) -> dict[str, Any]:
        """The settings that the variant changes for this method."""
        keys = (key.partition(ON)[0] for key in differing(self.settings, self.default))
        return {key: self.settings.get(key) for key in keys}

    def settings_on(self, dataset: str) -> dict[str, Any]:
        """Give the settings as they stand on one data set."""
        parts = [(*key.partition(ON), value) for key, value in self.settings.items()]
        general = {key: value for key, on, _, value in parts if not on}
        return general | {
            key: value for key, _, name, value in parts if name == dataset
        }

    @property
    def threshold_factor(self) -> float | None:
        """Its threshold over the default's; None if anything else has changed."""
        is_crow = MATCHING_THRESHOLD in self.settings
        key = MATCHING_THRESHOLD if is_crow else THRESHOLD_SCALE
        if set(self.changes) - {key}:
            return None
        factor = float(self.settings.get(key, 1)) / float(self.default.get(key, 1))
        return round(factor, 6)


@dataclass(frozen=True)
class DatasetFacts:
    """A data set as it is configured, whatever part of it was run.

    Attributes
    ----------
    pairs : those of a complete row; for a benchmark, all of its own
    benchmark : the name that published figures are looked up under
    seen_percent : by split, the seen classes' share of the target's, to the nearest ten
    """

    name: str
    benchmark: str
    pairs: list[tuple[str, str]]
    seen_percent: dict[str, int]
    own_class_order: bool = False


def describe(
    setup: Mapping[str, Any],
    method: str,
    by_dataset: Mapping[str, Mapping[str, Any]] | None = None,
) -> dict[str, Any]:
    """Pick from a configuration the settings that decide a method's result.

    The keys are dotted, as in ``matching.threshold``. Unset ones are left out. An option
    that one data set gives the method, in ``by_dataset``, is ``options.NAME on DATASET``.
    """
    traits = method_traits(method)
    keys = {"weights", "class_count", "shuffle_classes", *traits.uses}
    if traits.tuned:
        keys.add("thresholds")
    values = {key: setup[key] for key in keys if setup.get(key) is not None}
    values["backbone"] = setup.get("backbone_name") or setup["backbone"]
    values["options"] = setup.get("options", {}).get(method, {})
    flat = _flattened(values)
    for dataset, options in (by_dataset or {}).items():
        own = _flattened(options, "options.")
        flat |= {f"{key}{ON}{dataset}": value for key, value in own.items()}
    flat.pop("clustering.backend", None)
    if float(flat.get(THRESHOLD_SCALE, 0)) == 1:
        del flat[THRESHOLD_SCALE]
    return flat


def differing(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    return sorted(key for key in {*first, *second} if first.get(key) != second.get(key))


def _flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flat |= _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list | tuple):
            flat[prefix + key] = ", ".join(map(str, value))
        else:
            flat[prefix + key] = value
    return flat
