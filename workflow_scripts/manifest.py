"""List a domain's images and labels."""

from pathlib import Path

from crowlib.artifacts.manifests import write_manifest
from crowlib.data.labelled import list_domain
from crowlib.data.precomputed import list_npz
from crowlib.experiment.job import Job


def main(job: Job) -> None:
    params = job.params
    if params.npz:
        found = list_npz(Path(params.npz))
    else:
        found = list_domain(
            Path(params.root), params.domain, params.order, params.domains, params.level
        )
    origin = job.origin | {"state": params.state, "digest": found.digest()}
    write_manifest(job.output.manifest, found.files, found.labels, origin)
