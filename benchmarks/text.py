"""What a backbone that reads text adds to crow-plus's default run.

    python benchmarks/text.py names DATA
    python benchmarks/text.py beside DATA

suggestions  how often a new class's first suggestion is right, given all the class names
names        the known classes given by name alone, against zero-shot with a threshold
beside       one labelled image a class, without and with the classes' names
search       the time of a query on 100,000 images

DATA is the folder of features that accuracy.py reads.
"""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from measurements import Table, recording_parser
from problems import OFFICE_CLIP, PROBLEMS, Pairs, Problem, cut
from trials import Trial, score

from crowlib import Project
from crowlib.cli import main as crow
from crowlib.clustering.kmeans import kmeans
from crowlib.core.arrays import Ints, group_sums, unit_rows
from crowlib.core.errors import CrowError
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.embedder import cache_folder
from crowlib.features.names import NameEmbedder
from crowlib.methods.naming.examples import (
    Examples,
    examples_beside_images,
    examples_from_names,
)
from crowlib.methods.naming.suggestions import suggest_free_names

SETS: dict[str, tuple[Pairs, str]] = {
    "shops": (PROBLEMS["siglip-shops"].pairs, "siglip-base"),
    "shops-coarse": (PROBLEMS["siglip-shops-coarse"].pairs, "siglip-base"),
    "catalogue": (PROBLEMS["siglip-catalogue"].pairs, "siglip-base"),
    "clip-office": (lambda data: OFFICE_CLIP(data)[1::2], "clip-vit-b16"),
}
SEEDS = range(3)
THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7)  # The share of the images that is rejected.
SEARCHED_IMAGES = 100_000


@dataclass(frozen=True)
class Case:
    """A problem with its classes' names, of which the first are the known ones."""

    trial: Trial
    classes: list[str]
    reader: NameEmbedder

    @property
    def problem(self) -> Problem:
        return self.trial.problem

    @property
    def known(self) -> list[str]:
        return self.classes[: self.problem.n_seen]

    def changed(self, problem: Problem) -> "Case":
        return replace(self, trial=Trial(problem, self.trial.seed))

    def half_absent(self) -> "Case":
        """Take every second known class out of the target."""
        p = self.problem
        kept = (p.truth >= p.n_seen) | (p.truth % 2 == 0)
        return self.changed(p.keep(np.flatnonzero(kept)))

    def one_image_each(self) -> "Case":
        p = self.problem
        first = np.unique(p.labels, return_index=True)[1]
        return self.changed(replace(p, source=p.source[first], labels=p.labels[first]))


@cache
def reader_of(backbone: str) -> NameEmbedder:
    return NameEmbedder(backbone_spec(backbone), cache_folder(None))


