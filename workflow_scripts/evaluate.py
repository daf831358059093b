"""Score one method on one data set: a row for each case and seed."""

import numpy as np

from crowlib.artifacts.stages import read_stage
from crowlib.evaluation.scores import PAIR_COLUMNS, join_notes, score, write_rows
from crowlib.experiment.job import Job
from crowlib.experiment.loading import row_labels


def main(job: Job) -> None:
    params, rows = job.params, []
    labels = map(row_labels, job.input.features, job.input.manifests)
    truths = dict(zip(params.targets, map(np.array, labels), strict=True))
    counts = [read_stage(path, "counts").seeds for path in job.input.counts]
    for index, path in enumerate(job.input.predictions):
        saved, case = read_stage(path, "predictions"), params.cases[index]
        truth = truths[case["target"]][saved.shared["rows"]]
        rules = {"protocol": case["protocol"], "names_classes": params.names_classes}
        for seed, found in saved.seeds.items():
            sides = truth, found["labels"], saved.shared["classes"]
            row = score(*sides, novelty=found.get("novelty"), **rules)
            row["n_classes_estimated"] = (
                counts[index][seed]["n_classes"] if counts else ""
            )
            row["notes"] = join_notes([*params.notes, *found["notes"]])
            rows.append({**case, "seed": seed, "predictions": str(path), **row})
    write_rows(job.output.scores, PAIR_COLUMNS, rows)
