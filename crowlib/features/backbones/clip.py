"""CLIP and its relatives, through open_clip."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import open_clip
from torch import Tensor, nn

from crowlib.core.errors import CrowError, unknown
from crowlib.features.backbones import vit
from crowlib.features.backbones.network import Backbone, square_side
from crowlib.features.backbones.registry import (
    OPEN_CLIP_CHECKPOINT,
    OPEN_CLIP_CONFIG,
    BackboneSpec,
    Preprocess,
)
from crowlib.features.backbones.weights import checkpoint_in, hub_file

PREPROCESS_KEYS = ("mean", "std", "interpolation", "resize_mode")


class ImageEncoder(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        return self.model.encode_image(images)


class TextTower(nn.Module):
    """Any of open_clip's text encoders, with its tokenizer."""

    prompt = "a photo of a {}."

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__()
        del model.visual
        self.model, self.tokenizer = model, tokenizer
        # CLIP's own tokenizer spells anything in bytes. The others wrap transformers'.
        wrapped = getattr(tokenizer, "tokenizer", None)
        self.n_tokens = tokenizer.vocab_size if wrapped is None else len(wrapped)
        self.unknown = getattr(wrapped, "unk_token_id", None)

    def tokenize(self, texts: Sequence[str]) -> Tensor:
        return self.tokenizer(list(texts))

    def forward(self, ids: Tensor) -> Tensor:
        if not _looks_only_back(model := self.model):
            return model.encode_text(ids)
        # Nothing after the end mark counts, and for a name that is nine tenths of the work.
        ends = ids.argmax(dim=1)
        n = int(ends.max()) + 1
        tokens = model.token_embedding(ids[:, :n]) + model.positional_embedding[:n]
        tokens = model.transformer(tokens, attn_mask=model.attn_mask[:n, :n])
        return model.ln_final(tokens[range(len(ids)), ends]) @ model.text_projection


def checkpoint(spec: BackboneSpec) -> Path:
    if spec.weights:
        # A copy of a hub repository holds timm's checkpoint too, which has no text tower.
        if (file := spec.weights / OPEN_CLIP_CHECKPOINT).is_file():
            return file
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
    usual = [OPEN_CLIP_CHECKPOINT, "open_clip_pytorch_model.bin"]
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


def load_text(spec: BackboneSpec) -> TextTower:
    tokenizer = open_clip.get_tokenizer(_own_config(spec) or _architecture(spec))
    return TextTower(load_model(spec), tokenizer)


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


def _looks_only_back(model: Any) -> bool:
    """Tell CLIP's own text tower, where a token sees only those before it."""
    return (
        type(model) is open_clip.CLIP
        and model.attn_mask is not None
        and model.text_pool_type == "argmax"
        and isinstance(model.text_projection, nn.Parameter)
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
    described = spec.weights and (spec.weights / OPEN_CLIP_CONFIG).exists()
    return f"local-dir:{spec.weights}" if described else None


def _architecture(spec: BackboneSpec) -> str:
    return spec.model.partition(":")[0]


def _release(spec: BackboneSpec) -> dict[str, Any]:
    if release := open_clip.get_pretrained_cfg(*spec.model.split(":")):
        return release
    known = [f"{model}:{tag}" for model, tag in open_clip.list_pretrained()]
    raise unknown("open_clip model", spec.model, known)
