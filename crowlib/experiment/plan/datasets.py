"""A configured data set, checked against what is on disk."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from pathlib import Path

import numpy as np

from crowlib.artifacts import manifests
from crowlib.core.errors import CrowError, listing, unknown
from crowlib.data.benchmarks import BENCHMARKS, Benchmark
from crowlib.data.labelled import class_name, list_domain
from crowlib.data.precomputed import list_npz
from crowlib.data.textfiles import read_lines
from crowlib.experiment.config import DatasetConfig, SplitConfig, require_distinct
from crowlib.experiment.plan import provision
from crowlib.experiment.plan.graph import Graph
from crowlib.experiment.splits import Split, resolve_split


@dataclass(frozen=True)
class Survey:
    """A domain's manifest, and its images per class: None until they are fetched."""

    manifest: str
    sizes: Counter[str] | None


class Dataset:
    """Domains, pairs and classes. A domain is surveyed when it is first needed.

    With ``rescan`` false an existing manifest is believed, which spares each cluster
    job from walking the folders that the main process has just checked.
    """

    def __init__(self, graph: Graph, entry: DatasetConfig, *, rescan: bool) -> None:
        self._graph, self._rescan = graph, rescan
        self._surveys: dict[str, Survey] = {}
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
        self.given_root = entry.root or graph.config.root
        if not (self.given_root or entry.features or known):
            raise CrowError(f"data set {self.name!r} needs root, features or benchmark")

    @property
    def root(self) -> Path:
        return provision.image_root(self._graph, self)

    def npz(self, domain: str) -> Path | None:
        """The domain's precomputed features, if the data set is given that way."""
        return self.entry.features and self.entry.features / f"{domain}.npz"

    def survey(self, domain: str) -> Survey:
        if domain not in self._surveys:
            self._surveys[domain] = self._plan_manifest(domain)
        return self._surveys[domain]

    def count_images(self, domain: str) -> int:
        """The images on disk or, before they are fetched, the published number."""
        if sizes := self.survey(domain).sizes:
            return sizes.total()
        return self.benchmark.n_images.get(domain, 0) if self.benchmark else 0

    def classes_in(self, domain: str) -> set[str]:
        return set(self.survey(domain).sizes or self.order)

    @cached_property
    def order(self) -> list[str]:
        """All classes; the last ones are the unseen."""
        declared = self._declared_order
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
    def _declared_order(self) -> list[str] | None:
        given = self.entry.class_order
        if given is None:
            return list(self.benchmark.classes) if self.benchmark else None
        lines = read_lines(given).values() if isinstance(given, Path) else given
        names = [class_name(line) for line in lines]
        require_distinct(names, f"the names in class_order of {self.name!r}")
        return names

    def _pairs(self) -> list[tuple[str, str]]:
        standard = self.benchmark and not self.entry.domains and self.benchmark.pairs
        pairs = list(self.entry.pairs or standard or permutations(self.domains, 2))
        if not pairs:
            raise CrowError(f"data set {self.name!r} needs at least two domains")
        for domain in (domain for pair in pairs for domain in pair):
            if domain not in self.domains:
                raise unknown(f"domain of {self.name!r}:", domain, self.domains)
        return pairs

    def _plan_manifest(self, domain: str) -> Survey:
        key = f"{self.name}/{domain}"
        path = f"results/manifests/{key}.h5"
        npz = self.npz(domain)
        fetched, pending = None, False
        if not npz:
            fetched, pending = provision.plan_images(self._graph, self, domain)
        sizes, state = self._inspect(domain, Path(path), pending)
        place = {"npz": npz} if npz else {"root": self.root, "domain": domain}
        self._graph.add(
            "data:manifest",
            key,
            inputs={"fetched": fetched},
            settings={**place, "state": state},
            hints={"order": self._declared_order, "domains": self.domains},
        )
        if sizes:
            provision.check_counts(self._graph, self, domain, sizes)
        return Survey(path, sizes)

    def _inspect(
        self, domain: str, manifest: Path, pending: bool
    ) -> tuple[Counter[str] | None, str]:
        """Class sizes, and a setting that changes exactly when the domain does.

        The setting is a digest of the listing. Images that are still to be fetched
        have none, so a manifest that is up to date keeps the value it was made with.
        """
        if pending:
            return None, "pending"
        recorded = _recorded(manifest)
        if recorded and not self._rescan:
            return Counter(manifests.read_labels(manifest)), recorded["state"]
        npz = self.npz(domain)
        found = (
            list_npz(npz)
            if npz
            else list_domain(self.root, domain, self._declared_order, self.domains)
        )
        digest = found.digest()
        current = recorded.get("digest") == digest
        return Counter(found.labels), recorded["state"] if current else digest


def slug(name: str) -> str:
    """A split's, method's or model's name as one part of a path."""
    return re.sub(r"[^\w.+ -]|^[. ]| $", "-", name)


def _recorded(manifest: Path) -> dict[str, str]:
    try:
        return manifests.read_origin(manifest)
    except CrowError:  # Missing or damaged: whichever job reads it will say so.
        return {}


def _find_benchmark(entry: DatasetConfig) -> tuple[str | None, Benchmark | None]:
    """The benchmark named, or that of the entry's name if the entry is incomplete."""
    name = entry.benchmark
    complete = (entry.root or entry.features) and entry.domains and entry.splits
    if not (name or complete) and entry.name in BENCHMARKS:
        name = entry.name
    if name and name not in BENCHMARKS:
        raise unknown("benchmark", name, BENCHMARKS)
    return name, BENCHMARKS[name] if name else None
