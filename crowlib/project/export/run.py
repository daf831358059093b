"""Export a project as it is now."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crowlib.artifacts.exports import Record, read_record, write_record
from crowlib.core.atomic import require_writable
from crowlib.core.errors import CrowError
from crowlib.core.locks import holding
from crowlib.project import output
from crowlib.project.corrections import Spellings, loose_label, read_renames
from crowlib.project.export.formats import (
    CLASS_FOLDERS,
    LAYOUTS,
    MANIFEST,
    Item,
    Layout,
)
from crowlib.project.export.naming import file_names, folder_names
from crowlib.project.export.selection import SIDES, Options, assign_sides
from crowlib.project.export.writing import Destination
from crowlib.project.history import History
from crowlib.project.places import is_file, locate
from crowlib.project.sheet import Edits


@dataclass(frozen=True)
class Exported:
    """What `Project.export` did.

    Attributes
    ----------
    n_images, n_classes : all that the export holds
    n_copied, n_present, n_removed : files that were written, that were there already, and
        that an earlier export wrote but no longer belong
    n_unlabelled : images that were left out because they are of no class
    n_edited, n_renamed : labels taken from ``predictions.csv``, and classes from ``names``
    missing : the paths of the images whose files are gone
    respelt : each typed label that was taken for an existing class, and that class
    folders : the folder's name for each class, in the formats that have class folders
    sides : the number of images on each side of the split
    """

    n_images: int
    n_classes: int
    n_copied: int
    n_present: int
    n_removed: int
    n_unlabelled: int
    n_edited: int
    n_renamed: int
    missing: list[str]
    respelt: dict[str, str]
    folders: dict[str, str]
    sides: dict[str, int]


def export(history: History, edits: Edits, out: Path, options: Options) -> Exported:
    state, belief, respelt = history.state, history.belief, dict(edits.respelt)
    renamed = {}
    if options.names:
        renamed = read_renames(
            options.names, Spellings(state.numbers, loose_label), respelt
        )
    names = [renamed.get(entry.name, entry.name) for entry in state.classes]
    files = locate(state, history.folder, options.target)
    there = np.array([*map(is_file, files)])
    rows, missing = _choose(history, files, there, options)
    labels = {row: names[belief.labels[row]] for row in rows}
    single = (
        options.format == "csv" and out.suffix.lower() == ".csv" and not out.is_dir()
    )
    _check(history, out, single, options)
    folder, by_class = out.parent if single else out, options.format in CLASS_FOLDERS
    if options.format == "csv":  # Features have a name, but perhaps no file.
        paths = state.images.paths
        files = [
            f if ok else Path(p) for f, ok, p in zip(files, there, paths, strict=True)
        ]
    unique = file_names(
        state.images.paths.tolist(), whole_stem=options.format == "fiftyone"
    )
    with holding(history.folder / output.LOCK):
        record, sides = read_record(history.database, out), {}
        if options.shares:
            before = record.sides if tuple(record.shares) == options.shares else {}
            sides = assign_sides(state, labels, options.shares, before)
            now = {state.images.digests[row]: side for row, side in sides.items()}
            record = replace(record, shares=list(options.shares), sides=before | now)
        items = [
            Item(
                files[row],
                unique[row],
                label,
                bool(state.confirmed[row]),
                round(float(belief.confidence[row]), 4),
                sides.get(row, ""),
            )
            for row, label in labels.items()
        ]
        layout = LAYOUTS[options.format](items)
        if single:
            layout = Layout(texts={out.name: layout.texts[MANIFEST]})

        def save(new: Record) -> None:
            write_record(history.database, out, new)

        found = zip(files, state.images.digests, there, strict=True)
        originals = {file.resolve(): digest for file, digest, ok in found if ok}
        destination = Destination(folder, record, originals, save)
        done = destination.write(layout, link=options.link, by_class=by_class)
    chosen = list(sides.values())
    return Exported(
        n_images=len(items),
        n_classes=len(set(labels.values())),
        **vars(done),
        n_unlabelled=int((belief.labels == 0).sum()),
        n_edited=sum(label is not None for label in edits.answers.values()),
        n_renamed=len(renamed),
        missing=missing,
        respelt=respelt,
        folders=folder_names(labels.values()) if by_class else {},
        sides={
            side: chosen.count(side) for side in sorted(set(chosen), key=SIDES.index)
        },
    )


def _choose(
    history: History, files: list[Path], there: np.ndarray, options: Options
) -> tuple[list[int], list[str]]:
    """Return the rows to export, and the paths of those that would be but are gone."""
    state, wanted = history.state, history.belief.labels > 0
    if options.confirmed:
        wanted &= state.confirmed
    if not wanted.any():
        kind = "a confirmed label" if options.confirmed else "a label"
        raise CrowError(f"no image in {history.folder} has {kind}")
    if options.format == "csv" and not there.any():
        return np.flatnonzero(wanted).tolist(), []
    if not (wanted & there).any():
        raise CrowError(
            f"the images are not where they were, for example {files[wanted.argmax()]}; "
            "give the folder that holds them now with --target. For features that have "
            "no images, use --format csv."
        )
    return np.flatnonzero(wanted & there).tolist(), state.images.paths[
        wanted & ~there
    ].tolist()


def _check(history: History, out: Path, single: bool, options: Options) -> None:
    if not single and out.exists() and not out.is_dir():
        raise CrowError(f"{out} is a file, but OUT must be a folder")
    roots = [Path(absolute) for absolute, _ in history.state.folders]
    roots += [history.folder / relative for _, relative in history.state.folders]
    roots += [options.target] if options.target else []
    if options.format != "csv" and out.resolve() in {root.resolve() for root in roots}:
        raise CrowError(f"{out} is the target folder itself; choose a new folder")
    require_writable(out.parent if single else out, "Choose another OUT.")
