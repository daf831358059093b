"""The workflow's configuration, validated. ``config.yaml`` explains each key."""

import os
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    ValidationError,
    model_validator,
)

from crowlib.core.devices import Device
from crowlib.core.errors import CrowError, listing
from crowlib.core.validation import StrictModel
from crowlib.data.class_folders import ClassLevel, checked_level
from crowlib.experiment.sweeps import sweep_points
from crowlib.features.settings import Extract
from crowlib.methods.settings import Settings

DEFAULT_BACKBONE = "clip-vit-b16"
DEFAULT_VARIANT = "default"
EXPERIMENTS = "results/experiments"

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)


def require_distinct(values: Iterable[Hashable], what: str) -> None:
    if repeated := [value for value, n in Counter(values).items() if n > 1]:
        raise CrowError(f"{what} must differ, but {listing(repeated)} is repeated")


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


def _distinct(values: list[Any]) -> list[Any]:
    require_distinct(map(str, values), "entries")
    return values


def _count_rule(value: Any) -> Any:
    if not re.fullmatch("given|estimate|paper|[1-9][0-9]*", str(value)):
        raise CrowError(
            f"must be given, estimate, paper or a number from 1, not {value!r}"
        )
    return value


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"[^./\\{}\s]([^/\\{}\n]*[^/\\{}\s])?", name):
        raise CrowError(
            f"{name!r} becomes a folder name, so it cannot be empty, hold slashes or "
            "braces, start with a dot, or start or end with a space"
        )
    return name


