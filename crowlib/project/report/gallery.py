"""Choose the pictures that show each class."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crowlib.core.arrays import Floats, Ints
from crowlib.core.paths import shareable
from crowlib.features.embedder import Embedded
from crowlib.project.report.findings import Findings
from crowlib.project.report.thumbnails import thumbnails

# With thumbnails.MAX_BYTES, these hold the pictures to 13 MB of the page.
MAX_PICTURES = 2400
MAX_CARDS = 600
MAX_SUSPECTS = 60
ROW_LENGTH = 10
ALIKE_COSINE = 0.999


@dataclass(frozen=True)
class Picture:
    """``address`` is None if there is no file to show, as for given features."""

    address: str | None
    path: str
    confidence: float | None


@dataclass(frozen=True)
class Card:
    """One class. ``suggested`` are names that may suit it, if it is new."""

    code: int
    name: str
    size: int
    n_examples: int
    suggested: tuple[str, ...]
    examples: list[Picture]
    typical: list[Picture]
    doubtful: list[Picture]


def shown_codes(found: Findings, limit: int) -> list[int]:
    """All the codes, or those of the largest classes, in their usual order."""
    return sorted(np.argsort(-found.sizes, kind="stable")[:limit].tolist())


def make_cards(found: Findings, cache: Path) -> list[Card]:
    codes = shown_codes(found, MAX_CARDS)
    length = min(ROW_LENGTH, MAX_PICTURES // len(codes))
    return [_card(found, code, length, cache) for code in codes]


def suspect_pictures(found: Findings, cache: Path) -> list[tuple[Picture, str, str]]:
    """The examples whose labels look wrong, with that label and a likelier one.

    All are listed, but only the first get a thumbnail.
    """
    rows = list(found.fit.suspects)
    pictures = _pictures(found.source, rows[:MAX_SUSPECTS], None, cache)
    pictures += [
        Picture(None, shareable(s[0]), None) for s in found.suspects[MAX_SUSPECTS:]
    ]
    return [(p, s[1], s[2]) for p, s in zip(pictures, found.suspects, strict=True)]


def _card(found: Findings, code: int, length: int, cache: Path) -> Card:
    source, target, confidence = found.source, found.target, found.fit.confidence
    labelled = np.flatnonzero((found.source_labels == code) & (not found.from_names))
    labelled = np.setdiff1d(labelled, list(found.fit.suspects))
    order = np.argsort(-found.source_typicality[labelled], kind="stable")
    n_examples = max(1, round(0.3 * length)) if len(labelled) else 0
    examples = _distinct(source.features, labelled[order], n_examples)
    typical, doubtful = _members(found, code, length - n_examples)
    return Card(
        code,
        found.names[code],
        int(found.sizes[code]),
        len(labelled),
        found.suggested[code],
        [p for p in _pictures(source, examples, None, cache) if p.address],
        _pictures(target, typical, confidence, cache),
        _pictures(target, doubtful, confidence, cache),
    )


def _members(found: Findings, code: int, length: int) -> tuple[list[int], list[int]]:
    """The target rows nearest the class's mean, and those that are least sure."""
    features, rows = found.target.features, np.flatnonzero(found.fit.labels == code)
    typicality = found.target_typicality[rows]
    length = min(length, len(rows))
    n_doubtful = round(0.4 * length)
    by_doubt = rows[np.lexsort((typicality, found.fit.confidence[rows]))]
    doubtful = _distinct(features, by_doubt, n_doubtful)
    by_typicality = rows[np.argsort(-typicality, kind="stable")]
    typical = _distinct(features, by_typicality, length - n_doubtful, doubtful)
    return (typical, doubtful) if typical else (doubtful, [])


def _distinct(
    features: Floats, rows: Ints, length: int, shown: list[int] | None = None
) -> list[int]:
    """The first rows that are not copies of each other or of those already shown."""
    chosen: list[int] = []
    for row in rows[: 20 * length].tolist():
        cosines = features[[*(shown or []), *chosen]] @ features[row]
        if len(chosen) < length and not (cosines > ALIKE_COSINE).any():
            chosen.append(row)
    return chosen


def _pictures(
    images: Embedded, rows: list[int], confidence: Floats | None, cache: Path
) -> list[Picture]:
    addresses = thumbnails(images.files.take(rows), cache, images.scales)
    return [
        Picture(
            address,
            shareable(images.files.paths[row])[-200:],
            None if confidence is None else float(confidence[row]),
        )
        for row, address in zip(rows, addresses, strict=True)
    ]
