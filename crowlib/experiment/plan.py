"""Validate a configuration against the data, and list the files that it asks for.

The rules say how each file is made. They come here only to look up what their wildcards
stand for. Nothing here imports torch.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from crowlib.core.errors import CrowError
from crowlib.experiment.cases import Case, check_method, list_cases
from crowlib.experiment.config import DEFAULT_VARIANT, Config, Options, Setup, validated
from crowlib.experiment.datasets import Dataset, describe_oddities, slug
from crowlib.experiment.methods import method_options
from crowlib.experiment.provision import Download, describe_missing
from crowlib.methods.registry import method_class, method_traits

CASE = "{backbone}/{dataset}/{source}/{target}/{split}"
# The settings that each of CROW's stages depends on, itself or through its inputs.
# Variants that agree on them share the stage's file.
_CLUSTER = ("logit_scale", "clustering")
_MATCH = (*_CLUSTER, "class_count", "matching")
DEPENDS_ON = {
    "seen_prototypes": ("logit_scale",),
    "cluster": _CLUSTER,
    "match": _MATCH,
    "finetune": (*_MATCH, "finetune"),
}


@dataclass(frozen=True)
class Trial:
    """One method on one case. ``key`` is the path of its files within their folders."""

    case: Case
    method: str
    key: str

    @property
    def predictions(self) -> str:
        return f"results/predictions/{self.key}.h5"

    @property
    def scores(self) -> str:
        """The path of its scores within the experiment's folder."""
        dataset = "{backbone}/{dataset}".format_map(self.case.wildcards)
        return f"scores/{slug(self.method)}/{dataset}/{self.case.variant}.csv"


