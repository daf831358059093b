"""Make a project of a folder with ``model.h5`` and ``predictions.csv``, but no database.

Version 0.1 wrote such folders, and one is left when a damaged database is moved away.
The images have no features until learning needs them.
"""

import json
import sqlite3
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from crowlib.artifacts.files import read_origin
from crowlib.artifacts.model import Model, Target
from crowlib.core.errors import CrowError
from crowlib.core.names import is_novel_name
from crowlib.core.paths import shareable
from crowlib.data.files import is_file
from crowlib.data.images import content_digests
from crowlib.project.store import folder
from crowlib.project.store.changes import Change, Step
from crowlib.project.store.csv_rows import YES, SavedRows, each
from crowlib.project.store.csv_view import label_code
from crowlib.project.store.identity import note_pixels
from crowlib.project.store.image_columns import OWN, packed
from crowlib.project.store.locations import describe_folder, places
from crowlib.project.store.state import EMPTY, Discovery
from crowlib.project.store.store import Store
from crowlib.project.store.tables import NONE, Assignments, Classes, Folders, Images


def convert(store: Store, sql: sqlite3.Connection, project: Path) -> None:
    model, target = folder.open_model(project)
    saved, file = None, project / folder.PREDICTIONS
    with suppress(CrowError):  # Taking in its edits will report the fault.
        saved = SavedRows.read(file, set(target.paths))
    if (
        saved and saved.column("batch").any()
    ):  # It is a later release's, with all batches.
        names, known, images, assignments = _from_csv(model, saved)
    elif file.exists() and not saved and not target.root:
        SavedRows.read(file, ())  # Only the file knows the later batches and decisions.
        raise CrowError(f"{file} has no rows; restore it, or delete it")
    else:
        names, known, images, assignments = _from_model(model, target, saved)
    codes = _classes_of_codes(model, target, names, known, images, assignments)
    folders, source = folder.read_folders(project)
    folders = folders or [[target.root, target.relative_root]]
    classes = Classes.of(
        len(names),
        name=names,
        first_name=names,
        named=[not is_novel_name(name) or name in known for name in names],
        source_names=[
            json.dumps(known[name]) if name in known else "" for name in names
        ],
        present=True,
    )
    change = Change().replace(
        EMPTY,
        images=_located(images, folders, project),
        assignments=assignments,
        classes=classes,
        folders=Folders.of(
            len(folders),
            **dict(zip(Folders.dtypes(), zip(*folders, strict=True), strict=True)),
        ),
    )
    n_seen = model.classifier.n_seen
    means = model.outliers.centres[:n_seen]  # Those of the known classes come first.
    found = Discovery(model, codes, means, codes[:n_seen], source or _source(project))
    with store.using(sql):
        store.add(Step("discover", "discover", change, teaches=False, found=found))
        if not store.database.is_detached:
            store.extend(note_pixels(store.state, project))
        store.commit()


def _source(project: Path) -> list[str]:
    """Older models name SOURCE, or else a list's folder, which may hold the project too."""
    root = Path(str(read_origin(project / folder.MODEL).get("source")))
    is_source = root.is_absolute() and not project.resolve().is_relative_to(root)
    return describe_folder(root, project) if is_source else []


# The classes' names, what the source calls the known ones, and the images' two tables.
Contents = tuple[list[str], dict[str, list[str]], Images, Assignments]


def _from_model(model: Model, target: Target, saved: SavedRows | None) -> Contents:
    """Describe the run as it was written. What the file has since is then an edit."""
    n_seen, labels = model.classifier.n_seen, target.labels + 1
    written = (
        dict(zip(saved.paths, saved.numbers("confidence"), strict=True))
        if saved
        else {}
    )
    confidence = np.array([written.get(path, 0.0) for path in target.paths])
    images = _images(np.array(target.paths, object), labels, 1, labels > n_seen)
    known = {name: [name] for name in model.classes[:n_seen]}
    return ["", *model.classes], known, images, _assignments(labels, confidence, False)


