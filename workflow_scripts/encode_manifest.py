"""List a user's images, with the keys that ``crow discover`` will give them."""

from pathlib import Path

from crowlib.artifacts.manifests import write_manifest
from crowlib.core.privacy import readers_of, visible_to
from crowlib.data.decoding.scales import extended
from crowlib.encoding import EncodingPlan
from crowlib.experiment.job import Job
from crowlib.features.deep import stamped, survey


def main(job: Job) -> None:
    plan = EncodingPlan(job.params.config)
    files, scales = plan.files, plan.scales
    if scales is not None:
        extents = survey(files, Path(job.params.cache))
        scales = extended(scales, extents.values())
        files = stamped(files, extents, scales)
    origin = job.origin | {"scales": scales}
    with visible_to(readers_of(map(Path, files.paths))):
        write_manifest(job.output.manifest, files, [""] * len(files), origin)
