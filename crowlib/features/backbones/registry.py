"""What a backbone's name stands for. Nothing here imports torch."""

import json
import re
from pathlib import Path
from typing import Any, Literal

from crowlib.core.errors import CrowError, unknown
from crowlib.core.extras import require_extra
from crowlib.core.validation import StrictModel
from crowlib.data.files import stamp_files
from crowlib.data.walking import is_hidden

Colour = tuple[float, float, float]

# The files of a model in open_clip's layout, on the hub or in a folder.
OPEN_CLIP_CONFIG = "open_clip_config.json"
OPEN_CLIP_CHECKPOINT = "open_clip_model.safetensors"


class Preprocess(StrictModel):
    """Scale the shorter side to ``resize``, crop the centre, and standardise.

    With ``squash``, both sides are scaled to ``resize``.
    """

    resize: int
    crop: int
    mean: Colour = (0.485, 0.456, 0.406)
    std: Colour = (0.229, 0.224, 0.225)
    interpolation: str = "bicubic"
    squash: bool = False


class BackboneSpec(StrictModel):
    """Everything that decides a backbone's output.

    Attributes
    ----------
    family : the module of this package that loads it
    model : the name that the family's library knows it by
    preprocess : None where the model's own configuration gives it
    token_shape : the prefix's output for one image; None if it cannot be fine-tuned
    weights : a folder to load from instead of the model hub
    weights_stamp : changes whenever a file in that folder does
    """

    name: str
    family: Literal["dinov2", "clip", "siglip", "swag", "timm_models"]
    model: str
    preprocess: Preprocess | None = None
    token_shape: tuple[int, ...] | None = None
    weights: Path | None = None
    weights_stamp: str | None = None

    @property
    def has_text(self) -> bool:
        return self.family in ("clip", "siglip")

    @property
    def identity(self) -> str:
        """Equal for two specs with the same weights and preprocessing."""
        fields = {"model", "preprocess", "weights_stamp"}
        return self.model_dump_json(include=fields, exclude_none=True)

    @property
    def has_tail(self) -> bool:
        return self.token_shape is not None


