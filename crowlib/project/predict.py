"""Label new images with a saved model."""

from dataclasses import dataclass
from pathlib import Path

from crowlib.artifacts.files import DamagedArtifact
from crowlib.artifacts.model import Model, read_model
from crowlib.core.arrays import Floats
from crowlib.core.atomic import require_writable
from crowlib.core.devices import Device
from crowlib.core.errors import CrowError
from crowlib.core.own_files import OwnFiles
from crowlib.core.privacy import readers_of, visible_to
from crowlib.data.csvfiles import csv_bytes
from crowlib.data.files import find_images, require_images, stamp_files
from crowlib.data.precomputed import read_unlabelled_npz
from crowlib.features.embedder import Embedder
from crowlib.methods.model import Predictions, finetuned_features, label_images
from crowlib.project.inputs.backbone import saved_embedder
from crowlib.project.inputs.exported import Exports, without_exports
from crowlib.project.inputs.source import is_npz
from crowlib.project.inputs.target import check_given, check_width
from crowlib.project.learned_model import present_model
from crowlib.project.session import Session
from crowlib.project.store import folder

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
    originals: list[Path]


def predict(
    saved: Path,
    images: Path,
    out: Path,
    *,
    cache: Path | None = None,
    device: Device = "auto",
    weights: Path | None = None,
    seed: int | None = None,
) -> Predicted:
    """Write a row for each image, and beside it a file of those that were skipped.

    ``saved`` is the folder of ``crow discover`` or a model file, and ``images`` is a
    folder, one image or an ``.npz`` file of features.
    """

    def embedder(model: Model) -> Embedder:
        return saved_embedder(model.backbone, weights, cache, device)

    session, learned = None, None
    if saved.is_file() or (saved.suffix == ".h5" and not saved.exists()):
        model = _read(saved, seed)
    elif seed is not None:
        raise CrowError(
            f"--seed is for the workflow's model files; {saved} has one model"
        )
    else:
        if (
            saved / folder.MODEL
        ).exists():  # The project has its own, but damage is news.
            folder.open_model(saved)
        session = Session(saved, lambda state: embedder(state.found.model))
        session.open(strict=True)
        model, learned = present_model(state := session.current())
    _check_destination(out)
    own = OwnFiles(out)
    own.require_replaceable([out])
    if is_npz(images):
        rows = _import(model, images)
        if session:
            check_given(rows.frozen, state.features, state.labels, "the project")
    else:
        rows = _encode(
            model, images, embedder(model), session.exports() if session else {}
        )
    check_width(rows.frozen, model.outliers.centres.shape[1], "the model takes")
    found = label_images(model, rows.frozen, rows.features)
    if learned:
        found = learned.with_answers(found, rows.frozen)
    texts = {out: _table(rows.paths, model, found)}
    skipped_file = out.with_name(f"{out.stem}.skipped.csv")
    if rows.skipped or own.owns(skipped_file):
        texts[skipped_file] = csv_bytes(
            [("path", "reason"), *sorted(rows.skipped.items())]
        )
    with visible_to(readers_of(rows.originals)):
        own.write(texts)
    n_novel = int((found.labels >= model.classifier.n_seen).sum())
    return Predicted(
        n_known=len(rows.paths) - n_novel,
        n_novel=n_novel,
        n_unfamiliar=int(found.unfamiliar.sum()),
        rough_novelty=model.scorer is None,
        skipped=rows.skipped,
        skipped_file=skipped_file,
    )


def _read(file: Path, seed: int | None) -> Model:
    try:
        return read_model(file, seed)
    except DamagedArtifact as error:
        raise error.with_advice() from None


def _import(model: Model, npz: Path) -> _Rows:
    if model.tail:
        raise CrowError(
            "this model has trained blocks of the backbone, so it needs the images "
            f"themselves, not the features in {npz}"
        )
    paths, features = read_unlabelled_npz(npz)
    return _Rows(paths, features, features, {}, [npz])


def _encode(model: Model, images: Path, embedder: Embedder, exports: Exports) -> _Rows:
    if images.is_file():
        files = stamp_files(images.parent, [images.name])
    else:
        files = require_images(without_exports(find_images(images), exports))
    embedded = embedder.embed(files)
    features = frozen = embedded.features
    if model.tail and frozen.shape[1] == model.outliers.centres.shape[1]:
        features = finetuned_features(
            model,
            embedder.spec,
            embedded.files,
            frozen,
            embedder.device,
            embedded.scales,
        )
    originals = [files.root / path for path in files.paths]
    return _Rows(embedded.files.paths, frozen, features, embedded.skipped, originals)


def _check_destination(out: Path) -> None:
    if out.is_dir() or out.suffix.lower() != ".csv":
        raise CrowError(f"--out must name a file that ends in .csv, not {out}")
    if out.name in folder.RESULTS and (out.parent / folder.MODEL).exists():
        raise CrowError(
            f"{out} belongs to a run of crow discover, and may hold your corrections; "
            "choose another --out"
        )
    require_writable(out.parent, "Choose another --out.")


def _table(paths: list[str], model: Model, found: Predictions) -> bytes:
    columns = (
        paths,
        [model.classes[code] for code in found.labels],
        (found.labels >= model.classifier.n_seen).tolist(),
        [f"{value:.4f}" for value in found.confidence],
        found.unfamiliar.tolist(),
        [f"{value:.6f}" for value in found.novelty],
    )
    return csv_bytes([COLUMNS, *zip(*columns, strict=True)])
