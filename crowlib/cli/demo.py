"""``crow demo``: ``crow discover`` and then ``crow review``, on images that crow draws."""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path

from crowlib.cli import discover, review
from crowlib.cli.shared import (
    Commands,
    add_encoding_options,
    add_server_options,
    encoding_options,
    path,
    say,
)
from crowlib.core.errors import CrowError
from crowlib.core.extras import require_extra
from crowlib.core.wording import as_typed

QUICKEST_BACKBONE = "dinov2-small"


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "demo",
        help="try crow on a built-in set of emoji",
        description="Draw 8 classes of labelled emoji, and 500 unlabelled ones of 16 "
        "classes in another style. Discover their classes, and open the review page. "
        "Run it again to go on where you stopped.",
    )
    add = parser.add_argument
    add(
        "--out",
        type=path,
        default="crow-demo",
        metavar="DIR",
        help="the folder for the images and the project (default: crow-demo)",
    )
    add(
        "--backbone",
        metavar="B",
        help="the model that turns images into features; siglip-base is slower, but also "
        f"suggests names and searches by text (default: {QUICKEST_BACKBONE})",
    )
    add(
        "--draw-only",
        action="store_true",
        help="stop after writing DIR/labelled, DIR/unsorted and DIR/truth.csv",
    )
    add_server_options(parser)
    add_encoding_options(parser)
    parser.set_defaults(action=act)


def act(options: argparse.Namespace) -> None:
    from crowlib.project.store.folder import has_model

    folder = options.out.absolute()
    labelled, unsorted, found = (folder / n for n in ("labelled", "unsorted", "found"))
    encoding = [f"--{k}={v}" for k, v in encoding_options(options).items() if v]
    with redirect_stdout(sys.stderr):  # Standard output is for the page's address.
        if not (labelled.is_dir() and unsorted.is_dir()):
            _draw(labelled, unsorted)
        if options.draw_only:
            return say(f"The images are in {labelled} and {unsorted}.")
        if options.backbone or not has_model(found):
            backbone = f"--backbone={options.backbone or QUICKEST_BACKBONE}"
            _discover(labelled, unsorted, "--out", found, backbone, *encoding)
    review.act(argparse.Namespace(**vars(options), folder=found))


def _draw(labelled: Path, unsorted: Path) -> None:
    from crowlib.core.atomic import require_writable
    from crowlib.data.demo import draw_demo

    require_extra("images", "the demo")
    folder = labelled.parent
    require_writable(folder, "Choose another --out.")
    if any(folder.glob("[!.]*")):
        raise CrowError(
            f"{folder} holds other files; choose an empty folder with --out"
        )
    say(f"Drawing the emoji in {folder}...")
    draw_demo(labelled, unsorted)


def _discover(*words: object) -> None:
    """Run ``crow discover``, and show how a user would."""
    arguments = ["discover", *map(str, words)]
    say(f"$ crow {as_typed(*arguments)}")
    parser = argparse.ArgumentParser(prog="crow")
    discover.register(parser.add_subparsers())
    discover.act(parser.parse_args(arguments))
