"""``crow export``."""

import argparse

from crowlib.cli.shared import Commands, path, say
from crowlib.core.errors import listing
from crowlib.core.wording import counted


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "export",
        help="copy the images into class folders, with your corrections",
        description="Copy each target image to OUT/<label>/, using predictions.csv as "
        "you have corrected it. No existing file is changed or moved.",
    )
    add = parser.add_argument
    add("folder", type=path, metavar="DIR", help="the results of crow discover")
    add("out", type=path, metavar="OUT", help="the folder for the class folders")
    add(
        "--names",
        type=path,
        metavar="FILE.csv",
        help="rename or merge classes, by the columns old,new",
    )
    add(
        "--target",
        type=path,
        metavar="FOLDER",
        help="where the target images are now, if they have moved",
    )
    parser.set_defaults(action=act)


def act(options: argparse.Namespace) -> None:
    from crowlib.project.export import export

    done = export(
        options.folder, options.out, names=options.names, target=options.target
    )
    say(
        f"Copied {counted(done.n_copied, 'image')} into "
        f"{counted(len(done.folders), 'class folder')} under {options.out}."
    )
    if done.corrected.n_changed:
        say(f"Used {counted(done.corrected.n_changed, 'corrected label')}.")
    if options.names:
        say(f"Renamed {counted(done.corrected.n_renamed, 'class')}.")
    for typed, name in done.corrected.respelt.items():
        say(f'Read the label "{typed}" as the class "{name}".')
    for label, name in done.folders.items():
        if name != label:
            say(f'"{label}" cannot be the name of a class folder, so it is "{name}".')
    if done.n_present:
        say(f"Found {counted(done.n_present, 'image')} there already.")
    if done.n_unlabelled:
        say(f"Left out {counted(done.n_unlabelled, 'image')} with no row or no label.")
    if done.missing:
        say(
            f"Could not find {counted(len(done.missing), 'image')} in the target "
            f"folder: {listing(done.missing, 3)}."
        )