def cases(data: Path, name: str) -> list[Case]:
    """Each seed takes the next pair of domains, and a random half of the classes."""
    pairs, found = SETS[name][0](data), []
    for seed in SEEDS:
        pair, rng = pairs[seed % len(pairs)], np.random.default_rng(seed)
        classes = rng.permutation(np.unique(pair[1][1])).tolist()
        problem = cut(pair, classes, (len(classes) + 1) // 2, rng)
        found.append(Case(Trial(problem, seed), classes, reader_of(SETS[name][1])))
    return found


def h_score(chosen: Sequence[Case], label: Callable[[Case], Ints]) -> float:
    return score([case.trial for case in chosen], [label(case) for case in chosen])


def by_images(case: Case) -> Ints:
    return case.trial.fit().labels


def by_names(case: Case) -> Ints:
    p, names = case.problem, case.reader.embed(case.known)
    made = examples_from_names(names, p.target, case.trial.seed)
    return by_images(case.changed(replace(p, source=made.rows, labels=made.labels)))


def with_names(case: Case) -> Examples:
    p, names = case.problem, case.reader.embed(case.known)
    return examples_beside_images(names, p.source, p.labels, p.target, case.trial.seed)


def by_both(case: Case) -> Ints:
    made = with_names(case)
    problem = replace(case.problem, source=made.rows, labels=made.labels)
    return by_images(case.changed(problem))


def by_zero_shot(case: Case, rejected: float) -> Ints:
    """Reject the lowest cosines, and split those into the true number of new classes."""
    p = case.problem
    cosines = p.target @ case.reader.embed(case.known).embeddings.T
    labels, best = cosines.argmax(axis=1), cosines.max(axis=1)
    new = best < np.quantile(best, rejected)
    n_new = len(np.unique(p.truth[p.truth >= p.n_seen]))
    labels[new] = p.n_seen + kmeans(p.target[new], n_new, seed=0, restarts=1)
    return labels


def suggestions(data: Path, table: Table) -> None:
    def verdicts(case: Case) -> Iterator[tuple[bool, bool, bool]]:
        p, labels = case.problem, by_images(case)
        used, groups = np.unique(labels, return_inverse=True)
        means = unit_rows(group_sums(p.target, groups, len(used)))
        words = case.reader.embed(case.classes)
        found = suggest_free_names(means, used.tolist(), words, case.known)
        for code, names in found.items():
            if code >= p.n_seen:
                right = case.classes[np.bincount(p.truth[labels == code]).argmax()]
                yield names[:1] == (right,), right in names, not names

    for name in ("shops", "clip-office"):
        found = [verdict for case in cases(data, name) for verdict in verdicts(case)]
        shares = zip(
            ("first", "any", "none"), 100 * np.mean(found, axis=0), strict=True
        )
        table.add(name, {"classes": str(len(found)), **dict(shares)})


def names(data: Path, table: Table) -> None:
    """The baseline gets the threshold that is best by the target's labels."""
    whole = {
        name: cases(data, name) for name in ("shops", "shops-coarse", "clip-office")
    }
    absent = [case.half_absent() for case in whole["shops"]]
    for name, chosen in (whole | {"shops-absent": absent}).items():
        baselines = (
            score([c.trial for c in chosen], [by_zero_shot(c, share) for c in chosen])
            for share in THRESHOLDS
        )
        table.add(
            name, {"names": h_score(chosen, by_names), "zero-shot": max(baselines)}
        )


def beside(data: Path, table: Table) -> None:
    catalogue = cases(data, "catalogue")
    for name, chosen in {
        "catalogue": catalogue,
        "catalogue-absent": [case.half_absent() for case in catalogue],
        "clip-office": [case.one_image_each() for case in cases(data, "clip-office")],
    }.items():
        codes = [f"item {number:03}" for number in range(len(chosen[0].classes))]
        used = sum(with_names(replace(c, classes=codes)).found.sum() for c in chosen)
        scores = {
            "images": h_score(chosen, by_images),
            "both": h_score(chosen, by_both),
        }
        table.add(name, {**scores, "codes used": str(used)})


def search(data: Path, table: Table) -> None:
    """The project is of the grocery features, repeated with noise."""
    rows, rng = cases(data, "shops")[0].problem.target, np.random.default_rng(0)
    rows = rows[rng.integers(len(rows), size=SEARCHED_IMAGES)]
    rows += 0.01 * rng.standard_normal(rows.shape, np.float32)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(target := f"{folder}/target.npz", features=rows)
        options = "--backbone", "siglip-base", "--classes", "4", "--no-suggestions"
        crow(["discover", target, "--out", f"{folder}/found", *options])
        project = Project(f"{folder}/found")
        times = []
        for query in ("a box", "red carton", "a pile of green apples", "milk"):
            start = time.process_time()
            project.search(query)
            times.append(time.process_time() - start)
        table.add("query", {"first": times[0], "later": f"{np.median(times[1:]):.2f}"})


def main() -> None:
    parts = {part.__name__: part for part in (suggestions, names, beside, search)}
    parser = recording_parser(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path)
    given = parser.parse_args()
    try:
        table = Table("text", given.part, given.data, record=given.record)
        parts[given.part](given.data, table)
    except CrowError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
