"""``crow search``."""

import argparse

from crowlib.cli.shared import (
    Commands,
    add_encoding_options,
    add_project,
    encoding_options,
    say,
)
from crowlib.core.defaults import SEARCH_RESULTS


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "search",
        help="find a project's images by describing them",
        description="Print the paths of the images that best match TEXT, the best first, "
        "one a line. The project's backbone must read text.",
    )
    add_project(parser)
    add = parser.add_argument
    add(
        "text",
        nargs="+",
        metavar="TEXT",
        help='a few English words, as in "red carton"',
    )
    add(
        "-n",
        "--number",
        type=int,
        default=SEARCH_RESULTS,
        metavar="N",
        help=f"how many images to list (default: {SEARCH_RESULTS})",
    )
    add_encoding_options(parser)
    parser.set_defaults(action=act)


def act(options: argparse.Namespace) -> None:
    from crowlib.project.api import Project

    project = Project(options.folder, **encoding_options(options))
    for found in project.search(" ".join(options.text), options.number):
        say(found)
