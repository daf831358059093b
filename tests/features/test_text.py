"""CLIP and SigLIP against open_clip's own image and text features."""

import json
import shutil

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from pictures import draw_source, draw_target, fail, succeed
from safetensors.torch import load_file
from test_backbones import assert_same_forward
from tiny_models import tiny_siglip_trunk, write_tiny_siglip

from crowlib.core.errors import CrowError
from crowlib.core.vocabulary import in_words
from crowlib.features import text
from crowlib.features.backbones.network import load_backbone
from crowlib.features.backbones.registry import backbone_spec, text_spec
from crowlib.features.backbones.weights import fetch, siglip_file
from crowlib.features.names import NameEmbedder
from crowlib.features.nouns import english_names
from crowlib.features.text import TextEncoder

TEXTS = [
    "a photo of a mug.",
    "Crème_Brûlée, 2%",
    "a \u201cbaker\u2019s\u201d cr\u00c3\u00a8me &amp;amp; \ufb01gs",
]
OTHER_SCRIPTS = ["香蕉 2", "яблоко", "red μήλο", "apple تفاح", "사과 juice", "&#1103;"]
WORDS = ["red", "green", "blue", "disc", "square"]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = write_tiny_siglip(tmp_path_factory.mktemp("siglip"), WORDS)
    return backbone_spec("siglip-base", folder)


def open_clips_own(spec):
    """Load a model as open_clip's users do. Return it, its transform and `TEXTS`' rows."""
    import open_clip

    architecture, tag = spec.model.split(":")
    model, _, transform = open_clip.create_model_and_transforms(architecture, tag)
    source = architecture
    if spec.family == "siglip":  # From a folder, transformers asks the hub for nothing.
        source = f"local-dir:{siglip_file(spec, 'tokenizer_config.json').parent}"
    with torch.no_grad():
        ids = open_clip.get_tokenizer(source)(TEXTS)
        return model.eval(), transform, model.encode_text(ids, normalize=True).numpy()


def test_clip_with_real_weights_from_the_hub_offline_and_a_copy(tmp_path, monkeypatch):
    spec = backbone_spec("clip-vit-b16")
    checkpoint = fetch(spec)
    model, transform, expected = open_clips_own(spec)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert_same_forward(spec, model.encode_image, transform)
    (tmp_path / checkpoint.name).symlink_to(checkpoint)
    (tmp_path / "model.safetensors").write_text(
        "timm's, as in a copy of the repository"
    )
    found = TextEncoder(backbone_spec(spec.name, tmp_path), "cpu")(TEXTS)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        "siglip-base",
        pytest.param("siglip2-base", marks=pytest.mark.slow),
        pytest.param("clip-vit-l14", marks=pytest.mark.slow),
    ],
)
def test_images_and_texts_with_real_weights(name):
    spec = backbone_spec(name)
    fetch(spec)
    model, transform, expected = open_clips_own(spec)
    assert_same_forward(spec, model.encode_image, transform)
    np.testing.assert_allclose(TextEncoder(spec, "cpu")(TEXTS), expected, atol=1e-5)


def part_of(spec, model, prefix):
    tensors = load_file(fetch(spec)).items()
    model.load_state_dict(
        {k.removeprefix(prefix): t for k, t in tensors if prefix in k}
    )
    return model.eval()


def test_siglips_images_from_a_folder(tiny):
    assert_same_forward(tiny, part_of(tiny, tiny_siglip_trunk(), "visual.trunk."))


def test_siglips_tail_trains(tiny):
    tail = load_backbone(tiny).tail.requires_grad_(True)
    tail(torch.randn(2, *tiny.token_shape)).square().sum().backward()
    assert all(weight.grad.any() for weight in tail.parameters() if weight.ndim > 1)


@torch.no_grad()
def test_siglips_texts_from_a_folder(tiny):
    import open_clip

    config = json.loads((tiny.weights / "open_clip_config.json").read_text())
    tower = open_clip.model._build_text_tower(192, config["model_cfg"]["text_cfg"])
    ids = torch.tensor([[5, 8] + [1] * 10])  # "red disc", padded with end marks.
    expected = torch.nn.functional.normalize(part_of(tiny, tower, "text.")(ids))
    found = TextEncoder(tiny, "cpu")(["Red_Disc!"])
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_shipped_nouns_are_what_the_backbone_gives(tmp_path):
    reader = NameEmbedder(backbone_spec("siglip-base"), tmp_path)
    shipped = reader.english_at_hand()
    assert not list(tmp_path.iterdir()) and "encoder" not in vars(reader)
    fresh = reader.embed(shipped.names[::900])
    np.testing.assert_allclose(shipped.embeddings[::900], fresh.embeddings, atol=3e-4)
    np.testing.assert_allclose(shipped.generic, fresh.generic, atol=3e-4)


