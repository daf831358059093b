"""``crow predict``."""

import argparse

from crowlib.cli.shared import Commands, add_encoding_options, path, say
from crowlib.wording import counted


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "predict",
        help="label more images with a saved model",
        description="Label images with the known and new classes of an earlier crow "
        "discover, and flag those that resemble no class.",
    )
    add = parser.add_argument
    add("folder", type=path, metavar="DIR", help="the results of crow discover")
    add("images", type=path, metavar="IMAGES", help="a folder of images, or one image")
    add("--out", type=path, metavar="FILE.csv", required=True, help="the file to write")
    add_encoding_options(parser)
    parser.set_defaults(action=act)


def act(options: argparse.Namespace) -> None:
    from crowlib.discovery.predict import predict
    from crowlib.folders import cache_folder

    done = predict(
        options.folder,
        options.images,
        options.out,
        cache=cache_folder(options.cache),
        device=options.device,
        weights=options.weights,
    )
    say(
        f"Labelled {counted(done.n_known + done.n_novel, 'image')} in {options.out}: "
        f"{done.n_known:,} with a known class and {done.n_novel:,} with a new one.",
        f"Flagged {done.n_unfamiliar:,} as unfamiliar, resembling no class. "
        "About 1 ordinary image in 20 is flagged too.",
    )
    if done.skipped:
        say(f"Skipped {counted(len(done.skipped), 'file')}; see {done.skipped_file}.")
