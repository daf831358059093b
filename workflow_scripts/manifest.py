"""List a domain's images and labels."""

from pathlib import Path

from crowlib.artifacts.manifests import write_manifest
from crowlib.core.privacy import readers_of, visible_to
from crowlib.data.decoding.scales import parse_scales
from crowlib.data.labelled import list_domain
from crowlib.data.precomputed import list_npz
from crowlib.experiment.extraction import STORE
from crowlib.experiment.job import Job
from crowlib.features.deep import stamped, survey


def main(job: Job) -> None:
    params = job.params
    if params.npz:
        found = list_npz(Path(params.npz))
    else:
        found = list_domain(
            Path(params.root), params.domain, params.order, params.domains, params.level
        )
    state, _, text = params.state.partition(" ")
    files, scales = found.files, parse_scales(text) or {}
    if scales:
        files = stamped(files, survey(files, STORE), scales)
    origin = job.origin | {"state": state, "digest": found.digest(), "scales": scales}
    images = (files.root / path for path in files.paths)
    with visible_to(readers_of([Path(params.npz)] if params.npz else images)):
        write_manifest(job.output.manifest, files, found.labels, origin)
