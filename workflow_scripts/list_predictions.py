"""Write predictions as a table of paths and class names."""

import numpy as np

from crowlib.artifacts.features import read_paths
from crowlib.artifacts.stages import read_stage
from crowlib.core.names import novel_names
from crowlib.data.csvfiles import write_csv
from crowlib.experiment.job import Job

COLUMNS = ["seed", "path", "label", "novel", "confidence", "novelty"]


def main(job: Job) -> None:
    saved = read_stage(job.input.predictions, "predictions")
    seen, paths, lines = saved.shared["classes"], read_paths(job.input.target), []
    for seed, found in saved.seeds.items():
        codes, confidence = found["labels"].tolist(), found["confidence"].tolist()
        # Files from before there was a novelty score leave its column empty.
        novelty = found.get("novelty", np.full(len(codes), np.nan)).tolist()
        names = seen + novel_names(max(max(codes) + 1 - len(seen), 0), seen)
        for row, code, sure, new in zip(
            saved.shared["rows"], codes, confidence, novelty, strict=True
        ):
            scores = round(sure, 4), round(new, 6)
            lines.append([seed, paths[row], names[code], code >= len(seen), *scores])
    write_csv(job.output.table, COLUMNS, lines)