def _token_shape(size: int, patch: int, width: int) -> tuple[int, int]:
    return (size // patch) ** 2 + 1, width


def _vit(family: str, model: str, size: int, patch: int, width: int) -> dict[str, Any]:
    colours = CLIP_COLOURS if family == "clip" else {}
    return {
        "family": family,
        "model": model,
        "preprocess": Preprocess(resize=size, crop=size, **colours),
        "token_shape": _token_shape(size, patch, width),
    }


def _siglip(model: str, size: int, n_patches: int, width: int) -> dict[str, Any]:
    grey = 0.5, 0.5, 0.5
    return {
        "family": "siglip",
        "model": model,
        "preprocess": Preprocess(
            resize=size, crop=size, mean=grey, std=grey, squash=True
        ),
        "token_shape": (n_patches, width),
    }


CLIP_COLOURS: dict[str, Any] = {
    "mean": (0.48145466, 0.4578275, 0.40821073),
    "std": (0.26862954, 0.26130258, 0.27577711),
}
BACKBONES: dict[str, dict[str, Any]] = {
    "dinov2-small": _vit("dinov2", "facebook/dinov2-small", 224, 14, 384),
    "dinov2-base": _vit("dinov2", "facebook/dinov2-base", 224, 14, 768),
    "dinov2-large": _vit("dinov2", "facebook/dinov2-large", 224, 14, 1024),
    "dinov2-giant": _vit("dinov2", "facebook/dinov2-giant", 224, 14, 1536),
    "clip-vit-b16": _vit("clip", "ViT-B-16-quickgelu:openai", 224, 16, 768),
    "clip-vit-l14": _vit("clip", "ViT-L-14-quickgelu:openai", 224, 14, 1024),
    "clip-vit-l14-336": _vit("clip", "ViT-L-14-336-quickgelu:openai", 336, 14, 1024),
    "siglip-base": _siglip("ViT-B-16-SigLIP:webli", 224, 196, 768),
    "siglip2-base": _siglip("ViT-B-16-SigLIP2:webli", 224, 196, 768),
    "swag-vit-b16": _vit("swag", "vit_b_16", 224, 16, 768),
    "swag-vit-l16": _vit("swag", "vit_l_16", 224, 16, 1024),
    "swag-vit-h14": _vit("swag", "vit_h_14", 224, 14, 1280),
    "resnet50": {
        "family": "timm_models",
        "model": "resnet50.a1_in1k",
        "preprocess": Preprocess(resize=235, crop=224),
        "token_shape": (1024, 14, 14),
    },
}
LIBRARY_NAMES = {
    "timm_models": re.compile(r"timm:([\w.-]+)", re.ASCII),
    "clip": re.compile(r"open_clip:([\w.-]+:[\w.-]+)", re.ASCII),
}


def backbone_spec(name: str, weights: Path | None = None) -> BackboneSpec:
    """Look a name up. ``weights`` is a folder to use instead of the model hub."""
    fields = {"name": name, **_look_up(name)}
    if weights is not None:
        fields |= _from_folder(weights.expanduser().resolve(), fields)
    return BackboneSpec(**fields)


def require_text(spec: BackboneSpec, purpose: str) -> None:
    if not spec.has_text:
        raise CrowError(
            f"{purpose} needs a backbone that reads text, such as siglip-base or "
            f"clip-vit-b16, and {spec.name} does not"
        )


def text_spec(spec: BackboneSpec) -> BackboneSpec:
    """Give a SigLIP model our quicker text tower, even under its name in open_clip."""
    for name, fields in BACKBONES.items():
        if (fields["family"], fields["model"]) == ("siglip", spec.model):
            return spec if spec.weights else backbone_spec(name)
    return spec


def _look_up(name: str) -> dict[str, Any]:
    if name in BACKBONES:
        return BACKBONES[name]
    for family, pattern in LIBRARY_NAMES.items():
        if match := pattern.fullmatch(name):
            return {"family": family, "model": match[1]}
    raise unknown("backbone", name, [*BACKBONES, "timm:MODEL", "open_clip:MODEL:TAG"])


def _from_folder(folder: Path, fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields that a folder of weights, with its own configuration, decides."""
    if not folder.is_dir():
        fault = "is not a folder" if folder.exists() else "does not exist"
        raise CrowError(f"the weights folder {folder} {fault}")
    names = [path.name for path in folder.iterdir() if path.is_file()]
    files = stamp_files(folder, sorted(n for n in names if not is_hidden(n)))
    if not files:
        raise CrowError(f"the weights folder {folder} holds no files")
    found: dict[str, Any] = {"weights": folder, "weights_stamp": files.digest()}
    if fields["family"] == "dinov2":
        config = folder / "config.json"
        sizes = _read_sizes(config, [], ["patch_size", "hidden_size"])
        found["token_shape"] = _token_shape(fields["preprocess"].crop, *sizes)
    elif fields["family"] == "siglip":
        section = ["model_cfg", "vision_cfg"]
        (size,) = _read_sizes(folder / OPEN_CLIP_CONFIG, section, ["image_size"])
        found |= _siglip(fields["model"], size, *_siglip_tokens(folder))
    elif fields["family"] == "clip" and OPEN_CLIP_CONFIG in names:
        found["preprocess"] = None
        if "token_shape" in fields:
            config = folder / OPEN_CLIP_CONFIG
            keys = ["image_size", "patch_size", "width"]
            sizes = _read_sizes(config, ["model_cfg", "vision_cfg"], keys)
            found["token_shape"] = _token_shape(*sizes)
    return found


def _siglip_tokens(folder: Path) -> list[int]:
    """Read the number of patches and their width, which only the checkpoint has."""
    require_extra("images", "reading a backbone's weights")
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(folder / OPEN_CLIP_CHECKPOINT, "np") as tensors:
            return tensors.get_slice("visual.trunk.pos_embed").get_shape()[1:]
    except (OSError, SafetensorError) as error:
        raise CrowError(
            f"cannot read a SigLIP model from {folder / OPEN_CLIP_CHECKPOINT}: {error}"
        ) from error


def _read_sizes(path: Path, section: list[str], keys: list[str]) -> list[int]:
    try:
        config = json.loads(path.read_bytes())
        for key in section:
            config = config[key]
        return [int(config[key]) for key in keys]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CrowError(
            f"cannot read {', '.join(keys)} from {path}: {error}"
        ) from error
