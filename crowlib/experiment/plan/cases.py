"""Cases: every combination of variant, data set, split and pair that is asked for."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from crowlib.core.errors import CrowError, listing, unknown
from crowlib.experiment.config import DEFAULT_VARIANT, Setup, SplitConfig
from crowlib.experiment.plan.datasets import Dataset, slug
from crowlib.experiment.plan.graph import Graph
from crowlib.experiment.splits import Split
from crowlib.features.backbones.registry import BackboneSpec, backbone_spec


@dataclass(frozen=True)
class Case:
    """One problem, which each of the setup's methods solves for every seed.

    Attributes
    ----------
    setups : the setup of every variant, by name
    backbone : None for precomputed features
    """

    variant: str
    setups: dict[str, Setup]
    backbone: BackboneSpec | None
    dataset: Dataset
    split: Split
    source: str
    target: str

    @property
    def setup(self) -> Setup:
        return self.setups[self.variant]

    @property
    def backbone_name(self) -> str:
        if self.backbone is None:
            return self.dataset.entry.backbone_name
        return self.setup.backbone_name or self.setup.backbone

    @property
    def seen(self) -> list[str]:
        """The classes that the source teaches."""
        present = self.dataset.classes_in(self.source)
        names = [*self.split.shared, *self.split.source_private]
        return [name for name in names if name in present]

    @property
    def target_classes(self) -> list[str]:
        present = self.dataset.classes_in(self.target)
        names = [*self.split.shared, *self.split.unseen]
        return [name for name in names if name in present]

    @property
    def unseen(self) -> list[str]:
        seen = set(self.seen)
        return [name for name in self.target_classes if name not in seen]

    @property
    def dataset_key(self) -> str:
        return f"{slug(self.backbone_name)}/{self.dataset.name}"

    @property
    def split_key(self) -> str:
        shuffle = self.setup.shuffle_classes
        return slug(self.split.name) + ("" if shuffle is None else f"-shuffle{shuffle}")

    @property
    def key(self) -> str:
        return f"{self.dataset_key}/{self.source}/{self.target}/{self.split_key}"

    def tag(self, *keys: str) -> str:
        """The first variant that agrees with this one on the given keys.

        It ends a stage's path, so variants share each stage that they leave unchanged.
        """
        return next(
            name
            for name, other in self.setups.items()
            if all(getattr(other, key) == getattr(self.setup, key) for key in keys)
        )


def list_cases(graph: Graph, *, rescan: bool) -> list[Case]:
    """Check the configuration against the data, and return the cases to run."""
    config, only = graph.config, graph.config.only
    setups = config.setups()
    datasets = {e.name: Dataset(graph, e, rescan=rescan) for e in config.datasets}
    _check_names(graph, datasets, setups)
    splits = {variant.name: variant.splits for variant in config.variants}
    cases = [
        case
        for variant in setups
        if _chosen(variant, only.variants)
        for dataset in datasets.values()
        if _chosen(dataset.name, only.datasets)
        for case in _dataset_cases(graph, variant, setups, dataset, splits.get(variant))
    ]
    for case in cases:
        _check_case(graph, case)
    return cases


def _dataset_cases(
    graph: Graph,
    variant: str,
    setups: dict[str, Setup],
    dataset: Dataset,
    splits: dict[str, list[SplitConfig]] | None,
) -> Iterator[Case]:
    setup, only = setups[variant], graph.config.only
    backbone: BackboneSpec | None = backbone_spec(setup.backbone, setup.weights)
    if dataset.entry.features:
        backbone, default = None, setups[DEFAULT_VARIANT]
        if (setup.backbone, setup.weights) != (default.backbone, default.weights):
            graph.warn(
                f"variant {variant!r} changes the backbone, so it passes over "
                f"{dataset.name!r}, whose features are precomputed"
            )
            return
    pairs = [pair for pair in dataset.pairs if _chosen(pair, only.pairs)]
    for entry in dataset.splits if splits is None else splits.get(dataset.name, []):
        if pairs and _chosen(entry.name, only.splits):
            split = dataset.split(entry, setup.shuffle_classes)
            for pair in pairs:
                yield Case(variant, setups, backbone, dataset, split, *pair)


def _chosen(item: object, only: Collection[object] | None) -> bool:
    return only is None or item in only


def _check_names(
    graph: Graph, datasets: dict[str, Dataset], setups: dict[str, Setup]
) -> None:
    config, only = graph.config, graph.config.only
    named = [name for variant in config.variants for name in variant.splits or {}]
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


def _check_case(graph: Graph, case: Case) -> None:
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
        graph.warn(
            f"{name}/{case.source} has no images of {listing(sorted(absent))}, which "
            "are therefore scored as unseen when it is the source"
        )
    if (sizes := case.dataset.survey(case.target).sizes) is not None:
        n_images = sum(sizes[label] for label in target_classes)
        count = case.setup.class_count
        wanted = (
            count if isinstance(count, int) else len([*split.shared, *split.unseen])
        )
        if wanted > n_images:
            raise CrowError(
                f"{where}: cannot form {wanted} clusters from the {n_images} images of "
                f"{case.target}; that is more clusters than images"
            )
