"""Label new images with a saved model."""

from dataclasses import dataclass
from pathlib import Path

from crowlib.artifacts.model import Backbone
from crowlib.backbones.registry import BackboneSpec, backbone_spec
from crowlib.csvfiles import write_csv
from crowlib.data.files import ImageFiles, find_images, stamp_files
from crowlib.device import Device
from crowlib.discovery import output
from crowlib.discovery.discover import COLUMNS, prediction_rows
from crowlib.errors import CrowError
from crowlib.folders import Embedder, require_images


@dataclass(frozen=True)
class Predicted:
    n_known: int
    n_novel: int
    n_unfamiliar: int
    skipped: dict[str, str]
    skipped_file: Path


def predict(
    folder: Path,
    images: Path,
    out: Path,
    *,
    cache: Path,
    device: Device = "auto",
    weights: Path | None = None,
) -> Predicted:
    """Write a row for each image, and beside it a file of those that were skipped."""
    model = output.open_model(folder)
    _check_destination(out)
    files = _find(images)
    embedded = Embedder(_spec(model.backbone, weights), cache, device).embed(files)
    width = model.familiarity.centres.shape[1]
    if embedded.features.shape[1] != width:
        raise CrowError(
            f"the model takes {width} features per image, but these weights give "
            f"{embedded.features.shape[1]}; use the weights that it was made with"
        )
    codes, confidence = model.classifier.label(embedded.features)
    flags = model.familiarity.unfamiliar(embedded.features).tolist()
    n_seen, paths = model.classifier.n_seen, embedded.files.paths
    rows = prediction_rows(paths, codes, confidence, model.classes, n_seen)
    flagged = ([*row, flag] for row, flag in zip(rows, flags, strict=True))
    write_csv(out, (*COLUMNS, "unfamiliar"), flagged)
    skipped_file = out.with_name(f"{out.stem}.skipped.csv")
    if embedded.skipped or skipped_file.exists():
        write_csv(skipped_file, ("path", "reason"), sorted(embedded.skipped.items()))
    n_novel = int((codes >= n_seen).sum())
    return Predicted(
        len(codes) - n_novel, n_novel, sum(flags), embedded.skipped, skipped_file
    )


def _check_destination(out: Path) -> None:
    if out.is_dir() or out.suffix.lower() != ".csv":
        raise CrowError(f"--out must name a file that ends in .csv, not {out}")
    if out.name in output.RESULTS and (out.parent / output.MODEL).exists():
        raise CrowError(
            f"{out} belongs to a run of crow discover, and may hold your corrections; "
            "choose another --out"
        )
    out.parent.mkdir(parents=True, exist_ok=True)


def _find(images: Path) -> ImageFiles:
    if images.is_file():
        return stamp_files(images.parent, [images.name])
    return require_images(find_images(images))


def _spec(saved: Backbone, weights: Path | None) -> BackboneSpec:
    """The model's backbone. ``weights`` is the user's word that a folder holds it."""
    if weights:
        return backbone_spec(saved.name, weights)
    if saved.weights and not Path(saved.weights).is_dir():
        raise CrowError(
            f"the model was made with the weights in {saved.weights}, which is gone; "
            "give their new place with --weights"
        )
    spec = backbone_spec(saved.name, Path(saved.weights) if saved.weights else None)
    if spec.identity == saved.identity:
        return spec
    if saved.weights:
        raise CrowError(
            f"the files in {saved.weights} have changed since the model was made. Run "
            "crow discover again, or confirm with --weights that they are the same."
        )
    raise CrowError(
        f"{saved.name} stood for other weights or preprocessing when the model was "
        "made; run crow discover again"
    )
