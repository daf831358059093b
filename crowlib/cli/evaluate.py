"""``crow evaluate``."""

import argparse

from crowlib.cli.shared import Commands, add_project, path, say, say_table
from crowlib.core.wording import counted

CONFUSIONS = 10


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="score a project against labels that you hold",
        description="Compare the project's labels with true ones, for any part of its "
        "images. The project learns nothing from them.",
    )
    add_project(parser)
    add = parser.add_argument
    add(
        "truth",
        type=path,
        metavar="TRUTH",
        help="class folders, a CSV file of path,label, or an .npz file with labels",
    )
    parser.set_defaults(action=act)


def act(options: argparse.Namespace) -> None:
    from math import isnan

    from crowlib.project.api import Project

    found = Project(options.folder).evaluate(options.truth)
    known, new = (
        "no images" if isnan(v) else f"{v:.1%}" for v in (found.known, found.new)
    )
    say(
        f"Accuracy  {found.accuracy:.1%} on {counted(found.images, 'image')}",
        f"H-score   {found.h_score:.1%} (known classes: {known}; new classes: {new})",
    )
    if found.confirmed:
        say(f"You gave {found.confirmed:,} of those labels yourself; they count too.")
    if found.not_found:
        say(f"Passed over {counted(found.not_found, 'image')} that the project lacks.")
    say("")
    classes = found.classes.rename(columns={"name": "class", "group": "matched to"})
    say_table(classes.dropna(axis=1, how="all"), ".1%")
    if len(found.confusions):
        say("", "The commonest confusions:")
        say_table(found.confusions.head(CONFUSIONS).fillna("(set aside)"))
