"""``crow inspect``."""

import argparse

from crowlib.cli.shared import Commands, path, say


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "inspect",
        help="explain one of crow's HDF5 files",
        description="Show what one of crow's HDF5 files holds and what made it.",
    )
    parser.add_argument(
        "file", type=path, metavar="FILE.h5", help="the file to verify and describe"
    )
    parser.set_defaults(action=act)


def act(options: argparse.Namespace) -> None:
    from crowlib.artifacts.explain import explain

    say(*explain(options.file))
