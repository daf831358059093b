"""``crow add``."""

import argparse

from crowlib.cli.shared import (
    Commands,
    add_encoding_options,
    add_project,
    encoding_options,
    path,
    say,
)
from crowlib.core.errors import listing
from crowlib.core.wording import counted


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "add",
        help="add more images to a project",
        description="Label a further batch with the project's classes, and find the "
        "classes that are new in it. Earlier classes keep their names.",
    )
    add_project(parser)
    add = parser.add_argument
    add(
        "images",
        type=path,
        metavar="IMAGES",
        help="a folder, a CSV file with the column path, or an .npz file of features",
    )
    add_encoding_options(parser)
    parser.set_defaults(action=act)


def act(options: argparse.Namespace) -> None:
    from crowlib.data.files import count_files, describe_ignored
    from crowlib.project.api import Project
    from crowlib.project.store.folder import PREDICTIONS

    project = Project(options.folder, **encoding_options(options))
    done = project.add(options.images)
    table = options.folder / PREDICTIONS
    say(f"Added {counted(len(done.paths), 'image')} to {table}.")
    if new := done.new_classes:
        say(f"Found {counted(len(new), 'new class')} among them: {listing(new)}.")
    elif done.paths:
        say("Found no new class. Check the least confident images for any.")
    if done.n_duplicates:
        say(
            f"Marked {counted(done.n_duplicates, 'duplicate')}, in the column duplicate_of."
        )
    if done.moved:
        say(
            f"Recognised {counted(len(done.moved), 'image')} that had moved or been copied."
        )
    if done.n_present:
        say(
            f"Passed over {counted(done.n_present, 'image')} that the project has already."
        )
    if done.n_updated:
        say(
            f"Took new values in the list's columns for {counted(done.n_updated, 'image')}."
        )
    if ignored := describe_ignored(done.skipped):
        say(ignored)
    if n_files := count_files(done.skipped):
        reasons = (f"{p} ({why})" for p, why in done.skipped.items() if p[-1] != "/")
        say(f"Skipped {counted(n_files, 'file')}: {listing(reasons)}.")
