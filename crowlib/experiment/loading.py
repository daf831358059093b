"""Load a job's source and target, as the arrays and tasks that methods take.

Rules give the source as the inputs ``source`` and ``source_manifest`` with the param
``seen``, and the target as ``target`` and ``target_rows``. Either side may add
``<side>_views`` and ``<side>_tokens``; the first token file is the clean images'.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from crowlib.artifacts.features import read_features, read_manifest_rows, read_paths
from crowlib.artifacts.manifests import read_files, read_labels
from crowlib.artifacts.stages import read_stage
from crowlib.core.arrays import Floats, Ints
from crowlib.core.devices import resolve_device
from crowlib.core.errors import CrowError, listing
from crowlib.core.extras import require_extra
from crowlib.experiment.job import Job
from crowlib.methods.base import Domain, Task

COMPARED_ROWS = 32


def row_labels(features: Path, manifest: Path) -> list[str]:
    """Look up the class name of each row of a feature file."""
    labels = read_labels(manifest)
    return [labels[row] for row in read_manifest_rows(features)]


def row_files(features: Path, manifest: Path, folder: str | None) -> list[Path]:
    """Look up the image of each row of a feature file, in ``folder`` if one is given."""
    root = Path(folder) if folder else read_files(manifest).root
    return [root / path for path in read_paths(features)]


def load_source(job: Job) -> tuple[Domain, Ints]:
    """Load the source's rows of the seen classes, and their codes."""
    code_of = {name: code for code, name in enumerate(job.params.seen)}
    names = row_labels(job.input.source, job.input.source_manifest)
    if empty := set(code_of) - set(names):
        raise CrowError(
            f"{job.input.source} has an empty class: no image of "
            f"{listing(sorted(empty))} could be decoded"
        )
    codes = np.array([code_of.get(name, -1) for name in names])
    rows = np.flatnonzero(codes >= 0)
    return _load_side(job, "source", rows), codes[rows]


def load_target(job: Job) -> Domain:
    """Load the target in the order of `shuffled`, since its files are sorted by class."""
    rows = target_rows(job)
    return _load_side(job, "target", rows[shuffled(len(rows))])


def shuffled(n_rows: int) -> Ints:
    """Give the order in which every stage and method gets the target's rows."""
    return np.random.default_rng(0).permutation(n_rows)


def unshuffled(values: NDArray[Any]) -> NDArray[Any]:
    """Put a value for each row of `load_target` back in the order of `target_rows`."""
    return values[np.argsort(shuffled(len(values)))]


def target_rows(job: Job) -> Ints:
    """List the rows of the target's feature file that take part."""
    if job.input.target_rows:
        return read_stage(job.input.target_rows, "selection").shared["rows"]
    return np.arange(len(read_manifest_rows(job.input.target)))


def class_count(job: Job, seed: int) -> int:
    """Take a seed's estimate from the input ``counts``, or else the param ``n_classes``."""
    if counts := getattr(job.input, "counts", None):
        return read_stage(counts, "counts").seeds[seed]["n_classes"]
    return job.params.n_classes


def load_tasks(job: Job, seeds: Sequence[int], **fields: Any) -> Iterator[Task]:
    """Make a task for each seed, with any further fields of `Task`.

    Its class count is 0 in a stage that is given none.
    """
    (source, labels), target = load_source(job), load_target(job)
    require_width(job, source, target.features.shape[1])
    _require_other_rows(job, source.features, target.features)
    fields |= {"device": device_of(job), "new_tail": _tail_factory(job)}
    task = Task(source, labels, target, 0, **fields)
    for seed in seeds:
        count = class_count(job, seed) if hasattr(job.params, "n_classes") else 0
        yield replace(task, seed=seed, n_classes=count)


def require_width(job: Job, source: Domain, target_width: int) -> None:
    if (width := source.features.shape[1]) != target_width:
        raise CrowError(
            f"{job.input.source} has {width} features per image, but the target has "
            f"{target_width}; both domains must come from one backbone"
        )


def device_of(job: Job) -> Literal["cpu", "cuda"]:
    """Settle the param ``device``. A rule without one runs on the CPU."""
    return resolve_device(getattr(job.params, "device", "cpu"))


def _require_other_rows(job: Job, source: Floats, target: Floats) -> None:
    """Refuse a pair if a sample of one side's rows are all on the other side too."""
    for few, many in (source, target), (target, source):
        sample = few[shuffled(len(few))[:COMPARED_ROWS]]
        nearest = many[(sample @ many.T).argmax(axis=1)]
        if np.abs(sample - nearest).max() < 1e-6:
            raise CrowError(
                f"{job.input.source} and {job.input.target} have the same rows, so a "
                "method would be scored on what it learned from; give each domain its "
                "own images"
            )


def _load_side(job: Job, side: str, rows: Ints) -> Domain:
    views = getattr(job.input, f"{side}_views", [])
    files = getattr(job.input, side), *views
    domains = [Domain(read_features(file, rows)) for file in files]
    for index, file in enumerate(getattr(job.input, f"{side}_tokens", [])):
        domains[index] = replace(domains[index], tokens=_token_reader(job, file, rows))
    names = [file.stem for file in views]
    return replace(domains[0], views=dict(zip(names, domains[1:], strict=True)))


def _token_reader(job: Job, path: Path, rows: Ints) -> Callable[[Ints], Any]:
    require_extra("images", "training blocks")
    from crowlib.features.tokens import open_tokens

    read = open_tokens(path, device_of(job))
    return lambda wanted: read(rows[wanted])


def _tail_factory(job: Job) -> Callable[[], Any] | None:
    if not (files := getattr(job.input, "target_tokens", None)):
        return None
    require_extra("images", "training blocks")
    from crowlib.features.tokens import tail_factory

    return tail_factory(files[0], device_of(job))