class Plan:
    """A valid configuration, with its data sets and trials.

    Attributes
    ----------
    setups : the settings of each variant, by name
    tags : the variant that each name in a stage's path stands for
    scored : the trials in each score file, by its path
    warnings : an ordered set of messages to show before a run
    """

    def __init__(self, values: Mapping[str, Any], *, rescan: bool = True) -> None:
        self.config = config = validated(Config, values, "configuration")
        self.setups = config.setups()
        self.warnings: dict[str, None] = {}
        for setup in self.setups.values():
            check_options(setup)
        for entry in config.datasets:
            _check_options(entry.options, f" on {entry.name!r}")
        self.tags = {name: name for name in self.setups}
        self._settled: dict[tuple[str, ...], str] = {}
        self.datasets = {
            entry.name: Dataset(entry, config, rescan=rescan)
            for entry in config.datasets
        }
        self.trials = [
            self._trial(case, method)
            for case in list_cases(config, self.setups, self.datasets, self._warn)
            for method in case.setup.methods
            if config.only.methods is None or method in config.only.methods
        ]
        if not self.trials:
            chosen = config.only.model_dump(exclude_none=True)
            raise CrowError(f"nothing in the configuration matches only: {chosen}")
        self.scored: dict[str, list[Trial]] = {}
        for trial in self.trials:
            self.scored.setdefault(f"{config.folder}/{trial.scores}", []).append(trial)
        # A job on a cluster is asked for by its path alone.
        for variant in self.setups:
            for stage in DEPENDS_ON:
                self.tag(variant, stage)
        self._cases = list({id(t.case): t.case for t in self.trials}.values())
        self._indexes: dict[tuple[str, ...], dict[tuple[str, ...], Case]] = {}
        self.methods = {slug(trial.method): trial.method for trial in self.trials}
        self._require_distinct_paths()
        self.warnings |= dict.fromkeys(self._data_warnings())

    @property
    def downloads(self) -> list[Download]:
        surveys = (s for data in self.datasets.values() for s in data.surveys.values())
        return [survey.download for survey in surveys if survey.download]

    def feature_files(self) -> list[str]:
        pattern = "results/features/{backbone}/{dataset}/{domain}.h5"
        return [
            *dict.fromkeys(
                pattern.format(**case.wildcards, domain=domain)
                for case in self._cases
                for domain in (case.source, case.target)
            )
        ]

    def prediction_lists(self) -> list[str]:
        return [*dict.fromkeys(f"results/predictions/{t.key}.csv" for t in self.trials)]

    def tag(self, variant: str, stage: str) -> str:
        """Name a variant's file of one of CROW's stages, so that equal settings share it.

        The name is that of the first variant with those settings. Experiments share the
        stages' folders, so there any but the built-in settings are named by a digest.
        """

        def settings(name: str | None) -> Any:
            setup = Setup() if name is None else self.setups[name]
            return _values(setup, DEPENDS_ON[stage])

        return self._tag(variant, (stage,), settings)

    def options(self, variant: str, method: str, dataset: Dataset) -> dict[str, Any]:
        """Settle the options that a method runs with."""
        own = self.config.dataset_options(dataset.name, variant, method)
        return method_options(method, self.setups[variant], dataset, own)

    def case(self, wildcards: Mapping[str, str]) -> Case:
        """Find a case that has these parts in its paths.

        Its data, classes and backbone are those that the wildcards stand for. Its
        variant need not be, since variants share files: look that up in ``tags``.
        """
        names = tuple(name for name in self._cases[0].wildcards if name in wildcards)
        if names not in self._indexes:
            self._indexes[names] = {
                tuple(case.wildcards[name] for name in names): case
                for case in reversed(self._cases)
            }
        return self._indexes[names][tuple(wildcards[name] for name in names)]

    def _trial(self, case: Case, method: str) -> Trial:
        check_method(case, method)
        if method == "crow":
            tag = self.tag(case.variant, "finetune")
        else:
            tag = self._method_tag(case.variant, method, case.dataset)
        key = f"{slug(method)}/{CASE.format_map(case.wildcards)}/{tag}"
        return Trial(case, method, key)

    def _method_tag(self, variant: str, method: str, dataset: Dataset) -> str:
        keys = (*method_traits(method).uses, "class_count")

        def settings(name: str | None) -> Any:
            options = method_options(method, Setup(), dataset, {})
            if name is not None:
                options = self.options(name, method, dataset)
            setup = Setup() if name is None else self.setups[name]
            return [method, dataset.name, _values(setup, keys), options]

        return self._tag(variant, (method, dataset.name), settings)

    def _tag(
        self,
        variant: str,
        stage: tuple[str, ...],
        settings: Callable[[str | None], Any],
    ) -> str:
        """Name a stage's file, given a variant's settings for it, or the built-in ones."""
        if (variant, *stage) in self._settled:
            return self._settled[variant, *stage]
        own = settings(variant)
        if not self.config.experiment:
            tag = next(name for name in self.setups if settings(name) == own)
        elif own == settings(None) == settings(DEFAULT_VARIANT):
            tag = DEFAULT_VARIANT
        else:
            text = json.dumps(own, sort_keys=True, default=str)
            tag = f"settings-{hashlib.sha256(text.encode()).hexdigest()[:10]}"
            self.tags.setdefault(tag, variant)
        return self._settled.setdefault((variant, *stage), tag)

    def _require_distinct_paths(self) -> None:
        """Refuse two backbones, splits or methods that have one name in paths."""
        meanings: dict[tuple[str, ...], object] = {}
        for trial in self.trials:
            case, names = trial.case, trial.case.wildcards
            split = case.split.source_classes, case.split.target_classes
            backbone = case.backbone or case.backbone_name
            for key, meaning in {
                ("backbones", names["backbone"], names["dataset"]): backbone,
                ("splits", names["split"], names["dataset"]): split,
                ("methods", slug(trial.method)): trial.method,
            }.items():
                if meanings.setdefault(key, meaning) != meaning:
                    raise CrowError(
                        f"two different {key[0]} would both write to {key[1]!r}. Give "
                        "them distinct names; a variant that changes the weights needs "
                        "a backbone_name"
                    )

    def _data_warnings(self) -> Iterator[str]:
        for dataset in self.datasets.values():
            yield from dataset.warnings
            for domain in dataset.surveys:
                yield from describe_oddities(dataset, domain)
        yield from describe_missing(self.downloads, self.config.data_dir)

    def _warn(self, message: str) -> None:
        self.warnings[message] = None


def check_options(setup: Setup) -> None:
    """Refuse unknown methods and options. Only a method with options is imported."""
    for name in setup.methods:
        method_traits(name)
    _check_options(setup.options)


def _check_options(by_method: Options, where: str = "") -> None:
    for name, options in by_method.items():
        validated(method_class(name).Options, options, f"options of {name}{where}")


def _values(setup: Setup, keys: Iterable[str]) -> dict[str, Any]:
    return setup.model_dump(mode="json", include=set(keys))
