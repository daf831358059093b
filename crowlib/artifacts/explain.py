"""Verify any artifact, and describe it in words."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from crowlib.artifacts.files import DamagedArtifact, get, is_sealed, made_by, reading
from crowlib.artifacts.model import verify_models
from crowlib.core.errors import CrowError, listing
from crowlib.core.wording import counted

MEANINGS = {
    "manifest": "a domain's image files and their labels",
    "features": "one feature vector for each image of a domain",
    "segment": "a part of the store of encoded images",
    "tokens": "where to find the frozen blocks' output for a domain",
    "selection": "the rows of a domain that a split uses",
    "counts": "the estimated number of classes in a target",
    "clusters": "the target's clusters, and a prototype for each",
    "prototypes": "a prototype for each seen class",
    "matching": "which target clusters belong to which seen classes",
    "checkpoint": "the weights that CROW's fine-tuning ended with",
    "model": "what a method of the workflow learned, for crow predict",
    "predictions": "a label for each target image",
    "discovery": "the model of crow discover, for crow predict and crow export",
}
MAX_CLASSES = 400
MAX_MEMBERS = 40


def explain(path: Path) -> list[str]:
    if path.is_dir():
        raise CrowError(f"{path} is a folder; name an .h5 file, such as its model.h5")
    try:
        with reading(path) as file:
            verify_models(path, file)
            sections = [
                _title(path, file),
                ["Made by", *_settings(made_by(file))],
                ["Contents", *_contents(file, "  ")],
                _classes(file),
                *_all_matches(file),
            ]
    except DamagedArtifact as error:
        raise error.with_advice() from None
    except CrowError:
        raise
    except Exception as error:  # h5py raises many kinds on damaged files.
        raise DamagedArtifact(path, f"is damaged ({error})").with_advice() from error
    return [line for lines in sections if lines[1:] for line in ("", *lines)][1:]


def _title(path: Path, file: h5py.File) -> list[str]:
    kind = file.attrs["kind"]
    return [
        str(path),
        f"  {kind}: {MEANINGS[kind]}" if kind in MEANINGS else f"  {kind}",
        f"  written by crow {file.attrs['crow_version']}, in format version "
        f"{file.attrs['format_version']}",
        "  verified: every byte is as it was written"
        if is_sealed(path)
        else "  verified only in part: files of this age have no checksum of the whole",
    ]


def _settings(values: Mapping[str, Any], prefix: str = "  ") -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _settings(value, f"{prefix}{name}.")
        elif value is not None:
            text = listing(value) if isinstance(value, list) else value
            yield f"{prefix}{name}: {text}"


def _contents(group: h5py.Group, indent: str) -> Iterator[str]:
    for name in list(group)[:MAX_MEMBERS]:
        if isinstance(node := group[name], h5py.Group):
            yield f"{indent}{name}/"
            yield from _contents(node, f"{indent}  ")
        else:
            yield f"{indent + name:<24} {_dataset(node)}"
    if len(group) > MAX_MEMBERS:
        yield f"{indent}and {len(group) - MAX_MEMBERS} more"


def _dataset(node: h5py.Dataset) -> str:
    if not node.shape:
        value = str(get(node))
        return value if len(value) <= 100 else f"{value[:97]}..."
    kind = "text" if h5py.check_string_dtype(node.dtype) else node.dtype
    return f"{' x '.join(map(str, node.shape))} {kind}"


def _classes(file: h5py.File) -> list[str]:
    if "classes" in file:
        names = get(file["classes"])
    elif "labels" in file and h5py.check_string_dtype(file["labels"].dtype):
        sizes = Counter(get(file["labels"]))
        names = [f"{name} ({size})" for name, size in sorted(sizes.items())]
    else:
        return []
    text = textwrap.indent(textwrap.fill(listing(names, MAX_CLASSES), 86), "  ")
    return [f"Classes ({len(names)})", text]


def _all_matches(file: h5py.File) -> Iterator[list[str]]:
    for name, group in file.items():
        if isinstance(group, h5py.Group) and {"matches", "cooccurrence"} <= set(group):
            counts, matches = group["cooccurrence"][()], group["matches"][()]
            classes = get(file["classes"])[: matches.shape[1]]
            yield [f"Matches in {name}", *_matches(classes, counts, matches)]


def _matches(classes: list[str], counts: Any, matches: Any) -> Iterator[str]:
    width = min(max(map(len, classes), default=0), 30)
    for code, name in enumerate(classes):
        total = counted(int(counts[:, code].sum()), "source image")
        clusters = [
            f"cluster {cluster} ({counts[cluster, code]} of {total})"
            for cluster in np.flatnonzero(matches[:, code])
        ]
        yield f"  {name:<{width}} -> {', '.join(clusters) or 'no cluster'}"
    novel = np.flatnonzero(~matches.any(axis=1))
    yield f"  Unmatched clusters, which are novel: {listing(novel, 60) or 'none'}"
