"""Label new images with a saved model."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crowlib.artifacts.files import DamagedArtifact
from crowlib.artifacts.model import Model, read_model
from crowlib.core.arrays import Floats
from crowlib.core.atomic import require_writable
from crowlib.core.devices import Device
from crowlib.core.errors import CrowError
from crowlib.data.csvfiles import write_csv
from crowlib.data.files import ImageFiles, find_images, require_images, stamp_files
from crowlib.data.precomputed import read_unlabelled_npz
from crowlib.methods.model import finetuned_features, label_images
from crowlib.project import output
from crowlib.project.history import History
from crowlib.project.intake import check_width, saved_embedder
from crowlib.project.labels import Learned, learned_model
from crowlib.project.predictions import write_predictions
from crowlib.project.source import is_npz

COLUMNS = ("path", "label", "novel", "confidence", "unfamiliar", "novelty")


@dataclass(frozen=True)
class Predicted:
    n_known: int
    n_novel: int
    n_unfamiliar: int
    rough_novelty: bool
    skipped: dict[str, str]
    skipped_file: Path


@dataclass(frozen=True)
class _Rows:
    """``features`` differ from the ``frozen`` ones if the model has a trained tail."""

    paths: list[str]
    frozen: Floats
    features: Floats
    skipped: dict[str, str]


def predict(
    saved: Path,
    images: Path,
    out: Path,
    *,
    cache: Path,
    device: Device = "auto",
    weights: Path | None = None,
    seed: int | None = None,
) -> Predicted:
    """Write a row for each image, and beside it a file of those that were skipped.

    ``saved`` is the folder of ``crow discover`` or a model file, and ``images`` is a
    folder, one image or an ``.npz`` file of features.
    """
    model, learned = _open(saved, seed)
    _check_destination(out)
    if is_npz(images):
        rows = _import(model, images)
    else:
        rows = _encode(model, images, weights, cache, device)
    check_width(rows.frozen, model.outliers.centres.shape[1], "the model takes")
    found = label_images(model, rows.frozen, rows.features)
    if learned:
        found = learned.with_answers(found, rows.frozen)
    write_predictions(out, COLUMNS, rows.paths, model, found)
    skipped_file = out.with_name(f"{out.stem}.skipped.csv")
    if rows.skipped or skipped_file.exists():
        write_csv(skipped_file, ("path", "reason"), sorted(rows.skipped.items()))
    n_novel = int((found.labels >= model.classifier.n_seen).sum())
    return Predicted(
        n_known=len(rows.paths) - n_novel,
        n_novel=n_novel,
        n_unfamiliar=int(found.unfamiliar.sum()),
        rough_novelty=model.scorer is None,
        skipped=rows.skipped,
        skipped_file=skipped_file,
    )


def _open(saved: Path, seed: int | None) -> tuple[Model, Learned | None]:
    """Load a model file, or make a model of all that a project has learned."""
    if saved.is_file() or (saved.suffix == ".h5" and not saved.exists()):
        try:
            return read_model(saved, seed), None
        except DamagedArtifact as error:
            raise error.with_advice() from None
    model = output.open_model(saved)[0]
    if seed is not None:
        raise CrowError(
            f"--seed is for the workflow's model files; {saved} has one model"
        )
    history = History(saved)
    if (saved / output.DATABASE).exists():
        history.refresh()
    if not history.changes or (not history.state.encoded and history.untouched):
        return model, None
    first = history.state.start.model
    if (
        history.untouched
    ):  # An undo may have gone back behind the run that wrote the file.
        same = np.array_equal(first.classifier.prototypes, model.classifier.prototypes)
        return model if same else first, None
    state = history.state
    if not state.encoded:  # It has names, but cannot have learned anything.
        names = [state.classes[number].name for number in state.merged[1:]]
        return replace(model, classes=names[: len(model.classes)]), None
    learned = learned_model(state, history.belief.labels)
    return learned.model, learned


def _import(model: Model, npz: Path) -> _Rows:
    if model.tail:
        raise CrowError(
            "this model has trained blocks of the backbone, so it needs the images "
            f"themselves, not the features in {npz}"
        )
    paths, features = read_unlabelled_npz(npz)
    return _Rows(paths, features, features, {})


def _encode(
    model: Model, images: Path, weights: Path | None, cache: Path, device: Device
) -> _Rows:
    embedder = saved_embedder(model.backbone, weights, cache, device)
    spec, embedded = embedder.spec, embedder.embed(_find(images))
    features = frozen = embedded.features
    if model.tail and frozen.shape[1] == model.outliers.centres.shape[1]:
        features = finetuned_features(
            model, spec, embedded.files, frozen, device, embedded.scales
        )
    return _Rows(embedded.files.paths, frozen, features, embedded.skipped)


def _check_destination(out: Path) -> None:
    if out.is_dir() or out.suffix.lower() != ".csv":
        raise CrowError(f"--out must name a file that ends in .csv, not {out}")
    if out.name in output.RESULTS and (out.parent / output.MODEL).exists():
        raise CrowError(
            f"{out} belongs to a run of crow discover, and may hold your corrections; "
            "choose another --out"
        )
    require_writable(out.parent, "Choose another --out.")


def _find(images: Path) -> ImageFiles:
    if images.is_file():
        return stamp_files(images.parent, [images.name])
    return require_images(find_images(images))