def _in_home(path: Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (It keeps an unknown ~user.)


Name = Annotated[str, AfterValidator(_folder_name)]
UserPath = Annotated[Path, AfterValidator(_in_home)]
Options = dict[str, dict[str, Any]]  # By method.
Some = Annotated[
    list[T], BeforeValidator(_as_list), Field(min_length=1), AfterValidator(_distinct)
]


class SplitConfig(StrictModel):
    """A split by counts (``sizes``) or by class names."""

    name: str
    sizes: Annotated[list[NonNegativeInt], Field(min_length=2, max_length=3)] | None = (
        None
    )
    unseen: list[str] = []
    source_private: list[str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_counts(cls, value: Any) -> Any:
        if isinstance(value, Mapping) and not {"sizes", "unseen"} & set(value):
            raise CrowError("a named split needs a list of unseen classes")
        if isinstance(value, Mapping | cls):
            return value
        text = "".join(str(value).split())
        if not re.fullmatch(r"\d+/\d+(/\d+)?", text):
            raise CrowError(
                f"{value!r} is not a split: write seen/unseen (21/10), shared/"
                "source-private/target-private (10/10/11) or {name: ..., unseen: [...]}"
            )
        return {"name": text, "sizes": text.split("/")}


class DatasetConfig(StrictModel):
    name: Name
    benchmark: str | None = None
    root: UserPath | None = None
    features: Annotated[dict[Name, UserPath], Field(min_length=1)] | UserPath | None = (
        None
    )
    backbone_name: Name = "precomputed"
    domains: Some[Name] | None = None
    pairs: Some[tuple[Name, Name]] | None = None
    class_order: list[str] | UserPath | None = None
    class_level: Annotated[ClassLevel | None, BeforeValidator(checked_level)] = None
    splits: Some[SplitConfig] | None = None
    options: Options = {}

    @property
    def feature_sets(self) -> dict[str, Path]:
        """The folders of precomputed features, by the name of what made them."""
        if isinstance(self.features, Path):
            return {self.backbone_name: self.features}
        return self.features or {}


class Setup(Settings):
    """The keys that a variant may change."""

    backbone: str = DEFAULT_BACKBONE
    weights: UserPath | None = None
    backbone_name: Name | None = None
    methods: Some[str] = ["crow", "crow-plus"]
    class_count: Annotated[
        Literal["given", "estimate", "paper"] | int, BeforeValidator(_count_rule)
    ] = "given"
    shuffle_classes: int | None = Field(default=None, ge=0)
    thresholds: Literal["default", "tuned"] = "default"
    options: Options = {}


class Variant(StrictModel):
    """A named change to the setup: its other keys are any of `Setup`'s."""

    model_config = ConfigDict(extra="allow")
    name: Name
    splits: dict[str, Some[SplitConfig]] | None = None


class Only(StrictModel):
    """Narrow a run without editing its data sets or variants."""

    datasets: Some[str] | None = None
    pairs: Some[tuple[str, str]] | None = None
    splits: Some[str] | None = None
    methods: Some[str] | None = None
    variants: Some[str] | None = None


class Slurm(StrictModel):
    gpu_partition: str | None = None
    max_minutes: int | None = Field(default=None, ge=1)


class Config(Setup):
    experiment: Name | None = None
    datasets: Some[DatasetConfig]
    seeds: Some[Annotated[int, Field(ge=0, lt=2**31)]] = [0, 1, 2]
    root: UserPath | None = None
    data_dir: UserPath = Path("data")
    device: Device = "auto"
    extract: Extract = Extract()
    variants: list[Variant] = []
    sweep: dict[str, Any] = {}
    only: Only = Only()
    display_names: dict[str, str] = {}
    slurm: Slurm = Slurm()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        what = "data set names (one entry can have several sets of features)"
        require_distinct((dataset.name for dataset in self.datasets), what)
        names = [DEFAULT_VARIANT, *(variant.name for variant in self.all_variants)]
        require_distinct(names, "variant names")
        return self

    @cached_property
    def all_variants(self) -> list[Variant]:
        """The variants as they are written, then those of the sweep."""
        swept = (point.variant for point in sweep_points(self.sweep, self.methods))
        return [*self.variants, *(validated(Variant, v, "sweep") for v in swept)]

    @property
    def folder(self) -> str:
        """Where the tables and figures go."""
        return f"{EXPERIMENTS}/{self.experiment}" if self.experiment else "results"

    def setups(self) -> dict[str, Setup]:
        """Return the default setup and each variant's, by name."""
        base = self.model_dump(include=set(Setup.model_fields))
        setups = {DEFAULT_VARIANT: Setup(**base)}
        for variant in self.all_variants:
            changes = variant.model_extra or {}
            if changes.get("backbone", self.backbone) != self.backbone:
                changes = {"weights": None, "backbone_name": None, **changes}
            where = f"variant {variant.name!r}"
            setups[variant.name] = validated(Setup, _merged(base, changes), where)
        return setups

    def dataset_options(
        self, dataset: str, variant: str, method: str
    ) -> dict[str, Any]:
        """Pick the options that a data set gives a method, and a variant leaves alone."""
        entry = next(entry for entry in self.datasets if entry.name == dataset)
        changes = next(
            (v.model_extra for v in self.all_variants if v.name == variant), {}
        )
        varied = (changes or {}).get("options", {}).get(method, {})
        own = entry.options.get(method, {})
        return {key: value for key, value in own.items() if key not in varied}


def validated(model: type[Model], values: Mapping[str, Any], where: str) -> Model:
    """Build a model, turning pydantic's findings into one plain message."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = "; ".join(_describe(fault) for fault in error.errors())
        raise CrowError(f"{where}: {faults}") from None


def _describe(fault: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in fault["loc"] if "[" not in str(part))
    if fault["type"] == "extra_forbidden":
        return f"unknown key {key!r}"
    if fault["type"] == "missing":
        return f"missing key {key!r}"
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}".removeprefix(": ")
    quote = " (put quotes around it)" if isinstance(fault["input"], bool) else ""
    return f"{key}: {fault['msg']}, not {fault['input']!r}{quote}"


def _merged(base: Any, changes: Any) -> Any:
    """Merge as Snakemake merges config files: mappings by key, all else replaced."""
    if not (isinstance(base, Mapping) and isinstance(changes, Mapping)):
        return changes
    return {**base, **{k: _merged(base.get(k), v) for k, v in changes.items()}}
