"""Plan ``crow run encode``, which fills the cache that ``crow discover`` reads.

It lists the images and chooses the backbone with that command's own functions, so that
the two agree on every key in the cache.
"""

from collections.abc import Mapping
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from crowlib.core.devices import Device
from crowlib.core.errors import CrowError
from crowlib.core.validation import StrictModel
from crowlib.core.wording import as_typed
from crowlib.data.class_folders import ClassLevel, checked_level
from crowlib.data.files import ImageFiles
from crowlib.experiment.config import Slurm, UserPath, validated
from crowlib.features.deep import joined
from crowlib.features.embedder import default_cache
from crowlib.features.recipe import check_precision
from crowlib.features.settings import Extract
from crowlib.project.inputs.backbone import choose_backbone
from crowlib.project.inputs.source import is_npz, read_source
from crowlib.project.inputs.target import list_target
from crowlib.project.store import folder


def _as_typed(value: Any) -> Any:
    if isinstance(value, int | float):  # Snakemake reads 2024_06 as 202406.
        raise CrowError(f"it was read as {value}; write the path with ./ in front")
    return value


Place = Annotated[UserPath, BeforeValidator(_as_typed), AfterValidator(Path.absolute)]


class EncodingConfig(StrictModel):
    """The arguments of ``crow discover`` that decide features, and the jobs' settings."""

    source: Place | None = None
    target: Place
    out: Place
    cache: Place | None = None
    class_level: Annotated[ClassLevel | None, BeforeValidator(checked_level)] = None
    backbone: str | None = None
    weights: Place | None = None
    device: Device = "auto"
    extract: Extract = Extract()
    slurm: Slurm = Slurm()


class EncodingPlan:
    """What to encode, and how. A project in ``out`` keeps its way of encoding.

    Attributes
    ----------
    scales : those of deep images so far. None scales each image alone.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.config = config = validated(EncodingConfig, values, "configuration")
        for side in filter(None, [config.source, config.target]):
            if is_npz(side):
                raise CrowError(f"{side} holds features already, and no images")
        has_project = folder.has_model(config.out)
        saved = folder.open_model(config.out)[0].backbone if has_project else None
        spec = choose_backbone(
            config.backbone,
            config.weights,
            saved,
            has_features=False,
            needs_backbone=True,
        )
        assert spec
        self.backbone, self.scales = spec, saved.scales if saved else {}
        self.cache = config.cache or default_cache()
        if saved and saved.name == spec.name and config.extract.precision == "auto":
            extract = config.extract.model_copy(update={"precision": saved.precision})
            self.config = config.model_copy(update={"extract": extract})
        self.precision = self.config.extract.precision
        check_precision(spec, self.precision)
        made = saved and (saved.identity, saved.precision)
        self._is_batch = not config.source and made == (spec.identity, self.precision)

    @cached_property
    def files(self) -> ImageFiles:
        """The images of both sides. Of a cluster's jobs, only the first lists them."""
        source, target, out = self.config.source, self.config.target, self.config.out
        if not source:
            return joined([list_target(target, [out]).files])
        labelled = read_source(source, (target, out), self.config.class_level)
        listed = list_target(target, [source, out, *labelled.images])
        return joined([labelled.files, listed.files])

    @property
    def n_shards(self) -> int:
        return ceil(len(self.files) / self.config.extract.shard_size)

    def next_command(self) -> str:
        """Spell out the command that uses the features."""
        config = self.config
        options: dict[str, Any] = {"--cache": self.cache, "--weights": config.weights}
        if self._is_batch:
            words = ["add", config.out, config.target]
        else:
            words = ["discover", *filter(None, [config.source]), config.target]
            options |= {
                "--backbone": config.backbone,
                "--precision": None if self.precision == "auto" else self.precision,
                "--class-level": config.class_level,
                "--out": config.out,
            }
        given = (word for pair in options.items() if pair[1] for word in pair)
        return as_typed("crow", *words, *given)
