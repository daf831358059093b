"""Cases: every combination of variant, data set, split and pair that is asked for."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from crowlib.core import limits
from crowlib.core.errors import CrowError, listing, unknown
from crowlib.experiment.config import DEFAULT_VARIANT, Config, Setup
from crowlib.experiment.datasets import Dataset, slug
from crowlib.experiment.splits import Split
from crowlib.features.backbones.registry import BackboneSpec, backbone_spec
from crowlib.features.recipe import check_precision
from crowlib.methods.registry import method_traits


@dataclass(frozen=True)
class Case:
    """One problem, which each of the variant's methods solves for every seed.

    ``backbone`` is None for precomputed features, which have only a ``backbone_name``.
    """

    variant: str
    setup: Setup
    backbone: BackboneSpec | None
    backbone_name: str
    dataset: Dataset
    split: Split
    source: str
    target: str

    @cached_property
    def seen(self) -> list[str]:
        """The classes that the source teaches."""
        return self.dataset.present(self.split.source_classes, self.source)

    @cached_property
    def target_classes(self) -> list[str]:
        return self.dataset.present(self.split.target_classes, self.target)

    @cached_property
    def unseen(self) -> list[str]:
        seen = set(self.seen)
        return [name for name in self.target_classes if name not in seen]

    @cached_property
    def wildcards(self) -> dict[str, str]:
        """The parts of this case's paths.

        ``rows`` is ``all``, or names the classes that the split keeps in the target.
        """
        shuffle, kept = self.setup.shuffle_classes, sorted(self.target_classes)
        subset = f"subset-{hashlib.sha256(ascii(kept).encode()).hexdigest()[:8]}"
        whole = len(kept) == len(self.dataset.classes_in(self.target))
        suffix = "" if shuffle is None else f"-shuffle{shuffle}"
        return {
            "backbone": slug(self.backbone_name),
            "dataset": self.dataset.name,
            "source": self.source,
            "target": self.target,
            "split": slug(self.split.name) + suffix,
            "rows": "all" if whole else subset,
        }


def list_cases(
    config: Config,
    setups: Mapping[str, Setup],
    datasets: Mapping[str, Dataset],
    warn: Callable[[str], None],
) -> list[Case]:
    """Check the configuration against the data, and return the cases to run."""
    _check_names(config, datasets, setups)
    cases = [
        case
        for variant in setups
        if _chosen(variant, config.only.variants)
        for dataset in datasets.values()
        if _chosen(dataset.name, config.only.datasets)
        for case in _dataset_cases(config, variant, setups, dataset, warn)
    ]
    for case in cases:
        _check_case(case, warn)
    return cases


def check_method(case: Case, method: str) -> None:
    """Refuse a method that needs more than the case's backbone has."""
    traits, backbone = method_traits(method), case.backbone
    if trains_blocks(case.setup, method) and not (backbone and backbone.has_tail):
        raise CrowError(
            "finetune.train 'blocks' needs images and a backbone with a trainable "
            f"tail, but data set {case.dataset.name!r} uses {case.backbone_name!r} "
            "features; choose 'head' or 'none'"
        )
    if traits.needs_names and not (backbone and backbone.has_text):
        raise CrowError(
            f"method {method!r} needs a backbone with a text encoder, such as "
            f"clip-vit-b16; {case.backbone_name!r} has none"
        )


def trains_blocks(setup: Setup, method: str) -> bool:
    return setup.finetune.train == "blocks" and "finetune" in method_traits(method).uses


def _dataset_cases(
    config: Config,
    variant: str,
    setups: Mapping[str, Setup],
    dataset: Dataset,
    warn: Callable[[str], None],
) -> Iterator[Case]:
    setup, only = setups[variant], config.only
    backbone: BackboneSpec | None = backbone_spec(setup.backbone, setup.weights)
    if dataset.entry.features:
        backbone, default = None, setups[DEFAULT_VARIANT]
        if (setup.backbone, setup.weights) != (default.backbone, default.weights):
            warn(
                f"variant {variant!r} changes the backbone, so it passes over "
                f"{dataset.name!r}, whose features are precomputed"
            )
            return
    if backbone:
        check_precision(backbone, config.extract.precision)
    splits = next((v.splits for v in config.all_variants if v.name == variant), None)
    names = dataset.entry.feature_sets or [setup.backbone_name or setup.backbone]
    pairs = [pair for pair in dataset.pairs if _chosen(pair, only.pairs)]
    for entry in dataset.splits if splits is None else splits.get(dataset.name, []):
        if pairs and _chosen(entry.name, only.splits):
            split = dataset.split(entry, setup.shuffle_classes)
            for name, pair in product(names, pairs):
                yield Case(variant, setup, backbone, name, dataset, split, *pair)


def _chosen(item: object, only: Collection[object] | None) -> bool:
    return only is None or item in only


def _check_names(
    config: Config, datasets: Mapping[str, Dataset], setups: Mapping[str, Setup]
) -> None:
    only = config.only
    named = [name for variant in config.all_variants for name in variant.splits or {}]
    methods = {name: None for setup in setups.values() for name in setup.methods}
    for what, names, known in (
        ("data set", [*named, *(only.datasets or [])], list(datasets)),
        ("variant", only.variants or [], list(setups)),
        ("method of this run", only.methods or [], list(methods)),
    ):
        for name in names:
            if name not in known:
                raise unknown(what, name, known)
    if config.root and len(only.datasets or datasets) > 1:
        raise CrowError(
            "the top-level root is for a run with one data set; give each data set its "
            "own root, or set data_dir to the folder that holds them all"
        )


def _check_case(case: Case, warn: Callable[[str], None]) -> None:
    name, split = case.dataset.name, case.split
    where = f"data set {name!r}, split {split.name}"
    seen, target_classes = case.seen, case.target_classes
    if not seen:
        raise CrowError(f"{where}: {case.source} has none of the seen classes")
    if not case.dataset.classes_in(case.source) & case.dataset.classes_in(case.target):
        raise CrowError(
            f"data set {name!r}: {case.source} and {case.target} share no class name. "
            f"The first has {listing(seen, 4)} and the second {listing(target_classes, 4)}"
        )
    if absent := set(split.shared).intersection(target_classes).difference(seen):
        warn(
            f"{name}/{case.source} has no images of {listing(sorted(absent))}, which "
            "are therefore scored as unseen when it is the source"
        )
    if (sizes := case.dataset.survey(case.target).sizes) is not None:
        n_images = sum(sizes[label] for label in target_classes)
        count = case.setup.class_count
        wanted = count if isinstance(count, int) else len(split.target_classes)
        limits.CLASSES.check(wanted, f"{where}: class_count")
        if wanted > n_images:
            raise CrowError(
                f"{where}: cannot form {wanted} clusters from the {n_images} images of "
                f"{case.target}; that is more clusters than images"
            )