def _from_csv(model: Model, saved: SavedRows) -> Contents:
    """Take each row as crow wrote it, as far as its stamp tells."""
    _, firsts = np.unique(saved.paths, return_index=True)
    rows = np.sort(firsts)
    unedited = saved.keeps_label | (saved.stamps == "")
    # A spreadsheet may have respelt a label, so the model's own spelling comes first.
    by_code = {
        label_code(name): name for name in (*saved.labels[unedited], *model.classes)
    }
    spelt = set(saved.labels[unedited])

    def as_written(label: str) -> str:
        name = by_code[label_code(label)]
        return label if label in model.classes or name in spelt else name

    written = np.array(
        [
            as_written(label) if kept else by_code.get(code, label)
            for label, kept, code in zip(
                saved.labels, unedited, saved.codes, strict=True
            )
        ],
        object,
    )
    names = list(
        dict.fromkeys(["", *(n for n in model.classes if n in set(written)), *written])
    )
    labels = each({name: n for n, name in enumerate(names)}.__getitem__, written, int)[
        rows
    ]
    is_known = each(
        lambda cell: cell and cell.casefold() not in YES, saved.column("novel")
    )
    known = {name: [name] for name in written[is_known] if name}
    batches = np.nan_to_num(saved.numbers("batch"), nan=1).clip(1, 2**31)[rows]
    images = _images(saved.paths[rows], labels, batches, saved.numbers("novelty")[rows])
    headings = [name for name, _ in saved.rows[0].further] if saved.rows else []
    given = {
        n: saved.column(n)[rows].tolist() for n in headings if n.casefold() not in OWN
    }
    images.given[:] = packed(given, len(rows))
    confidence = saved.numbers("confidence")[rows]
    return (
        names,
        known,
        images,
        _assignments(labels, confidence, saved.was_confirmed[rows]),
    )


def _images(
    paths: np.ndarray, labels: np.ndarray, batch: object, novelty: np.ndarray
) -> Images:
    return Images.of(
        len(paths),
        path=paths,
        batch=batch,
        cluster=labels,
        novelty=np.nan_to_num(novelty.astype(float)).clip(0, 1),
        original=np.arange(len(paths)),
    )


def _assignments(
    labels: np.ndarray, confidence: np.ndarray, confirmed: object
) -> Assignments:
    confidence = np.nan_to_num(confidence).clip(0, 1).round(4)
    return Assignments.of(
        len(labels),
        label=labels,
        replaced=labels,
        guess=labels,
        confidence=confidence,
        guess_confidence=confidence,
        answer=np.where(np.asarray(confirmed), labels, NONE),
    )


def _classes_of_codes(
    model: Model,
    target: Target,
    names: list[str],
    known: dict[str, list[str]],
    images: Images,
    assignments: Assignments,
) -> np.ndarray:
    """Find each of the model's classes, which may be renamed. Add those that are gone."""
    label_of = dict(zip(map(shareable, images.path), assignments.label, strict=True))
    numbers, codes = {name: number for number, name in enumerate(names)}, []
    for code, name in enumerate(model.classes):
        is_known = code < model.classifier.n_seen
        if name not in numbers:
            paths = (target.paths[row] for row in np.flatnonzero(target.labels == code))
            now = Counter(label_of[path] for path in paths if path in label_of)
            heirs = [
                n for n, _ in now.most_common(1) if names[n] in known or not is_known
            ]
            numbers[name] = heirs[0] if any(heirs) else len(names)
            names += [name] * (not any(heirs))
        codes.append(numbers[name])
        if is_known:
            sources = known.setdefault(names[numbers[name]], [])
            sources += [name] * (name not in sources)
    return np.array(codes)


def _located(images: Images, folders: list[list[str]], project: Path) -> Images:
    """Look for each image in each folder, also without a batch's name before its path."""
    roots = [(n, root) for n, f in enumerate(folders) for root in places(project, f)]
    numbers, files, digests = [], [], []
    for path, batch in zip(images.path, images.batch, strict=True):
        # A later batch's path has a name before it only if an earlier image took its own.
        tries = [(n, root, path) for n, root in (roots if batch == 1 else roots[::-1])]
        if batch > 1 and (inner := path.partition("/")[2]):
            name = path.partition("/")[0].partition(" (")[0]
            ordered = sorted(roots, key=lambda root: (root[1].name != name, -root[0]))
            tries += [(n, root, inner) for n, root in ordered]
        number, root, file = next((t for t in tries if is_file(t[1] / t[2])), tries[0])
        numbers.append(number)
        files.append(file)
        digests += content_digests(root, [file])
    return Images.of(
        len(images),
        **images.columns | {"folder": numbers, "file": files, "digest": digests},
    )
