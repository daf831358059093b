"""Cache a domain's tokens if the budget allows, and say where they are."""

from crowlib.core.devices import resolve_device
from crowlib.experiment.extraction import cache_folder, files_to_encode, recipe_of
from crowlib.experiment.job import Job, log
from crowlib.features.token_cache import (
    TokenSource,
    clear_cache,
    fill_cache,
    write_tokens,
)


def main(job: Job) -> None:
    files, _ = files_to_encode(job)
    cache = cache_folder(job.output.tokens)
    source = TokenSource(files, recipe_of(job, "tokens"), cache)
    if job.params.cache:
        fill_cache(source, resolve_device(job.params.device), job.params.batch_size)
    else:
        clear_cache(source)
        log.info("past extract.token_budget_gb: these tokens will be recomputed")
    write_tokens(job.output.tokens, source, job.origin)
