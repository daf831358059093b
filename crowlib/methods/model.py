"""Turn a method's result into a model that can be saved, and label images with one."""

from collections.abc import Mapping

from crowlib.artifacts.model import Backbone, Model
from crowlib.classifier import Classifier
from crowlib.core.arrays import Floats, Ints
from crowlib.core.devices import Device, resolve_device, resolve_precision
from crowlib.core.familiarity import calibrate
from crowlib.data.files import ImageFiles
from crowlib.features.backbones.registry import BackboneSpec
from crowlib.features.recipe import Recipe
from crowlib.methods.base import Domain


def build_model(
    classifier: Classifier,
    names: list[str],
    *,
    source: Floats,
    labels: Ints,
    target: Floats,
    predicted: Ints,
    backbone: BackboneSpec | None,
    tail: Mapping[str, Floats] | None = None,
) -> Model:
    """Add to a classifier what is needed to use it on new images.

    ``names`` has one name for each code. ``source`` and ``target`` are the frozen
    features that it was fitted to, with their true and their predicted codes.
    """
    stored = None
    if backbone:
        weights = str(backbone.weights) if backbone.weights else None
        stored = Backbone(backbone.name, backbone.identity, weights)
    familiarity = calibrate(source, labels, target, predicted)
    return Model(names, classifier, familiarity, stored, tail or {})


def finetuned_features(
    model: Model, spec: BackboneSpec, files: ImageFiles, frozen: Floats, device: Device
) -> Floats:
    """Encode images with a model's trained tail. ``frozen`` are their plain features."""
    from crowlib.features.tokens import recomputing_reader, tail_copier
    from crowlib.methods.crow.blocks import tuned_features

    device = resolve_device(device)
    precision = resolve_precision("auto", device)
    recipe = Recipe(backbone=spec, precision=precision, output="tokens")
    images = Domain(frozen, recomputing_reader(files, recipe, device))
    return tuned_features(model.tail, images, tail_copier(recipe, device))
