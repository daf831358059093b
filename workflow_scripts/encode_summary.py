"""Say what the shards left in the cache, and which command comes next."""

import json

from crowlib.core.errors import CrowError, listing
from crowlib.core.wording import counted, printable
from crowlib.experiment.job import Job, log


def main(job: Job) -> None:
    receipts = [json.loads(shard.read_bytes()) for shard in job.input.shards]
    skipped = [f"{p} ({why})" for r in receipts for p, why in r["skipped"].items()]
    examples = printable(listing(skipped, 3))
    if not (n_cached := sum(receipt["n_cached"] for receipt in receipts)):
        raise CrowError(f"no image can be read: {examples}")
    if skipped:
        log.warning("Skipped %s: %s", counted(len(skipped), "file"), examples)
    held = counted(n_cached, "image")
    log.warning("The cache holds %s. Next, run\n\n  %s\n", held, job.params.command)
