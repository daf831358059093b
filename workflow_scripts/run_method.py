"""Run a method other than CROW, from features to predictions."""

from functools import cache

from crowlib.core.extras import require_extra
from crowlib.experiment.job import Job
from crowlib.experiment.loading import device_of, load_tasks
from crowlib.experiment.saving import KINDS, save_results
from crowlib.methods.base import Names
from crowlib.methods.fitting import fit_task
from crowlib.methods.settings import Settings


def main(job: Job) -> None:
    params, names = job.params, None
    if params.unseen_names is not None:
        require_extra("images", "reading class names")
        from crowlib.features.text import text_encoder  # It imports torch.

        # Every seed asks for the same texts.
        encode = cache(text_encoder(job.input.target, device_of(job)))
        names = Names(
            params.seen, params.unseen_names, lambda t: encode(tuple(t)).copy()
        )
    settings = Settings(**params.settings)
    done = job.done_seeds(*KINDS)
    seeds = [seed for seed in params.seeds if seed not in done]
    tasks = load_tasks(
        job, seeds, settings=settings, n_novel=params.n_novel, names=names
    )
    solved = [(task, fit_task(params.method, task, params.options)) for task in tasks]
    save_results(job, solved, done)
