"""Download a backbone's weights, and note where they are."""

from crowlib.experiment.job import Job
from crowlib.features.backbones.registry import BackboneSpec
from crowlib.features.backbones.weights import fetch


def main(job: Job) -> None:
    checkpoint = fetch(BackboneSpec(**job.params.backbone))
    job.output.receipt.write_text(f"{checkpoint}\n", "utf-8", "surrogateescape")
