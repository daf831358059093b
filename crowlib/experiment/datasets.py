"""A configured data set, checked against what is on disk."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from pathlib import Path

import numpy as np

from crowlib.artifacts import manifests
from crowlib.artifacts.files import read_origin
from crowlib.core import limits
from crowlib.core.errors import CrowError, listing, unknown
from crowlib.data.benchmarks import BENCHMARKS, Benchmark
from crowlib.data.class_folders import class_name
from crowlib.data.decoding.scales import Scales
from crowlib.data.downloads import image_root
from crowlib.data.files import ImageFiles, is_file
from crowlib.data.labelled import Labelled, list_domain
from crowlib.data.precomputed import list_npz
from crowlib.data.textfiles import read_lines
from crowlib.experiment.config import (
    Config,
    DatasetConfig,
    SplitConfig,
    require_distinct,
)
from crowlib.experiment.extraction import STORE
from crowlib.experiment.provision import Download, find_download
from crowlib.experiment.splits import Split, resolve_split
from crowlib.features.deep import fix_scales

EMOJI_FOLDER = "results/images/emoji"
EMOJI_RECEIPT = f"{EMOJI_FOLDER}.txt"


@dataclass(frozen=True)
class Survey:
    """What is on disk for a domain.

    Attributes
    ----------
    sizes : the number of images in each class; None until they are fetched
    state : text that changes exactly when an image or a label does
    awaits : the workflow's output that provides the images, if there is one
    """

    sizes: Counter[str] | None
    state: str
    awaits: str | None
    download: Download | None


class Dataset:
    """Domains, pairs and classes. A domain is surveyed when it is first needed.

    With ``rescan`` false an existing manifest is believed, which spares each cluster
    job from walking the folders that the main process has just checked.
    """

    def __init__(self, entry: DatasetConfig, config: Config, *, rescan: bool) -> None:
        self._rescan = rescan
        self.surveys: dict[str, Survey] = {}
        self._files: dict[str, ImageFiles] = {}
        self.warnings: list[str] = []
        self.entry, self.name = entry, entry.name
        self.benchmark_name, self.benchmark = _find_benchmark(entry)
        known = self.benchmark
        self.domains = list(entry.domains or (known.domains if known else []))
        self.splits = entry.splits or [
            SplitConfig.model_validate(text) for text in (known.splits if known else [])
        ]
        for key, value in ("domains", self.domains), ("splits", self.splits):
            if not value:
                raise CrowError(f"data set {self.name!r} needs the key {key!r}")
        self.pairs = self._pairs()
        self._given_root = entry.root or config.root
        if not (self._given_root or entry.features or known):
            raise CrowError(f"data set {self.name!r} needs root, features or benchmark")
        folder = (known and known.folder) or str(self.benchmark_name)
        self._default_root = config.data_dir / folder

    @property
    def root(self) -> Path:
        """The folder that holds the domains' images, or will."""
        if self.benchmark_name == "emoji" and not self._given_root:
            return Path(EMOJI_FOLDER)
        root = self._given_root or self._default_root
        archives = self.benchmark.archives if self.benchmark else ()
        return image_root(root, archives[0]) if archives else root

    @property
    def has_images(self) -> bool:
        return bool(self._given_root or not self.entry.features)

    @cached_property
    def all_pairs(self) -> list[tuple[str, str]]:
        """The pairs that a complete row has: a benchmark's own, whichever were chosen."""
        known = self.benchmark or BENCHMARKS.get(self.name)
        if not (known and set(self.domains) <= set(known.domains)):
            return self.pairs
        standard = known.pairs or permutations(known.domains, 2)
        return [*dict.fromkeys([*standard, *self.pairs])]

    def npz(self, domain: str, backbone: str | None = None) -> Path | None:
        """Locate a domain's precomputed features: one backbone's, or the first set."""
        if not (sets := self.entry.feature_sets):
            return None
        return sets[backbone or next(iter(sets))] / f"{domain}.npz"

    def image_folder(self, domain: str) -> Path:
        """Find the folder where the ``paths`` of precomputed features start."""
        npz = self.npz(domain)
        assert npz
        if not self.has_images:
            raise CrowError(
                f"this figure shows images, but data set {self.name!r} has only "
                "features; give it a root as well"
            )
        first = list_npz(npz).files.paths[0]
        # Office-31 has its classes in DOMAIN/images.
        for folder in self.root / domain, self.root / domain / "images", self.root:
            if is_file(folder / first):
                return folder
        raise CrowError(
            f"to show images, the paths in {npz} must start at {self.root / domain} or "
            f"{self.root}, but neither holds {first!r}"
        )

    def survey(self, domain: str) -> Survey:
        if domain not in self.surveys:
            self.surveys[domain] = self._survey(domain)
        return self.surveys[domain]

    @cached_property
    def scales(self) -> Scales:
        """The scales of deep images, which all domains share. No benchmark has any."""
        if self.benchmark or self.entry.features:
            return {}
        lists = [self._files.get(d) or self._list(d).files for d in self.domains]
        return fix_scales(lists, STORE)

    def state(self, domain: str) -> str:
        """Text that changes exactly when a domain's image, label or scale does."""
        scales = f" {json.dumps(self.scales)}" if self.scales else ""
        return self.survey(domain).state + scales

    def count_images(self, domain: str) -> int:
        """Count the images on disk or, before they are fetched, as published."""
        if sizes := self.survey(domain).sizes:
            return sizes.total()
        return self.benchmark.n_images.get(domain, 0) if self.benchmark else 0

    def classes_in(self, domain: str) -> set[str]:
        return set(self.survey(domain).sizes or self.order)

    def present(self, names: Sequence[str], domain: str) -> list[str]:
        """Keep the classes that a domain has images of."""
        classes = self.classes_in(domain)
        return [name for name in names if name in classes]

    @cached_property
    def order(self) -> list[str]:
        """All classes; the last ones are the unseen."""
        declared = self.declared_order
        if declared and self.entry.class_order is None:
            return declared
        found = {name for d in self.domains for name in self.survey(d).sizes or []}
        if declared is None:
            numbered = all(re.fullmatch("0|[1-9][0-9]*", name) for name in found)
            return sorted(found, key=int if numbered else None)
        faults = [
            f"{fault} {listing(sorted(names))}"
            for fault, names in (
                ("it lacks", found - set(declared)),
                ("no domain has", set(declared) - found),
            )
            if names and found
        ]
        if faults:
            raise CrowError(
                f"class_order does not fit data set {self.name!r}: {'; '.join(faults)}"
            )
        return declared

    def split(self, split: SplitConfig, shuffle: int | None) -> Split:
        order = unida_order = self.order
        known = self.benchmark or BENCHMARKS.get(self.name)
        if shuffle is not None:
            order = unida_order = (
                np.random.default_rng(shuffle).permutation(order).tolist()
            )
        elif known and known.unida_order and order == list(known.classes):
            unida_order = list(known.unida_order)
        try:
            return resolve_split(split, order, unida_order)
        except CrowError as error:
            raise CrowError(f"data set {self.name!r}: {error}") from None

    @cached_property
    def declared_order(self) -> list[str] | None:
        given = self.entry.class_order
        if given is None:
            return list(self.benchmark.classes) if self.benchmark else None
        lines = (
            dict(read_lines(given, limits.NAMES_BYTES)).values()
            if isinstance(given, Path)
            else given
        )
        names = [class_name(line) for line in lines]
        require_distinct(names, f"the names in class_order of {self.name!r}")
        return names

    def _pairs(self) -> list[tuple[str, str]]:
        standard = self.benchmark and not self.entry.domains and self.benchmark.pairs
        pairs = list(self.entry.pairs or standard or permutations(self.domains, 2))
        if not pairs:
            raise CrowError(f"data set {self.name!r} needs at least two domains")
        if same := [source for source, target in pairs if source == target]:
            raise CrowError(
                f"data set {self.name!r}: {same[0]} cannot be both source and target, "
                "since a method would be scored on the rows that it learned from"
            )
        for domain in (domain for pair in pairs for domain in pair):
            if domain not in self.domains:
                raise unknown(f"domain of {self.name!r}:", domain, self.domains)
        return pairs

    def _survey(self, domain: str) -> Survey:
        awaits, download, pending = None, None, False
        # Nothing is ever put in a root that the user gave.
        if self.benchmark and not (self._given_root or self.entry.features):
            if self.benchmark_name == "emoji":
                awaits, pending = EMOJI_RECEIPT, not Path(EMOJI_FOLDER).is_dir()
            elif archive := self.benchmark.archive_of(domain):
                download = find_download(archive, self._default_root, domain)
        if download:
            awaits, pending = download.receipt, download.pending
        sizes, state = (None, "pending") if pending else self._inspect(domain)
        return Survey(sizes, state, awaits, download)

    def _inspect(self, domain: str) -> tuple[Counter[str], str]:
        """Count a domain's images by class, and digest its listing.

        A manifest that was planned before its images were fetched has the state
        ``pending``, which it keeps for as long as it is up to date.
        """
        manifest = Path(f"results/manifests/{self.name}/{domain}.h5")
        recorded = _recorded(manifest)
        if recorded and not self._rescan:
            return Counter(manifests.read_labels(manifest)), recorded["state"]
        found = self._list(domain)
        self.warnings += found.warnings
        digest = found.digest()
        current = recorded.get("digest") == digest
        return Counter(found.labels), recorded["state"] if current else digest

    def _list(self, domain: str) -> Labelled:
        if npz := self.npz(domain):
            for name in self.entry.feature_sets:
                if not is_file(other := self.npz(domain, name) or npz):
                    raise CrowError(f"the feature file {other} does not exist")
            return list_npz(npz)
        order, level = self.declared_order, self.entry.class_level
        found = list_domain(self.root, domain, order, self.domains, level)
        if not self.benchmark:
            self._files[domain] = found.files
        return found


