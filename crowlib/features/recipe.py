"""What decides the array that an image file becomes, and so the store's keys."""

import hashlib
import math
import os
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from crowlib.artifacts.files import read_origin
from crowlib.artifacts.store import Keys
from crowlib.core.devices import Precision, PrecisionChoice
from crowlib.core.errors import CrowError
from crowlib.core.validation import StrictModel
from crowlib.data.decoding.scales import Scales
from crowlib.data.files import ImageFiles
from crowlib.features.backbones.registry import BackboneSpec

# Raise this whenever the same recipe would give different values.
ENCODING_VERSION = 1
VIEWS = ("weak", "weak2", "strong")


class Recipe(StrictModel):
    """How images are encoded: to the prefix's tokens, or all the way to features.

    ``scales`` concern deep images alone, so they go into those files' keys, by
    `deep.stamped`, and not into the folder's name. None scales each image alone.
    """

    backbone: BackboneSpec
    precision: Precision
    view: str | None = None
    output: Literal["features", "tokens"] = "features"
    scales: Scales | None = None
    version: int = ENCODING_VERSION

    def folder(self, store: Path) -> Path:
        """Return this recipe's own part of a store."""
        text = self.backbone.identity + self.model_dump_json(
            exclude={"backbone", "scales"}
        )
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        name = self.backbone.name.replace(":", "-")
        return store / f"{name}-{self.view or 'clean'}-{digest}"

    def float_folders(self, store: Path) -> list[Path]:
        """Return its parts of a store for every floating-point precision."""
        floats = (p for p in get_args(Precision) if p != "int8")
        return [self.model_copy(update={"precision": p}).folder(store) for p in floats]


def check_precision(backbone: BackboneSpec, precision: PrecisionChoice) -> None:
    """Refuse int8 for a network that is not made of crow's own transformer blocks."""
    if precision == "int8" and len(backbone.token_shape or ()) != 2:
        raise CrowError(
            "precision int8 is for the backbones named dinov2-, clip-, siglip and swag-, "
            f"not for {backbone.name}"
        )


def token_bytes(backbone: BackboneSpec) -> int:
    """Return the size of one image's tokens, which are kept in half precision."""
    assert backbone.token_shape
    return 2 * math.prod(backbone.token_shape)


def file_keys(files: ImageFiles) -> Keys:
    """Give each file a key, which changes when it is moved, written or replaced."""
    root = str(files.root)
    texts = (
        f"{os.path.join(root, path)}\0{stamp}"  # noqa: PTH118 (Much faster than Path.)
        for path, stamp in zip(files.paths, files.stamps, strict=True)
    )
    digests = (hashlib.sha256(os.fsencode(text)).digest()[:16] for text in texts)
    return np.fromiter(digests, "S16", len(files))


def backbone_of(features: Path) -> BackboneSpec | None:
    """Look up the backbone that made a feature file; None for imported features."""
    fields = read_origin(features).get("settings", {}).get("backbone")
    return BackboneSpec(**fields) if fields else None


def precision_of(features: Path) -> PrecisionChoice:
    """Look up the precision that a feature file was asked to have."""
    return read_origin(features).get("settings", {}).get("precision", "auto")


def scales_of(path: Path) -> Scales:
    """Look up the scales of the deep images in a manifest or a feature file."""
    stored = read_origin(path).get("scales", {})
    return {kind: (black, white) for kind, (black, white) in stored.items()}
