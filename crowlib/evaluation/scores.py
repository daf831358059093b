"""The rows of ``pairs.csv``, and their summary in ``tables.csv``."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowlib.artifacts.files import DamagedArtifact
from crowlib.core.arrays import Bools, Floats, Ints
from crowlib.data.csvfiles import read_own_csv, write_csv
from crowlib.evaluation import metrics
from crowlib.evaluation.intervals import interval

KEY = ["dataset", "backbone", "method", "variant", "protocol", "split"]
# Version 0.1 wrote none of these.
ADDED = ("acc_all", "acc_old", "acc_new", "auroc", "n_classes", "n_classes_estimated")
# What a row was measured on, and with which class count.
PROBLEM = ("truth", "classes", "data", "content", "class_count", "dataset_pairs")
PAIR_COLUMNS = [
    *KEY,
    *("source", "target", "seed", "seen", "unseen", "h_score"),
    *("n_novel", "nmi", "ari", "notes"),
    *(*ADDED, "predictions", *PROBLEM),
]
TABLE_COLUMNS = [
    *KEY,
    *("seen", "unseen", "h_score", "h_score_std"),
    *("n_pairs", "n_seeds", "complete", "notes"),
    *("h_score_low", "h_score_high", *ADDED),
]
FIGURES = ("seen", "unseen", "h_score", "nmi", "ari", *ADDED[:4])

Row = dict[str, Any]


def score(
    truth: np.ndarray,
    predicted: Ints,
    seen: Sequence[str],
    *,
    protocol: str,
    names_classes: bool,
    novelty: Floats | None = None,
) -> Row:
    """Score codes against true class names, which join the seen classes by name."""
    from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

    (names, codes), n_seen = _coded(truth, seen), len(seen)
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
        "auroc": np.nan
        if novelty is None
        else metrics.novelty_auroc(codes, novelty, n_seen),
        **dict(
            zip(ADDED[:3], metrics.all_old_new(codes, predicted, n_seen), strict=True)
        ),
    }
    counts = {
        "n_novel": len(np.unique(named[named >= n_seen])),
        "n_classes": len(np.unique(codes)),
    }
    return {**counts, **{k: round(float(v), 4) for k, v in figures.items()}}


def judge(
    truth: np.ndarray,
    predicted: Ints,
    seen: Sequence[str],
    *,
    protocol: str,
    names_classes: bool,
) -> tuple[np.ndarray, Bools]:
    """Give the class that `score` takes each prediction for, or "", and if it is right."""
    (names, codes), n_seen = _coded(truth, seen), len(seen)
    if names_classes:
        named, unseen = np.where(predicted < n_seen, predicted, -1), codes >= n_seen
        found = unseen & (named < 0)
        assigned = metrics.assign_clusters(codes[found], predicted[found])
        class_of = np.full(predicted.max() + 1, -1)
        class_of[predicted[found]] = assigned
        named = np.where(named < 0, class_of[predicted], named)
    else:
        named = metrics.assign_clusters(codes, predicted)
    right = named == codes
    if protocol == "unida":  # Any novel label will do.
        right |= (codes >= n_seen) & ((named < 0) | (named >= n_seen))
    return np.array([*names, ""], object)[named], right


def _coded(truth: np.ndarray, seen: Sequence[str]) -> tuple[list[str], Ints]:
    names = [*dict.fromkeys([*seen, *np.unique(truth).tolist()])]
    code_of = {name: code for code, name in enumerate(names)}
    return names, np.array([code_of[name] for name in truth.tolist()])


def seed_means(rows: pd.DataFrame) -> pd.DataFrame:
    """Average each seed's accuracies over the pairs, and take the H-score of the means.

    The result has a row for each seed, in order.
    """
    means = rows.groupby(rows["seed"].astype(int))[["seen", "unseen"]].mean()
    return means.assign(h_score=[*map(metrics.h_score, means["seen"], means["unseen"])])


def summarise(rows: Iterable[Row], n_pairs: Mapping[str, int]) -> list[Row]:
    """Average `seed_means` over the seeds, giving the rows of ``tables.csv``.

    ``n_pairs`` is the number of pairs that each data set has, whether run or not.
    """
    table = []
    for key, group in pd.DataFrame(rows, dtype=object).groupby(KEY, sort=False):
        seeds = seed_means(group.astype({"seen": float, "unseen": float}))
        deviation = seeds["h_score"].std(ddof=1) if len(seeds) > 1 else np.nan
        low, high = interval(seeds["h_score"].to_numpy()) or (np.nan, np.nan)
        added = group.reindex(columns=ADDED).apply(pd.to_numeric).mean()
        ran = len(group.drop_duplicates(["source", "target"]))
        table.append(
            {
                **dict(zip(KEY, key, strict=True)),
                **{name: round(float(seeds[name].mean()), 2) for name in seeds},
                "h_score_std": round(float(deviation), 2),
                "h_score_low": low,
                "h_score_high": high,
                **{name: round(float(mean), 2) for name, mean in added.items()},
                "n_pairs": ran,
                "n_seeds": len(seeds),
                "complete": ran == n_pairs[key[0]],
                "notes": join_notes(group["notes"]),
            }
        )
    return table


def join_notes(notes: Iterable[str]) -> str:
    parts = (part for note in notes for part in note.split("; ") if part)
    return "; ".join(dict.fromkeys(parts))


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    write_csv(path, columns, ([row[column] for column in columns] for row in rows))


def read_scores(path: Path) -> list[Row]:
    """Read a file with the columns of ``pairs.csv``, with its figures as numbers."""
    absent = dict.fromkeys([*ADDED, "predictions", *PROBLEM], "")
    try:
        rows = [
            {
                n: float(row[n] or "nan") if n in FIGURES else row[n]
                for n in PAIR_COLUMNS
            }
            for row in (absent | row for row in read_own_csv(path))
        ]
    except (AttributeError, KeyError, TypeError, ValueError, csv.Error) as error:
        raise DamagedArtifact(path, "is not a table of scores") from error
    if not rows:
        raise DamagedArtifact(path, "holds no scores")
    return rows
