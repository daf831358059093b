"""Write predictions as a table of paths and class names."""

from crowlib.artifacts.features import read_paths
from crowlib.artifacts.stages import read_stage
from crowlib.core.names import novel_names
from crowlib.data.csvfiles import write_csv
from crowlib.experiment.job import Job


def main(job: Job) -> None:
    saved = read_stage(job.input.predictions, "predictions")
    seen, paths, lines = saved.shared["classes"], read_paths(job.input.target), []
    for seed, found in saved.seeds.items():
        codes, confidence = found["labels"].tolist(), found["confidence"].tolist()
        names = seen + novel_names(max(max(codes) + 1 - len(seen), 0), seen)
        for row, code, sure in zip(
            saved.shared["rows"], codes, confidence, strict=True
        ):
            lines.append(
                [seed, paths[row], names[code], code >= len(seen), round(sure, 4)]
            )
    write_csv(job.output.table, ["seed", "path", "label", "novel", "confidence"], lines)
