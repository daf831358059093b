"""ResNet-50, and any other model of timm's for frozen features."""

import math
from pathlib import Path
from typing import Any

import timm
from torch import nn

from crowlib.core.errors import CrowError, unknown
from crowlib.features.backbones.network import Backbone, square_side
from crowlib.features.backbones.registry import BackboneSpec, Preprocess
from crowlib.features.backbones.weights import checkpoint_in, hub_file


def checkpoint(spec: BackboneSpec) -> Path:
    release = _release(spec)
    if spec.weights:
        return checkpoint_in(spec.weights)
    if not release.hf_hub_id:
        raise CrowError(f"timm has no weights for {spec.model}; give a weights folder")
    name, usual = release.hf_hub_filename, ["model.safetensors", "pytorch_model.bin"]
    return hub_file(spec, release.hf_hub_id, *([name] if name else usual))


def load(spec: BackboneSpec) -> Backbone:
    file = checkpoint(spec)
    source = {"file": str(file), "custom_load": file.suffix == ".npz"}
    # Asked for no classifier at once, timm would accept any checkpoint at all.
    model: Any = timm.create_model(
        spec.model, pretrained=True, pretrained_cfg_overlay=source
    )
    model.reset_classifier(0)
    preprocess = spec.preprocess or _preprocess(spec, model)
    if not spec.has_tail:
        return Backbone(preprocess, model, nn.Identity())
    stem = model.conv1, model.bn1, model.act1, model.maxpool
    prefix = nn.Sequential(*stem, model.layer1, model.layer2, model.layer3)
    return Backbone(preprocess, prefix, nn.Sequential(model.layer4, model.global_pool))


def _preprocess(spec: BackboneSpec, model: nn.Module) -> Preprocess:
    config = timm.data.resolve_model_data_config(model)
    padded = config["crop_mode"] == "border" or config["crop_pct"] > 1
    side = square_side(spec, config["input_size"][1:], padded)
    return Preprocess(
        resize=math.floor(side / config["crop_pct"]),
        crop=side,
        mean=config["mean"],
        std=config["std"],
        interpolation=config["interpolation"],
        squash=config["crop_mode"] == "squash",
    )


def _release(spec: BackboneSpec) -> Any:
    known = timm.list_models(include_tags=True)
    if spec.model not in known and spec.model not in timm.list_models():
        raise unknown("timm model", spec.model, known)
    return timm.models.get_pretrained_cfg(spec.model) or timm.models.PretrainedCfg()
