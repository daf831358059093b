"""Turn a method's result into a model that can be saved, and label images with one."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from crowlib.artifacts.model import Backbone, Model
from crowlib.classifier import Classifier
from crowlib.core.arrays import Bools, Floats, Ints, row_blocks
from crowlib.core.devices import Device, PrecisionChoice, resolve_hardware
from crowlib.core.extras import require_extra
from crowlib.core.novelty import NOVEL, NoveltyScorer
from crowlib.data.decoding.scales import Scales
from crowlib.data.files import ImageFiles
from crowlib.features.backbones.registry import BackboneSpec
from crowlib.features.recipe import Recipe
from crowlib.methods.base import Domain
from crowlib.outliers import fit_outlier_detector


@dataclass(frozen=True)
class Predictions:
    """What a model says of each image, in arrays of shape (n,).

    Attributes
    ----------
    labels : the classifier's codes
    confidence : the label's probability, lowered for an image that resembles no class
    novelty : from 0 to 1, high for an image of none of the known classes
    unfamiliar : whether it is new, and of none of the discovered classes either
    """

    labels: Ints
    confidence: Floats
    novelty: Floats
    unfamiliar: Bools


def build_model(
    classifier: Classifier,
    scorer: NoveltyScorer,
    names: list[str],
    *,
    source: Floats,
    labels: Ints,
    target: Floats,
    predicted: Ints,
    backbone: BackboneSpec | None,
    precision: PrecisionChoice = "auto",
    scales: Scales | None = None,
    tail: Mapping[str, Floats] | None = None,
) -> Model:
    """Add to a classifier what is needed to use it on new images.

    ``names`` has one name for each code. ``source`` and ``target`` are the frozen
    features that it was fitted to, with their true and their predicted codes.
    """
    stored = None
    if backbone:
        weights = str(backbone.weights) if backbone.weights else None
        stored = Backbone(backbone.name, backbone.identity, weights, precision, scales)
    if not len(source):  # The images were only grouped.
        source, labels = target, predicted
    outliers = fit_outlier_detector(source, labels, target, predicted)
    return Model(names, classifier, outliers, stored, tail or {}, scorer)


def label_images(
    model: Model, frozen: Floats, tuned: Floats | None = None
) -> Predictions:
    """Label images by their features; with a trained tail, also by the ``tuned`` ones."""
    features = frozen if tuned is None else tuned
    labels, confidence = model.classifier.label(features)
    resemblance = model.outliers.resemblance(frozen)
    if model.scorer is None:  # An older model keeps its confidence and its flags.
        known = _known_probability(model.classifier, features)
        return Predictions(labels, confidence, 1 - known * resemblance, resemblance < 1)
    novelty = model.scorer.novelty(frozen)
    discovered = (labels >= model.classifier.n_seen) & (resemblance == 1)
    unfamiliar = (novelty > NOVEL) & ~discovered
    return Predictions(labels, confidence * resemblance, novelty, unfamiliar)


def _known_probability(classifier: Classifier, features: Floats) -> Floats:
    blocks = (classifier.probabilities(features[b]) for b in row_blocks(len(features)))
    sums = [block[:, : classifier.n_seen].sum(axis=1) for block in blocks]
    return np.concatenate(sums).clip(0, 1)


def finetuned_features(
    model: Model,
    spec: BackboneSpec,
    files: ImageFiles,
    frozen: Floats,
    device: Device,
    scales: Scales | None,
) -> Floats:
    """Encode images with a model's trained tail. ``frozen`` are their plain features."""
    require_extra("images", "a model with trained blocks")
    from crowlib.features.tokens import recomputing_reader, tail_copier
    from crowlib.methods.crow.blocks import tuned_features

    assert model.backbone
    device, precision = resolve_hardware(device, model.backbone.precision)
    recipe = Recipe(backbone=spec, precision=precision, output="tokens", scales=scales)
    images = Domain(frozen, recomputing_reader(files, recipe, device))
    return tuned_features(model.tail, images, tail_copier(recipe, device))
