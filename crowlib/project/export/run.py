"""Export a project as it is now."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from crowlib.core.arrays import Bools
from crowlib.core.atomic import require_writable
from crowlib.core.errors import CrowError
from crowlib.core.locks import holding
from crowlib.core.privacy import readers_by_mode, readers_of, visible_to
from crowlib.data.files import is_file
from crowlib.data.safe_names import file_names, folder_names
from crowlib.project.export import into_source
from crowlib.project.export.formats import (
    BY_STEM,
    CLASS_FOLDERS,
    LAYOUTS,
    MANIFEST,
    Item,
    Layout,
)
from crowlib.project.export.options import Options
from crowlib.project.export.pictures import Form, form_of, rewritten
from crowlib.project.export.renames import read_renames
from crowlib.project.export.splits import draw_sides
from crowlib.project.export.writing import Destination
from crowlib.project.inputs.exported import mark_export
from crowlib.project.session import Session
from crowlib.project.store.export_records import SIDES, Record
from crowlib.project.store.folder import DATABASE, LOCK
from crowlib.project.store.identity import true_files
from crowlib.project.store.image_columns import group_values
from crowlib.project.store.locations import described_folders, places
from crowlib.project.store.spellings import Spellings, loose_label
from crowlib.project.store.state import State


@dataclass(frozen=True)
class Exported:
    """What `Project.export` did.

    Attributes
    ----------
    n_images, n_classes : all that the export holds
    n_copied, n_present, n_removed : files that were written, that were there already, and
        that an earlier export wrote but no longer belong
    n_rescued : copies whose originals are gone, which were moved to a hidden folder
    n_unlabelled : images that were left out because they are of no class
    n_unnamed : images that were left out of SOURCE because their classes have no names
    n_edited, n_renamed : labels taken from ``predictions.csv``, and classes from ``names``
    missing, overwritten : the paths of the images that were left out because their files
        are gone, or hold other pictures now
    respelt : each typed label that was taken for an existing class, and that class
    folders : the folder's name for each class, in the formats that have class folders
    sides, confirmed : the number of images on each side of the split, and of those whose
        labels a person has confirmed
    lacking : the classes that have no image on a side, for each side that lacks any
    n_converted : images that were encoded anew, since a loader would misread their files
    unread : the paths of files that were left as they are, since crow cannot read them
    n_pending : images of the first batch that have yet to be encoded, and so are left out
    n_tied : copies of images on other sides, which a split by a column left out
    """

    n_images: int
    n_classes: int
    n_copied: int
    n_present: int
    n_removed: int
    n_rescued: int
    n_unlabelled: int
    n_unnamed: int
    n_edited: int
    n_renamed: int
    missing: list[str]
    overwritten: list[str]
    respelt: dict[str, str]
    folders: dict[str, str]
    sides: dict[str, int]
    confirmed: dict[str, int]
    lacking: dict[str, list[str]]
    n_converted: int
    unread: list[str]
    n_pending: int
    n_tied: int


def export(session: Session, out: Path, options: Options) -> Exported:
    """Export the labels that the person saw or saved, not what their edits would teach."""
    if out.suffix.lower() == ".onnx" and not out.is_dir():
        raise CrowError(f"to write the model to {out}, add --format onnx")
    if options.split_by is not None:
        group_values(session.state.images, options.split_by)
    project, edits = session.folder, session.export_edits()
    session.note_pixels()
    # Duplicates, which stay on one side, are found by their features.
    state = session.with_features(required=False) if options.shares else session.state
    respelt, renamed = dict(edits.respelt), {}
    if options.names:
        spellings = Spellings(state.numbers, loose_label)
        renamed = read_renames(options.names, spellings, respelt)
    names = np.array([renamed.get(name, name) for name in state.classes.name], object)
    single = (
        options.format == "csv" and out.suffix.lower() == ".csv" and not out.is_dir()
    )
    targets = _target_folders(state, project, options)
    _check(out, single, targets, options)
    adds_examples = into_source.check(state, project, out, single, targets, options)
    wanted = (state.labels > 0) & (state.confirmed | (not options.confirmed))
    named = state.classes.named | (names != state.classes.name)
    unnamed = wanted & ~named[state.labels] & adds_examples
    held = true_files(state, project, options.target)
    overwritten = np.array([file is None for file in held])
    _refuse_overwritten(state, wanted & ~unnamed, overwritten)
    files = [file or Path() for file in held]
    there = np.array([*map(is_file, files)])
    chosen_rows = wanted & ~unnamed & ~overwritten
    rows, missing = _choose(state, chosen_rows, files, there, options)
    labels = {row: names[state.labels[row]] for row in rows}
    classes, by_class = set(labels.values()), options.format in CLASS_FOLDERS
    readers = readers_by_mode(project / DATABASE) & readers_of(
        files[row] for row in rows
    )
    with nullcontext() if session.read_only else holding(project / LOCK):
        record = session.exports().get(place := out.resolve(), Record())
        record = replace(record, options=options.to_remember)
        folders, lasting = folder_names(classes), set[str]()
        if adds_examples and by_class:
            known = {*filter(None, names[state.listed])}
            folders = into_source.class_folders(state, project, out, known, classes)
            lasting = into_source.still_true(state, names, folders, record, rows)
        present = {row: files[row] for row in np.flatnonzero(there).tolist()}
        sides, draw = draw_sides(session, state, labels, present, options)
        labels = {row: labels[row] for row in labels if row in sides or not sides}
        loaded = tqdm([] if options.keeps_originals else labels, "checking", delay=2)
        forms = {row: form_of(files[row], options.link) for row in loaded}
        layout = _lay_out(state, labels, folders, sides, present, forms, options)
        if single:
            layout = Layout(texts={out.name: layout.texts[MANIFEST]})
        elif not adds_examples:
            into_source.refuse_overlap(state, project, place, targets, layout)

        def save(new: Record) -> None:
            session.record_export(place, new, draw)

        found = zip(files, state.images.digest, there, strict=True)
        originals = {file.resolve(): digest for file, digest, ok in found if ok}
        destination = Destination(
            out.parent if single else out,
            record,
            originals,
            save,
            lasting,
            readers,
            options.keeps_originals,
            options.link,
            {files[row] for row in forms if forms[row].is_rewritten(options.link)},
            partial(rewritten, scales=state.scales),
        )
        try:
            done = destination.write(
                layout, by_class=by_class, may_remove=options.may_remove
            )
        finally:
            if (
                layout.images
                and out.is_dir()
                and any(map(place.is_relative_to, targets))
            ):
                with visible_to(readers):
                    mark_export(out, session.exports().get(place, record))
    asked = [side for side, share in zip(SIDES, options.shares, strict=False) if share]
    on = {side: [row for row in sides if sides[row] == side] for side in asked}
    lacking = {side: sorted(classes - {labels[row] for row in on[side]}) for side in on}
    return Exported(
        n_images=len(labels),
        n_classes=len(classes),
        **vars(done),
        n_unlabelled=int(state.sizes[0]),
        n_unnamed=int(unnamed.sum()),
        n_edited=sum(label is not None for label in edits.answers.values()),
        n_renamed=len(renamed),
        missing=missing,
        overwritten=state.images.path[wanted & overwritten].tolist(),
        respelt=respelt,
        folders={c: folders[c].rpartition("/")[2] for c in sorted(classes) if by_class},
        sides={side: len(on[side]) for side in on},
        confirmed={side: int(state.confirmed[on[side]].sum()) for side in on},
        lacking={side: lacking[side] for side in on if lacking[side]},
        n_converted=sum(not form.plain for form in forms.values()),
        unread=[state.images.path[row] for row, form in forms.items() if not form.kind],
        n_pending=state.n_missing,
        n_tied=len(rows) - len(labels),
    )


def _refuse_overwritten(state: State, wanted: Bools, overwritten: Bools) -> None:
    if wanted.any() and overwritten[wanted].all():
        raise CrowError(
            "the files seem to hold other pictures than were labelled, for example "
            f"{state.images.path[wanted.argmax()]}. Run crow add on their folder to label "
            "them, or give the folder of the labelled ones with --target."
        )


def _choose(
    state: State, wanted: Bools, files: list[Path], there: Bools, options: Options
) -> tuple[list[int], list[str]]:
    """Return the rows to export, and the paths of those that would be but are gone."""
    if not wanted.any():
        kind = "a confirmed label" if options.confirmed else "a label"
        named = " in a class with a name" * bool((state.answers > 0).any())
        raise CrowError(f"no image in the project has {kind}{named}")
    if options.format == "csv" and not there.any():
        return np.flatnonzero(wanted).tolist(), []
    if not (wanted & there).any():
        raise CrowError(
            f"the images are not where they were, for example {files[wanted.argmax()]}; "
            "give the folder that holds them now with --target. For features that have "
            "no images, use --format csv."
        )
    missing = state.images.path[wanted & ~there]
    return np.flatnonzero(wanted & there).tolist(), missing.tolist()


def _lay_out(
    state: State,
    labels: dict[int, str],
    folders: dict[str, str],
    sides: dict[int, str],
    files: dict[int, Path],
    forms: dict[int, Form],
    options: Options,
) -> Layout:
    paths = state.images.path.tolist()
    renamed = [forms[n].renamed(p) if n in forms else p for n, p in enumerate(paths)]
    unique = file_names(renamed, whole_stem=options.format in BY_STEM)
    described = state.images.described if options.format == "csv" else {}
    items = [
        Item(
            files.get(row) or Path(paths[row]),  # Features may have no file.
            unique[row],
            label,
            folders[label],
            bool(state.confirmed[row]),
            float(state.assignments.confidence[row]),
            sides.get(row, ""),
            {name: values[row] for name, values in described.items()},
        )
        for row, label in labels.items()
    ]
    return LAYOUTS[options.format](items)


def _target_folders(state: State, project: Path, options: Options) -> set[Path]:
    found = {
        p for described in described_folders(state) for p in places(project, described)
    }
    return found | ({options.target.resolve()} if options.target else set())


def _check(out: Path, single: bool, targets: set[Path], options: Options) -> None:
    if not single and out.exists() and not out.is_dir():
        raise CrowError(f"{out} is a file, but OUT must be a folder")
    if options.format != "csv" and out.resolve() in targets:
        raise CrowError(f"{out} is the target folder itself; choose a new folder")
    # OUT itself is made later, with the mode that its images call for.
    require_writable(out if out.is_dir() else out.parent, "Choose another OUT.")
