"""``crow counts``."""

import argparse
import sys

from crowlib.cli.shared import Commands, add_project, say_table
from crowlib.core.wording import as_typed


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "counts",
        help="count the images of each class, with 95%% intervals",
        description="Print how many images have each label and, after a spot check, how "
        "many are estimated to truly be of that class. Into a file or a pipe, the table "
        "is written as CSV.",
    )
    add_project(parser)
    add = parser.add_argument
    add(
        "--by",
        action="append",
        default=[],
        metavar="COLUMN",
        help="count for each value of this column: one of your own, folder, batch, or "
        "taken for the day. It can be repeated.",
    )
    parser.set_defaults(action=act)


def act(options: argparse.Namespace) -> None:
    from crowlib.data.csvfiles import frame_bytes
    from crowlib.project.api import Project

    table = Project(options.folder).counts(options.by)
    if sys.stdout.isatty():
        say_table(
            table.dropna(axis=1, how="all").fillna({"label": "(set aside)"}), ".10g"
        )
    else:
        sys.stdout.buffer.write(frame_bytes(table))
    if unanswered := table.attrs["unanswered"]:
        print(
            f"{unanswered:,} of the spot check's images are unanswered. If those were the "
            "hard ones, the estimates are too close to the labels.",
            file=sys.stderr,
        )
    if reason := table.attrs["uncorrected"]:
        review = f"crow review {as_typed(options.folder)}"
        print(
            f"These are only the labels, since {reason}. For estimates of the true "
            f"counts, do the Check in {review}.",
            file=sys.stderr,
        )
