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
    for path, case in zip(job.input.predictions, params.cases, strict=True):
        saved = read_stage(path, "predictions")
        truth = truths[case["target"]][saved.shared["rows"]]
        rules = {"protocol": case["protocol"], "names_classes": params.names_classes}
        for seed, found in saved.seeds.items():
            figures = score(truth, found["labels"], saved.shared["classes"], **rules)
            notes = join_notes([*params.notes, *found["notes"]])
            rows.append({**case, "seed": seed, **figures, "notes": notes})
    write_rows(job.output.scores, PAIR_COLUMNS, rows)
