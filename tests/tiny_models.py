"""Folders of small random models, laid out as the real ones are on the hub."""

import json
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_file


def shake(model):
    """Move every parameter off its default, so that a dropped bias or gain shows."""
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for parameter in model.parameters():
            spread = 0.1 if parameter.ndim < 2 else parameter[0].numel() ** -0.5
            parameter += spread * torch.randn(parameter.shape, generator=generator)
    return model.eval()


def write_tiny_clip(folder: Path, **vision) -> Path:
    """A CLIP model for 32 px images; use it as ``weights`` under any CLIP name."""
    import open_clip

    config = {
        "embed_dim": 24,
        "quick_gelu": True,
        "vision_cfg": {"image_size": 32, "patch_size": 8, "width": 32, "layers": 3}
        | {"head_width": 16, **vision},
        "text_cfg": {"width": 16, "heads": 2, "layers": 1},
    }
    torch.manual_seed(0)
    model = shake(open_clip.CLIP(**config))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    save_file(model.state_dict(), folder / "open_clip_model.safetensors")
    return folder


def write_tiny_dinov2(folder: Path, *, swiglu: bool = False) -> Path:
    """A DINOv2 model with 17 tokens; use it as ``weights`` under any DINOv2 name."""
    from transformers import Dinov2Config, Dinov2Model

    config = Dinov2Config(
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=2,
        image_size=336,
        patch_size=56,
        use_swiglu_ffn=swiglu,
    )
    torch.manual_seed(0)
    shake(Dinov2Model(config)).save_pretrained(folder)
    return folder


def write_pictures(folder: Path, count: int, *, seed: int = 0) -> Path:
    """Small, distinct pictures in the class folders ``a`` to ``d``."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        path = folder / "abcd"[number % 4] / f"{seed}-{number:03d}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        coarse = Image.fromarray(rng.integers(0, 256, (4, 5, 3), np.uint8))
        coarse.resize((50, 40)).save(path)
    return folder


def write_tiny_siglip(folder: Path, words: list[str]) -> Path:
    """A SigLIP model for 32 px images that knows ``words``; use it as siglip-base's."""
    import open_clip
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    tokens = ["<pad>", "</s>", "<unk>", "object", "a", *words]
    tokenizer = Tokenizer(
        models.WordLevel({t: n for n, t in enumerate(tokens)}, "<unk>")
    )
    tokenizer.add_special_tokens(tokens[:3])
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(
        "$A </s>", special_tokens=[("</s>", 1)]
    )
    text = {"width": 192, "heads": 3, "layers": 2, "vocab_size": len(tokens)}
    text |= {"context_length": 12, "no_causal_mask": True, "pool_type": "last"}
    text |= {"proj_bias": True, "norm_kwargs": {"eps": 1e-6}}
    torch.manual_seed(0)
    model = torch.nn.Module()
    model.text = open_clip.model._build_text_tower(192, text)
    model.visual = torch.nn.Module()
    model.visual.trunk = tiny_siglip_trunk()
    folder.mkdir(parents=True, exist_ok=True)
    config = {"model_cfg": {"vision_cfg": {"image_size": 32}, "text_cfg": text}}
    (folder / "open_clip_config.json").write_text(json.dumps(config))
    save_file(shake(model).state_dict(), folder / "open_clip_model.safetensors")
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def tiny_siglip_trunk():
    import timm

    sizes = {"img_size": 32, "embed_dim": 192, "num_heads": 3, "depth": 3}
    return timm.create_model("vit_base_patch16_siglip_224", num_classes=0, **sizes)
