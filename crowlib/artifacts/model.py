"""Trained models: plain arrays and text, without pickle.

A model has one layout, whoever trained it. ``crow discover`` stores one at the root of
its ``model.h5``, and the workflow stores one in the group of each seed.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from crowlib.artifacts.files import (
    DamagedArtifact,
    creating,
    get,
    is_sealed,
    put,
    reading,
)
from crowlib.artifacts.stages import SEED_PREFIX, seed_groups
from crowlib.classifier import Classifier
from crowlib.core.arrays import Floats, Ints
from crowlib.core.devices import PrecisionChoice
from crowlib.core.errors import CrowError, listing
from crowlib.core.novelty import NoveltyScorer
from crowlib.core.vocabulary import Vocabulary
from crowlib.data.decoding.scales import Scales, parse_scales
from crowlib.outliers import OutlierDetector

# The members of a model's group.
PARTS = (
    "classes",
    "classifier",
    "familiarity",
    "backbone",
    "tail",
    "target",
    "novelty",
    "vocabulary",
)
NOVELTY = ("centre", "projection", "source_means", "target_means", "midpoint", "slope")


@dataclass(frozen=True)
class Backbone:
    """What made a model's features, and so must make those of any further image.

    ``identity`` stands for the weights and preprocessing. ``precision`` is the one that
    was asked for. ``scales`` are those of deep images; a model from before they were
    shared has None, and scales each image alone.
    """

    name: str
    identity: str
    weights: str | None = None
    precision: PrecisionChoice = "auto"
    scales: Scales | None = None


@dataclass(frozen=True)
class Model:
    """Everything that is needed to label new images.

    Attributes
    ----------
    classes : a name for each of the classifier's codes
    backbone : None if the model was trained on precomputed features
    tail : the weights of the backbone's last blocks, if those were trained
    scorer : None in a model from before there was a novelty score
    vocabulary : the names to suggest for new classes, if the backbone reads text
    """

    classes: list[str]
    classifier: Classifier
    outliers: OutlierDetector
    backbone: Backbone | None
    tail: Mapping[str, Floats] = field(default_factory=dict)
    scorer: NoveltyScorer | None = None
    vocabulary: Vocabulary | None = None


@dataclass(frozen=True)
class Target:
    """The images that ``crow discover`` labelled.

    Attributes
    ----------
    relative_root : their folder, as seen from the model's
    labels : the code that each path was given
    root : the folder's absolute path, which only files from before version 0.2 hold
    """

    relative_root: str
    paths: list[str]
    labels: Ints
    root: str = ""


def write_discovery(
    path: Path,
    model: Model,
    target: Target,
    arrays: Mapping[str, Any],
    origin: Mapping[str, Any],
) -> None:
    """Save the model of ``crow discover``, with the method's arrays under ``details``."""
    images = vars(target) | {"root": target.root or None}
    with creating(path, "discovery", origin) as file:
        put(file, model_parts(model) | {"target": images, "details": arrays})


def read_discovery(path: Path) -> tuple[Model, Target]:
    with _opened(path, "discovery") as file:
        parts = _checked_parts(path, file)
        stored = parts["target"]
        images = stored["relative_root"], stored["paths"], stored["labels"]
        return model_from(path, parts), Target(*images, stored.get("root", ""))


def write_models(
    path: Path,
    seen: Sequence[str],
    models: Mapping[int, Model | None],
    arrays: Mapping[int, Mapping[str, Any]],
    origin: Mapping[str, Any],
    copied: Mapping[int, Mapping[str, Any]] | None = None,
) -> None:
    """Save the workflow's model for each seed, beside the method's own arrays.

    A method that learns no classifier has only arrays. An array with the name of one
    of a model's parts is stored under ``details``. ``copied`` has further seeds' groups,
    as they were read from another file.
    """
    with creating(path, "model", origin) as file:
        put(file, {"classes": list(seen)})
        put(file, {f"{SEED_PREFIX}{n}": group for n, group in (copied or {}).items()})
        for seed, model in models.items():
            group = file.create_group(f"{SEED_PREFIX}{seed}")
            if model:
                put(group, model_parts(model))
            for name, array in arrays[seed].items():
                put(group, {f"details/{name}" if name in PARTS else name: array})


def read_model(path: Path, seed: int | None = None) -> Model:
    """Load a model of ``crow discover``, or the workflow's for a seed (or its first)."""
    with _opened(path) as file:
        if (kind := file.attrs["kind"]) not in ("discovery", "model"):
            raise CrowError(f"{path} holds {kind}, not a model")
        groups = seed_groups(file)
        if seed is not None and seed not in groups:
            held = f"the seeds {listing(groups)}" if groups else "a single model"
            raise CrowError(f"{path} has no model for seed {seed}; it holds {held}")
        group = groups[min(groups) if seed is None else seed] if groups else file
        if "classifier" not in group:
            raise CrowError(
                f"{path} cannot label new images, because its method leaves no "
                "classifier; crow and crow-plus do"
            )
        if "familiarity" not in group:
            raise CrowError(
                f"{path} is from an earlier version, which did not save a model's "
                "backbone; run the workflow again to bring it up to date"
            )
        return model_from(path, _checked_parts(path, group))


