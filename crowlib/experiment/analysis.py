"""Each image's truth, cluster and prediction, for looking into a method's errors."""

from collections import defaultdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowlib.artifacts.files import read_origin
from crowlib.artifacts.manifests import read_files, read_labels
from crowlib.artifacts.stages import read_stage
from crowlib.core.errors import CrowError, listing, unknown
from crowlib.core.names import novel_names
from crowlib.evaluation.scores import KEY, Row, judge, read_scores
from crowlib.experiment.comparing import find_experiment

RUN = [*KEY, "source", "target", "seed"]


def load_predictions(
    experiment: str | PathLike[str] = "results", **chosen: object
) -> pd.DataFrame:
    """Return a row for each target image of each row of an experiment's ``pairs.csv``.

    ``experiment`` is a name under ``results/experiments/``, or a folder. Keywords choose
    among the rows by ``dataset``, ``backbone``, ``method``, ``variant``, ``protocol``,
    ``split``, ``source``, ``target`` and ``seed``, which are also the first columns.

    The other columns are ``path``, ``truth``, ``unseen``, ``cluster``, ``matched_to``,
    ``prediction``, ``scored_as``, ``confidence``, ``novelty`` and ``right``.
    """
    folder = find_experiment(str(experiment)).absolute()
    rows = read_scores(folder / "pairs.csv")
    for column, value in chosen.items():
        if column not in RUN:
            raise unknown("column", column, RUN)
        if str(value) not in (known := dict.fromkeys(row[column] for row in rows)):
            raise unknown(column, str(value), known)
        rows = [row for row in rows if row[column] == str(value)]
    if not all(row["truth"] for row in rows):
        raise CrowError(
            f"{folder} is from an earlier version, which did not keep the true labels "
            "with the predictions; run its configuration again"
        )
    # A table names files as seen from the folder that holds results/.
    homes = (p for p in folder.parents if (p / rows[0]["predictions"]).exists())
    home, by_file = next(homes, Path()), defaultdict(list)
    for row in rows:
        by_file[row["predictions"], row["truth"]].append(row)
    frames = []
    for (predictions, truth), group in by_file.items():
        frames += _frames(home / predictions, home / truth, group)
    return pd.concat(frames, ignore_index=True)


def cluster_contents(predictions: pd.DataFrame) -> pd.DataFrame:
    """Count each true class in each cluster of `load_predictions`, the largest first."""
    cluster = [*RUN, "cluster", "matched_to"]
    counts = predictions.groupby([*cluster, "truth", "unseen"]).size()
    table = counts.reset_index(name="images")
    table["share"] = table["images"] / table.groupby(cluster)["images"].transform("sum")
    ascending = [True] * len(cluster) + [False]
    return table.sort_values(
        [*cluster, "images"], ascending=ascending, ignore_index=True
    )


def _frames(predictions: Path, truth: Path, rows: list[Row]) -> list[pd.DataFrame]:
    saved = read_stage(predictions, "predictions")
    models = read_stage(predictions.with_stem("model"), "model").seeds
    seen, taken = saved.shared["classes"], saved.shared["rows"]
    named = read_origin(predictions)["settings"].get("names_classes", True)
    paths = np.array(read_files(truth).paths, object)[taken]
    labels, frames = np.array(read_labels(truth))[taken], []
    for row in rows:
        found, seed = saved.seeds[int(row["seed"])], int(row["seed"])
        codes = found["labels"]
        n_novel = max(codes.max() + 1 - len(seen), 0)
        names = np.array([*seen, *novel_names(n_novel, seen)], object)
        if not named:
            names = np.array([f"cluster_{code}" for code in range(len(names))], object)
        scored_as, right = judge(
            labels, codes, seen, protocol=row["protocol"], names_classes=named
        )
        clusters, matched = _clusters(models[seed], codes, seen if named else [])
        columns = {
            **{column: row[column] for column in RUN},
            **{"seed": seed, "path": paths, "truth": labels},
            **{"unseen": ~np.isin(labels, seen), "cluster": clusters},
            **{
                "matched_to": matched,
                "prediction": names[codes],
                "scored_as": scored_as,
            },
            **{name: found[name] for name in ("confidence", "novelty")},
            "right": right,
        }
        frames.append(pd.DataFrame(columns))
    return frames


def _clusters(
    arrays: dict[str, Any], codes: np.ndarray, seen: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Give each image's cluster, and the seen classes that were matched to that.

    Where a method does not save both, each of its labels is a cluster.
    """
    clusters, matches = arrays.get("clusters"), arrays.get("matches")
    if clusters is None or matches is None or np.shape(clusters) != codes.shape:
        clusters, matches = codes, np.eye(codes.max() + 1, len(seen), dtype=bool)
    names = [listing((seen[i] for i in np.flatnonzero(m)), len(seen)) for m in matches]
    return clusters, np.array(names, object)[clusters]
