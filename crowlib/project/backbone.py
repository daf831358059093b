"""Which backbone ``crow discover`` uses if the user names none."""

from pathlib import Path

from crowlib.artifacts.model import Backbone, read_discovery
from crowlib.core.defaults import BACKBONE, DISCOVER_BACKBONE
from crowlib.core.errors import CrowError
from crowlib.features.backbones.registry import (
    OPEN_CLIP_CONFIG,
    BackboneSpec,
    backbone_spec,
)
from crowlib.project import output
from crowlib.project.history import History


def choose_backbone(
    name: str | None, weights: Path | None, out: Path, *, plain_features: bool
) -> BackboneSpec:
    """Take the named backbone, or else the one that ``out`` has, or else the default.

    A folder of weights that is not SigLIP's, and ``plain_features`` that no text is
    compared with, mean `embed_folder`'s default, as they always have.
    """
    if name is not None:
        return backbone_spec(name, weights)
    if saved := saved_backbone(out):
        if weights or not saved.weights:
            return backbone_spec(saved.name, weights)
        if not Path(saved.weights).is_dir():
            raise CrowError(
                f"{out} was made with the weights in {saved.weights}, which is gone; "
                "give their new place with --weights, or use the hub's with "
                f"--backbone {saved.name}"
            )
        return backbone_spec(saved.name, Path(saved.weights))
    other_weights = weights and not (weights / OPEN_CLIP_CONFIG).exists()
    usual = BACKBONE if other_weights or plain_features else DISCOVER_BACKBONE
    return backbone_spec(usual, weights)


def saved_backbone(out: Path) -> Backbone | None:
    try:
        return read_discovery(out / output.MODEL)[0].backbone
    except CrowError:  # A lost or damaged model is about to be made again.
        if not (out / output.DATABASE).is_file():
            return None
    history = History(out)
    history.load()
    return history.state.start.model.backbone if history.changes else None
