"""Delete the kept results that nothing needs any more."""

from crowlib.experiment.job import Job, log
from crowlib.experiment.keeping import KEPT, prune


def main(job: Job) -> None:
    log.warning("Freed %.2f GB in %s", prune() / 1e9, KEPT)
