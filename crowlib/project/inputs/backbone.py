"""Which backbone encodes a project's images. crow never guesses what made something."""

from pathlib import Path

from crowlib.artifacts.model import Backbone
from crowlib.core.defaults import DISCOVER_BACKBONE
from crowlib.core.devices import Device
from crowlib.core.errors import CrowError
from crowlib.features.backbones.registry import BackboneSpec, backbone_spec
from crowlib.features.embedder import Embedder, cache_folder


def choose_backbone(
    name: str | None,
    weights: Path | None,
    saved: Backbone | None,
    *,
    has_features: bool,
    needs_backbone: bool,
) -> BackboneSpec | None:
    """Take the named backbone, or else the project's, or else the default.

    Features alone have none. ``needs_backbone`` says that there are images to encode, or
    names to read.
    """
    if name is not None:
        return backbone_spec(name, weights)
    if saved:
        if weights or not saved.weights:
            return backbone_spec(saved.name, weights)
        if not Path(saved.weights).is_dir():
            raise CrowError(
                f"the project was made with the weights in {saved.weights}, which is "
                "gone; give their new place with --weights, or use the hub's with "
                f"--backbone {saved.name}"
            )
        return backbone_spec(saved.name, Path(saved.weights))
    if weights:
        raise CrowError("--weights needs --backbone, to say which model they are for")
    if has_features and needs_backbone:
        raise CrowError(
            "features beside images or class names need --backbone, to say which model "
            "made them"
        )
    return None if has_features else backbone_spec(DISCOVER_BACKBONE)


def saved_embedder(
    saved: Backbone | None, weights: Path | None, cache: Path | None, device: Device
) -> Embedder:
    """Encode further images exactly as a model's own were."""
    spec = saved_spec(saved, weights)
    assert saved
    return Embedder(spec, cache_folder(cache), device, saved.precision, saved.scales)


def saved_spec(saved: Backbone | None, weights: Path | None) -> BackboneSpec:
    """A model's backbone. ``weights`` is the user's word that a folder holds it."""
    if saved is None:
        raise CrowError(
            "this model was trained on precomputed features, so it cannot encode "
            "images; give an .npz file with features of the same kind"
        )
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
            f"the files in {saved.weights} have changed since the model was made. Train "
            "the model again, or confirm with --weights that they are the same."
        )
    raise CrowError(
        f"{saved.name} stood for other weights or preprocessing when the model was "
        "made; train the model again"
    )
