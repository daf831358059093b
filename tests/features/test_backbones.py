"""Each family's prefix and tail against its library's own preprocessing and forward."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from tiny_models import shake, write_tiny_clip, write_tiny_dinov2

from crowlib.core.errors import CrowError
from crowlib.features.backbones.network import load_backbone
from crowlib.features.backbones.registry import BACKBONES, BackboneSpec, backbone_spec
from crowlib.features.pixels import centre_crop


def photograph(width=331, height=250):
    coarse = np.random.default_rng(0).integers(0, 256, (9, 12, 3), np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def standardised(image, preprocess):
    pixels = np.asarray(centre_crop(image, preprocess)) / 255
    values = (pixels - preprocess.mean) / preprocess.std
    return torch.tensor(values, dtype=torch.float32).permute(2, 0, 1)


@torch.no_grad()
def assert_same_forward(spec, forward, transform=None):
    backbone = load_backbone(spec)
    image = standardised(photograph(), backbone.preprocess)
    if transform:  # Rounding may move a pixel by one level.
        assert (image - transform(photograph())).abs().max() < 0.02
    images = torch.stack([image, image.flip(1)])
    tokens = backbone.prefix(images)
    if spec.has_tail:
        assert tokens.shape[1:] == spec.token_shape
    torch.testing.assert_close(
        backbone.tail(tokens), forward(images), atol=3e-4, rtol=1e-3
    )


@pytest.mark.parametrize("name", ["dinov2-small", "dinov2-base", "dinov2-large"])
def test_dinov2_with_real_weights(name):
    from huggingface_hub import try_to_load_from_cache
    from transformers import Dinov2Model

    spec = backbone_spec(name)
    cached = try_to_load_from_cache(spec.model, "model.safetensors")
    if name != "dinov2-small" and not cached:
        pytest.skip(f"runs once {name} has been downloaded")
    model = Dinov2Model.from_pretrained(spec.model)
    assert_same_forward(spec, lambda images: model(images).pooler_output)


@pytest.mark.parametrize("swiglu", [False, True])
def test_dinov2_from_a_folder(tmp_path, swiglu):
    from transformers import Dinov2Model

    model = Dinov2Model.from_pretrained(write_tiny_dinov2(tmp_path, swiglu=swiglu))
    spec = backbone_spec("dinov2-giant", tmp_path)
    assert_same_forward(spec, lambda images: model(images).pooler_output)


@pytest.mark.parametrize("name", ["clip-vit-l14-336", "open_clip:ViT-B-32:openai"])
def test_clip_from_a_folder_with_its_own_configuration(tmp_path, name):
    import open_clip

    folder = f"local-dir:{write_tiny_clip(tmp_path)}"
    model, _, transform = open_clip.create_model_and_transforms(folder)
    spec = backbone_spec(name, tmp_path)
    assert_same_forward(spec, model.eval().encode_image, transform)


def test_swag_on_the_real_architecture(tmp_path):
    from torchvision import models

    model = models.vit_b_16()
    shake(model.encoder.layers[-1])
    torch.save(model.state_dict(), tmp_path / "swag.pth")
    model.heads = torch.nn.Identity()
    transform = models.ViT_B_16_Weights.IMAGENET1K_SWAG_LINEAR_V1.transforms()
    assert_same_forward(
        backbone_spec("swag-vit-b16", tmp_path), model.eval(), transform
    )
    (tmp_path / "swag.pth").unlink()


@pytest.mark.parametrize("name", ["resnet50", "timm:resnet18.a1_in1k"])
def test_timm_with_real_weights(name):
    import timm

    spec = backbone_spec(name)
    model = timm.create_model(spec.model, pretrained=True, num_classes=0).eval()
    config = timm.data.resolve_model_data_config(model)
    assert_same_forward(spec, model, timm.data.create_transform(**config))


@pytest.mark.parametrize("name", [n for n in BACKBONES if n[:4] in ("clip", "swag")])
def test_the_registry_agrees_with_the_libraries(name):
    import open_clip
    from torchvision import models

    spec = backbone_spec(name)
    if spec.family == "clip":
        architecture, tag = spec.model.split(":")
        release = open_clip.get_pretrained_cfg(architecture, tag)
        mean, std = release["mean"], release["std"]
        config = open_clip.get_model_config(architecture)["vision_cfg"]
        size, patch, width = (config[k] for k in ("image_size", "patch_size", "width"))
    else:
        weights = models.get_model_weights(spec.model)["IMAGENET1K_SWAG_LINEAR_V1"]
        preset = weights.transforms()
        mean, std, size = tuple(preset.mean), tuple(preset.std), preset.resize_size[0]
        with torch.device("meta"):
            model = models.get_model(spec.model)
        patch, width = model.patch_size, model.hidden_dim
    assert (spec.preprocess.mean, spec.preprocess.std) == (mean, std)
    assert (spec.preprocess.resize, spec.preprocess.crop) == (size, size)
    assert spec.token_shape == ((size // patch) ** 2 + 1, width)


def test_a_long_thin_image_is_cropped_without_being_enlarged_whole():
    pixels = np.zeros((1, 1_000_001, 3), np.uint8)
    pixels[0, 499_990:500_010] = 200
    preprocess = backbone_spec("dinov2-small").preprocess
    assert (np.asarray(centre_crop(Image.fromarray(pixels), preprocess)) == 200).all()


def test_a_spec_travels_as_json_and_follows_its_weights(tmp_path):
    spec = backbone_spec("dinov2-small", write_tiny_dinov2(tmp_path))
    assert BackboneSpec.model_validate_json(spec.model_dump_json()) == spec
    assert backbone_spec("dinov2-small", tmp_path).identity == spec.identity
    assert backbone_spec("dinov2-small").identity != spec.identity
    write_tiny_dinov2(tmp_path, swiglu=True)
    assert backbone_spec("dinov2-small", tmp_path).identity != spec.identity


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("dinov2-smal", "did you mean 'dinov2-small'"),
        ("timm:../x", "unknown backbone"),
        ("timm:resnet5O", "unknown timm model 'resnet5O'"),
        ("timm:resnet50.a9", "unknown timm model"),
        ("open_clip:ViT-B-32:opnai", "did you mean 'ViT-B-32:openai'"),
    ],
)
def test_unknown_names(name, message):
    with pytest.raises(CrowError, match=message):
        load_backbone(backbone_spec(name))


def test_bad_weights_folders_are_named(tmp_path):
    def refused(name, message):
        with pytest.raises(CrowError, match=message):
            load_backbone(backbone_spec(name, tmp_path / "weights"))

    refused("clip-vit-b16", "weights does not exist")
    folder = write_tiny_clip(tmp_path / "weights", pool_type="avg")
    refused("clip-vit-b16", "does not hold CLIP's vision transformer")
    refused("dinov2-small", "cannot read patch_size, hidden_size from")
    refused("resnet50", "cannot load resnet50 from")
    checkpoint = folder / "open_clip_model.safetensors"
    checkpoint.write_bytes(checkpoint.read_bytes()[:1000])
    refused("clip-vit-b16", "cannot load clip-vit-b16 from")
    checkpoint.unlink()
    refused("clip-vit-b16", "holds no checkpoint")
    config = json.loads((write_tiny_dinov2(folder) / "config.json").read_text())
    config["model_type"] = "dinov2_with_registers"
    (folder / "config.json").write_text(json.dumps(config))
    refused("dinov2-small", "plain DINOv2")


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_openais_original_checkpoint_is_named_with_the_file_to_use(tmp_path):
    torch.jit.trace(torch.nn.Linear(1, 1), torch.ones(1)).save(tmp_path / "ViT-B-16.pt")
    advice = "TorchScript.*safetensors from timm/vit_base_patch16_clip_224.openai"
    with pytest.raises(CrowError, match=advice):
        load_backbone(backbone_spec("clip-vit-b16", tmp_path))
    torch.save({}, tmp_path / "ViT-B-16.pt")
    with pytest.raises(CrowError, match="cannot load clip-vit-b16"):
        load_backbone(backbone_spec("clip-vit-b16", tmp_path))
