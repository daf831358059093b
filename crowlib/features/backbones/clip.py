"""CLIP and its relatives, through open_clip."""

import zipfile
from pathlib import Path
from typing import Any

import open_clip
from torch import Tensor, nn

from crowlib.core.errors import CrowError, unknown
from crowlib.features.backbones import vit
from crowlib.features.backbones.network import Backbone, square_side
from crowlib.features.backbones.registry import BackboneSpec, Preprocess
from crowlib.features.backbones.weights import checkpoint_in, hub_file

PREPROCESS_KEYS = ("mean", "std", "interpolation", "resize_mode")


class ImageEncoder(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        return self.model.encode_image(images)


def checkpoint(spec: BackboneSpec) -> Path:
    if spec.weights:
        file = checkpoint_in(spec.weights)
        if _is_torchscript(file):
            repository = _release(spec)["hf_hub"].rpartition("/")[0]
            raise CrowError(
                f"{file} is a TorchScript archive, as OpenAI's original checkpoints are, "
                "and open_clip does not load those. Replace it with open_clip_model."
                f"safetensors from {repository} on Hugging Face, or leave weights unset"
            )
        return file
    repository, _, name = _release(spec)["hf_hub"].rpartition("/")
    usual = ["open_clip_model.safetensors", "open_clip_pytorch_model.bin"]
    return hub_file(spec, repository, *([name] if name else usual))


def load_model(spec: BackboneSpec) -> Any:
    """Load the image and text towers together."""
    file = checkpoint(spec)
    if folder := _own_config(spec):
        return open_clip.create_model(folder, require_pretrained=True).eval()
    # Given a file, open_clip no longer knows what its release needs.
    release = _release(spec)
    return open_clip.create_model(
        _architecture(spec),
        pretrained=str(file),
        force_quick_gelu=release.get("quick_gelu", False),
        force_preprocess_cfg={k: release[k] for k in PREPROCESS_KEYS if k in release},
        require_pretrained=True,
    ).eval()


def load_tokenizer(spec: BackboneSpec) -> Any:
    return open_clip.get_tokenizer(_own_config(spec) or _architecture(spec))


def load(spec: BackboneSpec) -> Backbone:
    model = load_model(spec)
    preprocess = spec.preprocess or _preprocess(spec, model.visual.preprocess_cfg)
    if not spec.has_tail:
        return Backbone(preprocess, ImageEncoder(model), nn.Identity())
    visual = model.visual
    if not _is_plain_vit(visual):
        raise CrowError(
            f"{spec.weights} does not hold CLIP's vision transformer; to use its frozen "
            "features, name the backbone open_clip:MODEL:TAG"
        )
    stem = vit.Stem(
        visual.conv1.weight, None, visual.class_embedding, visual.positional_embedding
    )
    return vit.assemble(
        preprocess,
        nn.Sequential(stem, visual.ln_pre),
        [_block(block) for block in visual.transformer.resblocks],
        nn.Sequential(visual.ln_post, vit.linear(visual.proj.T.contiguous(), None)),
    )


def _is_torchscript(file: Path) -> bool:
    """Both are zip files, but a saved state dict has no constants."""
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return any(name.endswith("/constants.pkl") for name in archive.namelist())


def _is_plain_vit(visual: Any) -> bool:
    layers = open_clip.transformer
    return (
        type(visual) is layers.VisionTransformer
        and visual.pool_type == "tok"
        and visual.attn_pool is None
        and all(
            type(block) is layers.ResidualAttentionBlock
            and isinstance(block.ls_1, nn.Identity)
            for block in visual.transformer.resblocks
        )
    )


def _block(block: Any) -> vit.Block:
    return vit.Block.from_attention(block.ln_1, block.attn, block.ln_2, block.mlp)


def _preprocess(spec: BackboneSpec, config: dict[str, Any]) -> Preprocess:
    side = square_side(spec, config["size"], config["resize_mode"] == "longest")
    return Preprocess(
        resize=side,
        crop=side,
        mean=config["mean"],
        std=config["std"],
        interpolation="bilinear"
        if config["interpolation"] == "bilinear"
        else "bicubic",
        squash=config["resize_mode"] == "squash",
    )


def _own_config(spec: BackboneSpec) -> str | None:
    """open_clip's name for a weights folder that describes its own architecture."""
    described = spec.weights and (spec.weights / "open_clip_config.json").exists()
    return f"local-dir:{spec.weights}" if described else None


def _architecture(spec: BackboneSpec) -> str:
    return spec.model.partition(":")[0]


def _release(spec: BackboneSpec) -> dict[str, Any]:
    if release := open_clip.get_pretrained_cfg(*spec.model.split(":")):
        return release
    known = [f"{model}:{tag}" for model, tag in open_clip.list_pretrained()]
    raise unknown("open_clip model", spec.model, known)
