"""``crow export``."""

import argparse
from typing import TYPE_CHECKING
from unicodedata import normalize

from crowlib.cli.shared import Commands, add_project, path, say
from crowlib.core.defaults import EXPORT_FORMATS, RESCUED_FOLDER
from crowlib.core.errors import listing
from crowlib.core.wording import counted, in_bytes

if TYPE_CHECKING:
    from crowlib.project.api import Exported


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "export",
        help="write the labelled images as class folders or for another tool, or a model",
        description="Write the images with their labels, as you have corrected them. A "
        "second export updates the files that crow put in OUT, and touches no others.",
    )
    add_project(parser)
    add = parser.add_argument
    add(
        "out",
        type=path,
        metavar="OUT",
        help="the folder to write to, or the file for a list or a model",
    )
    add(
        "--format",
        default=EXPORT_FORMATS[0],
        metavar="F",
        help=f"one of {', '.join(EXPORT_FORMATS)} (default: {EXPORT_FORMATS[0]})",
    )
    add(
        "--confirmed",
        action="store_true",
        help="export only the images whose labels you confirmed",
    )
    add(
        "--split",
        metavar="80/10/10",
        help="split the images by these percentages into train, val and, "
        "with a third number, test",
    )
    add(
        "--split-by",
        metavar="COLUMN",
        help="keep the images that share this column's value on one side of the split",
    )
    add(
        "--redraw",
        action="store_true",
        help="draw the split anew, so that training images may become test images",
    )
    add("--link", action="store_true", help="make symbolic links instead of copies")
    add(
        "--names",
        type=path,
        metavar="FILE.csv",
        help="rename or merge classes in this export, by the columns old,new",
    )
    add(
        "--target",
        type=path,
        metavar="FOLDER",
        help="where the target images are now, if they have moved",
    )
    add(
        "--weights",
        type=path,
        metavar="FOLDER",
        help="where the backbone's weights are now, for --format onnx",
    )
    parser.set_defaults(action=act)


def act(options: argparse.Namespace) -> None:
    from crowlib.project.api import Exported, Project

    done = Project(options.folder, weights=options.weights).export(
        options.out,
        options.format,
        confirmed=options.confirmed,
        split=options.split,
        split_by=options.split_by,
        redraw=options.redraw,
        link=options.link,
        names=options.names,
        target=options.target,
    )
    if not isinstance(done, Exported):
        classes, size = counted(len(done.classes), "class"), in_bytes(done.n_bytes)
        say(
            f"Wrote a model of {classes} to {options.out} ({size}).",
            f'Its input is "{done.input}".',
        )
        return
    if done.folders:
        say(
            f"{'Linked' if options.link else 'Copied'} {counted(done.n_copied, 'image')} "
            f"into {counted(done.n_classes, 'class folder')} under {options.out}."
        )
    else:
        images, classes = (
            counted(done.n_images, "image"),
            counted(done.n_classes, "class"),
        )
        say(f"Exported {images} of {classes} to {options.out}.")
    if done.sides:
        _say_split(done, options.format)
    if done.n_converted:
        say(f"Converted to plain JPEG or PNG: {counted(done.n_converted, 'image')}.")
    if done.unread:
        say(
            f"Left {counted(len(done.unread), 'file')} unchanged that crow cannot read as "
            f"images: {listing(done.unread, 3)}."
        )
    if done.n_edited:
        say(f"Used {counted(done.n_edited, 'corrected label')}.")
    if options.names:
        say(f"Renamed {counted(done.n_renamed, 'class')}.")
    for typed, name in done.respelt.items():
        say(f'Read the label "{typed}" as the class "{name}".')
    for label, name in done.folders.items():
        if normalize("NFC", name) != normalize("NFC", label):
            say(f'"{label}" cannot be the name of a class folder, so it is "{name}".')
    if done.n_present:
        say(f"Found {counted(done.n_present, 'image')} there already.")
    if done.n_removed:
        say(f"Removed {counted(done.n_removed, 'outdated file')} of an earlier export.")
    if done.n_rescued:
        say(
            f"Moved {counted(done.n_rescued, 'file')} whose original is gone to "
            f"{options.out / RESCUED_FOLDER}."
        )
    if done.n_unlabelled:
        say(f"Left out {counted(done.n_unlabelled, 'image')} of no class.")
    if done.n_unnamed:
        say(f"Left out {counted(done.n_unnamed, 'image')} whose class has no name yet.")
    if done.n_tied:
        say(f"Left out {counted(done.n_tied, 'image')} with a copy on another side.")
    if done.overwritten:
        say(
            f"Left out {counted(len(done.overwritten), 'image')} whose file now holds "
            f"another picture: {listing(done.overwritten, 3)}. crow add labels those."
        )
    if done.missing:
        say(
            f"Could not find {counted(len(done.missing), 'image')} in the target "
            f"folder: {listing(done.missing, 3)}."
        )


def _say_split(done: "Exported", format: str) -> None:
    sides = (
        f"{n:,} {s} ({done.confirmed[s]:,} confirmed)" for s, n in done.sides.items()
    )
    say(f"Split: {listing(sides)}.")
    if any(
        n > done.confirmed[side] for side, n in done.sides.items() if side != "train"
    ):
        say(
            "The other labels are crow's guesses, and a score on those only measures "
            "agreement with crow."
        )
    for side, names in done.lacking.items():
        say(
            f"No image in {side} for {counted(len(names), 'class')}: {listing(names, 5)}."
        )
    if format == "folders" and any(done.sides[side] for side in done.lacking):
        say("Their folders are empty, so give ImageFolder allow_empty=True.")