def verify_models(path: Path, file: h5py.File) -> None:
    """Check every model in an open file, of any kind, against its own checksum."""
    for group in (file, *seed_groups(file).values()):
        if "checksum" in group.attrs:
            _checked_parts(path, group)


def classifier_arrays(classifier: Classifier) -> dict[str, Any]:
    """Lay a classifier out for storing."""
    return {
        "prototypes": classifier.prototypes,
        "owners": classifier.owners,
        "n_seen": classifier.n_seen,
        "scale": classifier.scale,
        "centre": classifier.centre,
        "projection": classifier.projection,
        "reliability": classifier.reliability,
    }


def classifier_from(stored: Mapping[str, Any]) -> Classifier:
    return Classifier(
        prototypes=stored["prototypes"],
        owners=stored["owners"],
        n_seen=stored["n_seen"],
        scale=stored["scale"],
        centre=stored.get("centre"),
        projection=stored.get("projection"),
        reliability=stored.get("reliability"),
    )


def model_parts(model: Model) -> dict[str, Any]:
    outliers, scorer, backbone = model.outliers, model.scorer, model.backbone
    parts = {
        "classes": model.classes,
        "classifier": classifier_arrays(model.classifier),
        "familiarity": {"centres": outliers.centres, "floors": outliers.floors},
        "tail": model.tail or None,
    }
    if scorer:
        parts["novelty"] = {name: getattr(scorer, name) for name in NOVELTY}
    if words := model.vocabulary:
        parts["vocabulary"] = {
            "names": words.names,
            "embeddings": words.embeddings.astype(np.float16),
            "generic": words.generic,
        }
    if backbone:
        parts["backbone"] = {
            "name": backbone.name,
            "identity": backbone.identity,
            "weights": backbone.weights,
            "precision": backbone.precision,
            "scales": None if backbone.scales is None else json.dumps(backbone.scales),
        }
    return parts


def model_from(path: Path, parts: Mapping[str, Any]) -> Model:
    outliers, backbone = parts["familiarity"], parts.get("backbone")
    scorer, words = parts.get("novelty"), parts.get("vocabulary")
    model = Model(
        parts["classes"],
        classifier_from(parts["classifier"]),
        OutlierDetector(outliers["centres"], outliers["floors"]),
        backbone and _backbone_from(backbone, path.parent),
        parts.get("tail", {}),
        scorer and NoveltyScorer(**{name: scorer[name] for name in NOVELTY}),
        words and Vocabulary(words["names"], words["embeddings"], words["generic"]),
    )
    for name, known in model_parts(model).items():
        if isinstance(known, Mapping) and (extra := set(parts[name]) - set(known)):
            raise CrowError(
                f"{path} holds {min(extra)!r}, from a newer crow. Upgrade crow."
            )
    return model


def _backbone_from(stored: Mapping[str, Any], folder: Path) -> Backbone:
    if weights := stored.get(
        "weights"
    ):  # A file for sharing has it as seen from itself.
        weights = os.path.normpath(folder.resolve() / weights)
    precision: PrecisionChoice = stored.get("precision") or "auto"
    scales = parse_scales(stored.get("scales"))
    return Backbone(stored["name"], stored["identity"], weights, precision, scales)


@contextmanager
def _opened(path: Path, kind: str | None = None) -> Iterator[h5py.File]:
    try:
        with reading(path, kind) as file:
            yield file
    except CrowError:
        raise
    except Exception as error:  # h5py raises many kinds on damaged files.
        raise DamagedArtifact(path, f"is damaged ({error})") from error


def _checked_parts(path: Path, group: h5py.Group) -> dict[str, Any]:
    """Read a model. One in a file without a seal has a checksum of its own."""
    parts = {name: get(group[name]) for name in PARTS if name in group}
    if not is_sealed(path) and group.attrs["checksum"] != _unsealed_checksum(parts):
        raise DamagedArtifact(path, "is damaged (its checksum is wrong)")
    return parts


def _unsealed_checksum(parts: Mapping[str, Any]) -> str:
    def digest(array: Any) -> str:
        return hashlib.sha256(array.tobytes()).hexdigest()

    text = json.dumps(parts, sort_keys=True, default=digest)
    return hashlib.sha256(text.encode()).hexdigest()
