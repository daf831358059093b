"""Score one method on one data set: a row for each case and seed."""

from crowlib.artifacts.stages import read_stage
from crowlib.evaluation.scores import PAIR_COLUMNS, join_notes, score, write_rows
from crowlib.experiment.job import Job
from crowlib.experiment.keeping import kept_file
from crowlib.experiment.scoring import describe_problem, keep_truth


def main(job: Job) -> None:
    params, rows = job.params, []
    kept = map(keep_truth, job.input.features, job.input.manifests)
    truths = dict(zip(params.domains, kept, strict=True))
    job.also.extend(truth.file for truth in truths.values())
    counts = [read_stage(path, "counts").seeds for path in job.input.counts]
    for index, path in enumerate(job.input.predictions):
        saved, case = read_stage(path, "predictions"), params.cases[index]
        source, target = truths[case["source"]], truths[case["target"]]
        seen, taken = saved.shared["classes"], saved.shared["rows"]
        case = case | describe_problem(source, target, seen, taken)
        case["predictions"] = kept_file(path).as_posix()
        rules = {"protocol": case["protocol"], "names_classes": params.names_classes}
        for seed, found in saved.seeds.items():
            sides = target.labels[taken], found["labels"], seen
            row = score(*sides, novelty=found.get("novelty"), **rules)
            row["n_classes_estimated"] = (
                counts[index][seed]["n_classes"] if counts else ""
            )
            row["notes"] = join_notes([*params.notes, *found["notes"]])
            rows.append({**case, "seed": seed, **row})
    write_rows(job.output.scores, PAIR_COLUMNS, rows)
