"""Tables of the workflow's scores, beside the published ones."""

from collections.abc import Mapping

import markup
from figures import Figures, sources

from crowlib.data.benchmarks import BENCHMARKS
from crowlib.evaluation.published import read_published

SPLITS = {name: BENCHMARKS[name].splits for name in ("emoji", "office31")}
OFFICE = SPLITS["office31"]
PUBLISHED = read_published()


def published(method: str, split: str, setting: str = "") -> str:
    """Look up the paper's H-score on Office-31. It is empty if the paper has none."""
    wanted = {"dataset": "office31", "split": split, "source": ""}
    wanted |= {"method": method, "setting": setting}
    return next((r["h_score"] for r in PUBLISHED if wanted.items() <= r.items()), "")


def published_row(label: str, method: str, setting: str = "") -> list[str]:
    scores = [published(method, split, setting) for split in OFFICE]
    mean = f"{sum(map(float, scores)) / len(scores):.1f}" if all(scores) else ""
    return [label, *scores, mean]


def by_data_set(first: str, rows: Mapping[str, str], *, cite: bool = True) -> None:
    """Print mean H-scores over the splits. ``rows`` maps "BACKBONE METHOD" to a label."""
    stored = Figures("workflow", "headline", "backbones")

    def mean(data_set: str, run: str) -> str:
        return stored.mean(f"{data_set} {run} default {s}" for s in SPLITS[data_set])

    lines = (
        [label, *(mean(name, run) for name in SPLITS)] for run, label in rows.items()
    )
    markup.table([first, "Emoji", "Office-31"], lines)
    if cite:
        sources(stored)


def headline(*, cite: bool = True) -> None:
    rows = {
        "siglip-base crow-plus": "**`crow-plus`, the default**",
        "siglip-base crow": "`crow`, the paper's method",
        "siglip-base simple": "`simple`: a classifier, and K-means on what it rejects",
    }
    by_data_set("Method", rows, cite=cite)


def office_row(stored: Figures, label: str, run: str, *, intervals: bool) -> list[str]:
    """Make a row of the three splits on ViT-L/14. ``run`` is "METHOD VARIANT"."""
    keys = [f"office31 clip-vit-l14 {run} {split}" for split in OFFICE]
    cells = (stored.with_interval(k) if intervals else stored.mean([k]) for k in keys)
    return [label, *cells, stored.mean(keys)]