def describe_oddities(dataset: Dataset, domain: str) -> Iterator[str]:
    """Say how a benchmark's domain differs from the published one."""
    known, sizes = dataset.benchmark, dataset.survey(domain).sizes
    if not (known and sizes):
        return
    where = f"{dataset.name}/{domain}"
    if len(sizes) != len(known.classes):
        yield f"{where} has {len(sizes)} classes; {len(known.classes)} were expected"
    strangers = sorted(set(sizes) - set(known.classes))
    if strangers and not dataset.entry.class_order:
        yield f"{where} has classes that no split names: {listing(strangers)}"
    if sizes.total() != (expected := known.n_images.get(domain, sizes.total())):
        archive, advice = known.archive_of(domain), ""
        if archive and archive.lists and sizes.total() > expected:
            names = " and ".join(file.name for file in archive.lists)
            advice = f". To leave out the duplicates, join {names} as {domain}.txt"
        yield f"{where} has {sizes.total():,} images; {expected:,} were expected{advice}"


def slug(name: str) -> str:
    """Turn the name of a split, a method or a model into one part of a path."""
    return re.sub(r"[^\w.+ -]|^[. ]| $", "-", name)


def _recorded(manifest: Path) -> dict[str, str]:
    try:
        return read_origin(manifest)
    except CrowError:  # Missing or damaged, so it will be made again.
        return {}


def _find_benchmark(entry: DatasetConfig) -> tuple[str | None, Benchmark | None]:
    """Look up an entry's benchmark; an incomplete entry may go by its own name."""
    name = entry.benchmark
    complete = (entry.root or entry.features) and entry.domains and entry.splits
    if not (name or complete) and entry.name in BENCHMARKS:
        name = entry.name
    if name and name not in BENCHMARKS:
        raise unknown("benchmark", name, BENCHMARKS)
    return name, BENCHMARKS[name] if name else None
