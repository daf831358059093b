"""The rows of ``pairs.csv``, and their summary in ``tables.csv``."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from crowlib.arrays import Ints
from crowlib.evaluation import metrics

KEY = ["dataset", "backbone", "method", "variant", "protocol", "split"]
PAIR_COLUMNS = [
    *KEY,
    *("source", "target", "seed", "seen", "unseen", "h_score"),
    *("n_novel", "nmi", "ari", "notes"),
]
TABLE_COLUMNS = [
    *KEY,
    *("seen", "unseen", "h_score", "h_score_std"),
    *("n_pairs", "n_seeds", "complete", "notes"),
]
FIGURES = ("seen", "unseen", "h_score", "nmi", "ari")

Row = dict[str, Any]


def score(
    truth: np.ndarray,
    predicted: Ints,
    seen: Sequence[str],
    *,
    protocol: str,
    names_classes: bool,
) -> Row:
    """Score codes against true class names, which join the seen classes by name."""
    from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

    names = dict.fromkeys([*seen, *np.unique(truth).tolist()])
    code_of = {name: code for code, name in enumerate(names)}
    codes, n_seen = np.array([code_of[name] for name in truth.tolist()]), len(seen)
    named = predicted
    if not names_classes:  # Clusters that no class takes count as novel.
        named = metrics.assign_clusters(codes, predicted)
        named = np.where(named < 0, len(names) + predicted, named)
    if protocol == "unida":
        accuracies = metrics.unida_accuracies(codes, named, n_seen)
    elif names_classes:
        accuracies = metrics.discovery_accuracies(codes, predicted, n_seen)
    else:
        accuracies = metrics.clustering_accuracies(codes, predicted, n_seen)
    figures = {
        **accuracies._asdict(),
        "h_score": metrics.h_score(*accuracies),
        "nmi": normalized_mutual_info_score(codes, predicted),
        "ari": adjusted_rand_score(codes, predicted),
    }
    n_novel = len(np.unique(named[named >= n_seen]))
    return {"n_novel": n_novel, **{k: round(float(v), 4) for k, v in figures.items()}}


def summarise(rows: Iterable[Row], n_pairs: Mapping[str, int]) -> list[Row]:
    """Average over pairs, take each seed's H-score from that, then average over seeds.

    ``n_pairs`` is the number of pairs that each data set has, whether run or not.
    """
    table = []
    for key, group in _grouped(rows, KEY).items():
        by_seed = _grouped(group, ["seed"]).values()
        seen = [_mean(row["seen"] for row in pairs) for pairs in by_seed]
        unseen = [_mean(row["unseen"] for row in pairs) for pairs in by_seed]
        h_scores = list(map(metrics.h_score, seen, unseen))
        ran = len(_grouped(group, ["source", "target"]))
        table.append(
            {
                **dict(zip(KEY, key, strict=True)),
                "seen": round(_mean(seen), 2),
                "unseen": round(_mean(unseen), 2),
                "h_score": round(_mean(h_scores), 2),
                "h_score_std": round(float(np.std(h_scores)), 2),
                "n_pairs": ran,
                "n_seeds": len(by_seed),
                "complete": ran == n_pairs[key[0]],
                "notes": join_notes(row["notes"] for row in group),
            }
        )
    return table


def parse_figures(row: Mapping[str, str]) -> Row:
    """A row read back from CSV, with its figures as numbers."""
    return {**row, **{name: float(row[name] or "nan") for name in FIGURES}}


def join_notes(notes: Iterable[str]) -> str:
    parts = (part for note in notes for part in note.split("; ") if part)
    return "; ".join(dict.fromkeys(parts))


def _grouped(rows: Iterable[Row], columns: Sequence[str]) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return groups


def _mean(values: Iterable[float]) -> float:
    present = [value for value in values if not np.isnan(value)]
    return float(np.mean(present)) if present else float("nan")
