"""``crow predict``."""

import argparse

from crowlib.cli.shared import Commands, add_encoding_options, path, say
from crowlib.core.wording import counted


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "predict",
        help="label more images with a saved model",
        description="Label images with the known and new classes of a saved model, "
        "and flag those that resemble no class.",
    )
    add = parser.add_argument
    add(
        "model",
        type=path,
        metavar="MODEL",
        help="a project, or a file of the workflow's results/models/",
    )
    add(
        "images",
        type=path,
        metavar="IMAGES",
        help="a folder of images, one image, or an .npz file of features",
    )
    add("--out", type=path, metavar="FILE.csv", required=True, help="the file to write")
    add(
        "--seed",
        type=int,
        metavar="N",
        help="the seed of the workflow's model (default: its lowest)",
    )
    add_encoding_options(parser)
    parser.set_defaults(action=act)


def act(options: argparse.Namespace) -> None:
    from crowlib.data.files import count_files, describe_ignored
    from crowlib.project.predict import predict

    done = predict(
        options.model,
        options.images,
        options.out,
        cache=options.cache,
        device=options.device,
        weights=options.weights,
        seed=options.seed,
    )
    say(
        f"Labelled {counted(done.n_known + done.n_novel, 'image')} in {options.out}: "
        f"{done.n_known:,} with a known class and {done.n_novel:,} with a new one.",
        f"Flagged {done.n_unfamiliar:,} as unfamiliar: they look new, but like none of "
        "the model's new classes. A few ordinary images are flagged too.",
    )
    if done.rough_novelty:
        say("This model is from an earlier version, so its novelty is only rough.")
    if ignored := describe_ignored(done.skipped):
        say(ignored)
    if n_files := count_files(done.skipped):
        say(f"Skipped {counted(n_files, 'file')}; see {done.skipped_file}.")
