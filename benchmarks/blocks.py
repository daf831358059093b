"""CROW's H-score at each fine-tuning depth on one pair, and as its blocks train.

    python benchmarks/blocks.py DATA office31/amazon/images office31/webcam/images --seen 16
    python benchmarks/blocks.py DATA SOURCE TARGET --seen 16 --record --set momentum=0.9

With --record, a run is one row of measured/blocks.csv, which grows as the blocks train.
The last classes in sorted order are unseen. Unlike the workflow, this encodes each image
once, to its tokens, and skips the source's unseen classes. That lets a CPU afford it.
"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from measurements import Table, recording_parser

from crowlib.classifier import Classifier
from crowlib.core.arrays import Floats, Ints
from crowlib.core.devices import resolve_device, resolve_precision
from crowlib.data.files import ImageFiles, find_images
from crowlib.evaluation.metrics import discovery_accuracies, h_score
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.extraction import fill_store
from crowlib.features.recipe import Recipe
from crowlib.features.token_cache import TokenSource
from crowlib.features.tokens import tail_copier, token_reader
from crowlib.methods.base import Domain, Task
from crowlib.methods.crow.blocks import tail_features, train_blocks
from crowlib.methods.crow.finetune import finetune
from crowlib.methods.crow.method import match_and_join
from crowlib.methods.settings import Finetune, Settings


def labelled(folder: Path) -> tuple[ImageFiles, Ints]:
    """List a domain's images in a random order, with the codes of their classes."""
    files = find_images(folder)
    files = files.take(np.random.default_rng(0).permutation(len(files)))
    names = [path.partition("/")[0] for path in files.paths]
    return files, np.unique(names, return_inverse=True)[1]


def encoded(files: ImageFiles, recipe: Recipe, cache: Path, device: str) -> Domain:
    source = TokenSource(files, recipe, cache)
    fill_store(files, recipe, source.store, device, None).require_all()
    domain = Domain(np.empty((len(files), 0)), token_reader(source, device))
    tail = tail_copier(recipe, device)()
    return replace(domain, features=tail_features(tail, domain))


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("source", type=Path, help="a folder of class folders, in DATA")
    parser.add_argument("target", type=Path, help="another, with the same classes")
    parser.add_argument("--seen", type=int, required=True)
    parser.add_argument("--backbone", default="dinov2-small")
    parser.add_argument("--cache", type=Path, default=Path("results/store/blocks"))
    parser.add_argument("--every", type=int, default=100, help="steps between scores")
    parser.add_argument("--set", nargs="*", default=[], help="finetune's KEY=VALUE")
    given = parser.parse_args()
    changes = dict(pair.split("=") for pair in given.set)
    blocks = Finetune.model_validate({"train": "blocks", **changes})
    table = Table("blocks", given.backbone, given.data, record=given.record)
    row = f"{given.source} to {given.target}, {given.seen} seen"
    row = ", ".join([row, *sorted(given.set)])
    device = resolve_device("auto")
    spec, precision = backbone_spec(given.backbone), resolve_precision("auto", device)
    recipe = Recipe(backbone=spec, precision=precision, output="tokens")
    sources, labels = labelled(given.data / given.source)
    targets, truth = labelled(given.data / given.target)
    seen = np.flatnonzero(labels < given.seen)
    task = Task(
        encoded(sources.take(seen), recipe, given.cache, device),
        labels[seen],
        encoded(targets, recipe, given.cache, device),
        int(truth.max()) + 1,
        device=device,
        new_tail=tail_copier(recipe, device),
    )

    def show(name: str, head: Classifier, features: Floats) -> None:
        found = discovery_accuracies(truth, head.predict(features), given.seen)
        figures = {**found._asdict(), "H": h_score(*found)}
        table.add(row, {f"{name}: {key}": value for key, value in figures.items()})

    head = match_and_join(task)[0]
    show("none", head, task.target.features)
    show("head", finetune(head, task).head, task.target.features)
    task, started = (
        replace(task, settings=Settings(finetune=blocks)),
        time.process_time(),
    )
    for step, trainer in enumerate(train_blocks(head, task), 1):
        if step % given.every == 0 or step == blocks.steps:
            features = tail_features(trainer.tail, task.target)
            show(f"step {step}", trainer.head(), features)
    seconds = (time.process_time() - started) / blocks.steps
    table.add(row, {"CPU seconds a step, with scoring": seconds})


if __name__ == "__main__":
    main()
