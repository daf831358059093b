"""``crow discover``."""

import argparse
import sys
import textwrap
from contextlib import nullcontext, redirect_stdout
from typing import TYPE_CHECKING, get_args

from crowlib.cli import review
from crowlib.cli.shared import (
    LOOPBACK,
    Commands,
    add_encoding_options,
    add_server_options,
    path,
    say,
    showing_progress,
)
from crowlib.core.defaults import DISCOVER_BACKBONE, METHOD, REUSABLE_METHODS
from crowlib.core.devices import PrecisionChoice
from crowlib.core.errors import CrowError
from crowlib.core.wording import as_typed, counted

if TYPE_CHECKING:
    from crowlib.project.api import Project
    from crowlib.project.discovery.run import Discovered

NOT_KEYWORDS = "action", "port", "no_browser", "host", "allow_host"


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "discover",
        usage="crow discover [SOURCE] TARGET --out DIR [options]",
        help="label a folder with your classes, and find the new ones in it",
        description="Label the images in TARGET with the classes of SOURCE, and group "
        "the others into new classes. Without SOURCE, only group them. DIR becomes a "
        "project, which keeps your decisions if you run this again.",
    )
    add = parser.add_argument
    add(
        "source",
        type=path,
        metavar="SOURCE",
        help="labelled images: a folder of class folders, a CSV file of path,label, an "
        ".npz file of features and labels, or anything that crow export writes; or a "
        ".txt file with a class name on each line",
    )
    target = add(
        "target",
        type=path,
        metavar="TARGET",
        help="unlabelled images: a folder, a CSV file with the column path, or an .npz "
        "file of features. A lone argument is TARGET.",
    )
    # With nargs="?", an option between SOURCE and TARGET would be an error.
    target.required = False
    add(
        "--out",
        type=path,
        metavar="DIR",
        required=True,
        help="the folder for the project",
    )
    add(
        "--classes",
        type=int,
        metavar="N",
        help="how many classes TARGET holds, known and new (default: estimated)",
    )
    add(
        "--known-only",
        action="store_true",
        help="find no new classes, and give every image one of SOURCE's; it cannot go "
        "with --classes or --method crow",
    )
    add(
        "--class-level",
        metavar="N",
        help="which of SOURCE's nested folders are the classes: 1 for the top ones, 2 for "
        "those inside them, or last (default: 1)",
    )
    add(
        "--method",
        default=METHOD,
        metavar="M",
        help=f"the discovery method: {' or '.join(REUSABLE_METHODS)} (default: {METHOD})",
    )
    add(
        "--backbone",
        metavar="B",
        help="the model that turns images into features. dinov2-small is quicker than the "
        "default, but reads no text. A new project needs this option with --weights, and "
        "when it mixes given features with images or class names (default: the "
        f"project's earlier backbone, or else {DISCOVER_BACKBONE})",
    )
    suggestions = parser.add_mutually_exclusive_group()
    suggestions.add_argument(
        "--vocabulary",
        type=path,
        metavar="FILE",
        help="names to suggest for the new classes, one a line (default: general English)",
    )
    suggestions.add_argument(
        "--no-suggestions",
        action="store_true",
        help="suggest no names for the new classes",
    )
    add(
        "--precision",
        choices=get_args(PrecisionChoice),
        help="the number format that the backbone computes in. auto chooses a "
        "floating-point one for the hardware, unless the project has one already "
        "(default: auto, but int8 for a new project with siglip-base on a CPU without "
        "bfloat16)",
    )
    add(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="the random seed; the same input, options and seed give the same result on "
        "one machine (default: 0)",
    )
    add_encoding_options(parser)
    add(
        "--review",
        action="store_true",
        help="open crow review once a sample is sorted, and encode the rest meanwhile",
    )
    add_server_options(parser)
    parser.set_defaults(action=act)


def act(options: argparse.Namespace) -> None:
    from crowlib.project.start import discover

    keywords = {k: v for k, v in vars(options).items() if k not in NOT_KEYWORDS}

    def start() -> "Project":
        # With a review, standard output holds the page's address alone.
        with redirect_stdout(sys.stderr) if options.review else nullcontext():
            return discover(**keywords, report=lambda done: _report(done, options))

    if options.review:
        return review.serve(options, start)
    if options.port or options.allow_host or options.host != LOOPBACK:
        raise CrowError("--port, --host and --allow-host need --review")
    with showing_progress():
        start()


def _report(done: "Discovered", options: argparse.Namespace) -> None:
    from crowlib.project.report import summary
    from crowlib.project.store.folder import PREDICTIONS, REPORT

    found, out = done.found, options.out
    if not found or done.session.unfinished:
        state = done.session.state
        return say(
            f"{counted(len(state.images), 'image')} can be reviewed now, and "
            f"{state.n_missing:,} more will join as they are encoded."
        )
    say("", f"{summary.headline(found)}.", *summary.outcome(found))
    for text in summary.doubts(found):
        say(textwrap.fill(f"Unsure: {text}", 88, subsequent_indent=" " * 8))
    for text in summary.cautions(found):
        say(
            textwrap.fill(
                f"Note: {text}",
                88,
                subsequent_indent=" " * 6,
                break_on_hyphens=False,
                break_long_words=False,
            )
        )
    if found.suspects:
        about = f"Check: {summary.about_suspects(found)}"
        say(
            textwrap.fill(about, 88, subsequent_indent=" " * 7),
            *summary.suspects(found),
        )
    if done.n_confirmed:
        say(
            f"Kept your {counted(done.n_confirmed, 'confirmed label')}. predictions.csv "
            "has learned from them; the figures above and the report have not."
        )
    if kept := done.session.kept:
        say(f"The earlier files may hold your work, so there is a copy in {kept}.")
    if suggested := summary.suggestions(found):
        say("", *suggested)
    if options.review:
        return
    say(
        "",
        f"Look at   {out / REPORT}",
        f"Correct   crow review {as_typed(out)}",
        f"  or edit {out / PREDICTIONS}",
        f"Then run  crow export {as_typed(out)} NEW_FOLDER",
    )