def test_other_weights_do_not_get_the_shipped_nouns(tiny, tmp_path):
    assert NameEmbedder(tiny, tmp_path).english_at_hand() is None


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("red " * 11, "is too long"),
        ("?!", "has no word"),
        ("red 猫", "cannot read"),
        ("red 🍎", "cannot read"),
    ],
)
def test_a_name_that_cannot_be_read_whole_is_refused(tiny, tmp_path, name, cause):
    reader = NameEmbedder(tiny, tmp_path)
    with pytest.raises(CrowError, match=cause):
        reader.embed(["blue", name])
    assert not list(tmp_path.rglob("*.h5"))
    lenient = reader.embed_readable(["blue", name])
    assert (lenient.embeddings == lenient.generic).all(axis=1).tolist() == [False, True]


@pytest.mark.parametrize("name", ["siglip-base", "clip-vit-b16"])
def test_an_english_backbone_refuses_other_scripts_even_beside_words_it_knows(name):
    encoder = TextEncoder(backbone_spec(name), "cpu")
    for words in OTHER_SCRIPTS:
        for read in encoder, encoder.names:
            with pytest.raises(CrowError, match=r"cannot read.*siglip2-base"):
                read(["apple", words])
    latin = "räv", "¿piña?", "smørrebrød", "Coke™", "20 °C", "2\u00d74", "«\uff21»"
    nouns = map(in_words, english_names())
    assert not list(filter(encoder.name_fault, [*latin, *nouns]))


@pytest.mark.slow
def test_the_backbone_that_the_refusal_names_reads_other_scripts():
    encoder = TextEncoder(backbone_spec(text.MULTILINGUAL), "cpu")
    assert not any(map(encoder.name_fault, OTHER_SCRIPTS))
    english = encoder(["apple", "banana", "milk"])
    others = encoder(["苹果", "香蕉", "牛奶", "яблоко", "банан", "молоко"])
    assert (others @ english.T).argmax(axis=1).tolist() == [0, 1, 2] * 2


def test_names_that_were_cached_unchecked_are_not_served(tiny, tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("crowlib.features.names.NAMES_VERSION", 1)
        earlier.setattr(TextEncoder, "name_fault", lambda *_: None)
        NameEmbedder(tiny, tmp_path).embed(["red 猫"])
    with pytest.raises(CrowError, match="cannot read"):
        NameEmbedder(tiny, tmp_path).embed(["red 猫"])


def test_every_way_of_giving_words_refuses_another_script(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw_source(tmp_path / "known", {"red": "red", "green 猫": "green"}, per_class=2)
    draw_target(tmp_path / "photos", {"red": 4, "green": 4})
    (tmp_path / "names.txt").write_text("red\ngreen 猫", "utf-8")
    model = "--weights", tiny.weights, "--cache", "cache"
    rest = "photos", "--out", "found", "--backbone", "siglip-base", *model
    succeed(
        "discover", "known", *rest, "--no-suggestions"
    )  # A folder's name may be any.
    for command in (
        ("discover", "names.txt", *rest),
        ("discover", "known", *rest, "--vocabulary", "names.txt"),
        ("search", "found", "green 猫", *model),
    ):
        assert '"green 猫" has characters that siglip-base cannot' in fail(*command)


def test_names_are_read_once_whatever_their_separators(tiny, tmp_path, monkeypatch):
    first = NameEmbedder(tiny, tmp_path).embed(["red disc", "blue"])
    monkeypatch.delattr(text, "TextEncoder")
    again = NameEmbedder(tiny, tmp_path).embed(["blue", "red-disc"])
    assert np.array_equal(again.embeddings, first.embeddings[::-1])


def test_siglip_reads_text_alike_under_its_name_in_open_clip():
    long_name = backbone_spec("open_clip:ViT-B-16-SigLIP:webli")
    assert text_spec(long_name) == backbone_spec("siglip-base")


def test_a_siglip_folder_names_what_it_lacks(tiny, tmp_path):
    shutil.copytree(tiny.weights, tmp_path, dirs_exist_ok=True)
    (tmp_path / "tokenizer.json").unlink()
    with pytest.raises(CrowError, match=r"lacks tokenizer\.json; copy it from timm/"):
        TextEncoder(backbone_spec("siglip-base", tmp_path), "cpu")
    (tmp_path / "open_clip_model.safetensors").write_text("cut short")
    with pytest.raises(CrowError, match="cannot read a SigLIP model from"):
        backbone_spec("siglip-base", tmp_path)


def test_the_general_vocabulary_has_common_things_and_no_kinds_of_people():
    names = set(english_names())
    assert {"milk", "orange juice", "calculator", "tiger"} <= names
    assert names.isdisjoint({"scuba diver", "groom", "aspidistra"})
    assert 3000 < len(names) < 4000
