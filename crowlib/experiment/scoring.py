"""What a row of scores records of the problem that it was measured on."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crowlib.artifacts.features import read_manifest_rows
from crowlib.artifacts.files import read_origin
from crowlib.artifacts.manifests import read_files, read_labels, write_manifest
from crowlib.core.checksums import checksum
from crowlib.data.files import ImageFiles
from crowlib.experiment.keeping import KEPT


@dataclass(frozen=True)
class Truth:
    """A domain's labels, by the rows of its feature file.

    Attributes
    ----------
    file : a kept manifest of those rows' paths and labels
    content : ``images`` and a digest of their sizes and labels, or ``features``
        and a digest of their values and labels
    """

    labels: np.ndarray
    file: Path
    content: tuple[str, str]


def keep_truth(features: Path, manifest: Path) -> Truth:
    rows = read_manifest_rows(features)
    files, labels = (
        read_files(manifest).take(rows),
        np.array(read_labels(manifest))[rows],
    )
    names = labels.tolist()
    file = KEPT / "truth" / short_digest(files.paths, names) / "truth.h5"
    anywhere = ImageFiles(Path(), files.paths, [""] * len(files))
    write_manifest(file, anywhere, names, {"rule": "evaluate"})
    if values := read_origin(features).get("values"):
        return Truth(labels, file, ("features", short_digest(values, names)))
    sizes = [stamp.partition(":")[0] for stamp in files.stamps]
    images = sorted(zip(names, sizes, strict=True))
    return Truth(labels, file, ("images", short_digest(images)))


def describe_problem(
    source: Truth, target: Truth, seen: Sequence[str], rows: np.ndarray
) -> dict[str, str]:
    """Fill the columns by which `crow compare` tells whether two rows can be paired."""
    taught = source.labels[np.isin(source.labels, seen)]
    sizes = [sorted(Counter(x.tolist()).items()) for x in (taught, target.labels[rows])]
    return {
        "truth": target.file.as_posix(),
        "classes": short_digest([[name for name, _ in side] for side in sizes]),
        "data": short_digest(sizes),
        "content": f"{target.content[0]}-{short_digest(source.content, target.content)}",
    }


def short_digest(*values: object) -> str:
    """Start with a letter, so that no spreadsheet reads it as a number."""
    return f"x{checksum(json.dumps(values).encode())[:15]}"
