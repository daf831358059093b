"""The store, the encoder and the views."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from damage import unseal
from PIL import Image
from tiny_models import write_pictures, write_tiny_clip, write_tiny_dinov2
from workflow import REPOSITORY

from crowlib.artifacts import store as segments
from crowlib.artifacts.features import write_features
from crowlib.core.errors import CrowError
from crowlib.data.files import find_images, stamp_files
from crowlib.features import encoder
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.extraction import encode_files, fill_store
from crowlib.features.recipe import ENCODING_VERSION, Recipe
from crowlib.features.settings import Extract
from crowlib.features.text import text_encoder
from crowlib.features.views import OPERATIONS, VIEWS


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    return backbone_spec(
        "dinov2-small", write_tiny_dinov2(tmp_path_factory.mktemp("w"))
    )


@pytest.fixture
def images(tmp_path):
    return write_pictures(tmp_path / "images", 12)


@pytest.fixture
def encode(spec, images, tmp_path):
    def run(files=None, store="store", view=None, backbone=spec, **settings):
        files = find_images(images) if files is None else files
        return encode_files(
            files,
            backbone,
            tmp_path / store,
            device="cpu",
            settings=Extract(**{"precision": "float32", **settings}),
            view=view,
        )

    return run


def test_features_change_only_with_the_encoding_version(encode, tmp_path):
    """If they have changed on purpose, raise the version and store the new ones."""
    stored = np.load(
        REPOSITORY / f"tests/released/encoding/version-{ENCODING_VERSION}.npy"
    )
    files, real = (
        find_images(write_pictures(tmp_path / "two", 2)),
        backbone_spec("dinov2-small"),
    )
    found = [
        encode(files, view=view, backbone=real).features for view in (None, "strong")
    ]
    np.testing.assert_allclose(found, stored, atol=1e-3)


def test_only_new_and_replaced_images_are_encoded(encode, images):
    assert encode().n_encoded == 12
    assert encode().n_encoded == 0
    write_pictures(images, 10, seed=1)
    assert encode().n_encoded == 10
    (images / "b/0-001.png").unlink()
    shutil.copyfile(images / "a/0-000.png", images / "c/0-002.png")
    updated = encode()
    assert updated.n_encoded == 1
    np.testing.assert_array_equal(updated.features, encode(store="fresh").features)
    np.testing.assert_array_equal(np.vstack([*updated.blocks()]), updated.features)
    assert updated.features.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(updated.features, axis=1), 1, atol=1e-6)


def test_precision_weights_and_preprocessing_are_part_of_the_key(
    encode, spec, tmp_path
):
    exact, rounded = encode(), encode(precision="bfloat16")
    assert rounded.n_encoded == 12
    assert 0 < np.abs(exact.features - rounded.features).max() < 0.05
    other = backbone_spec(
        "dinov2-small", write_tiny_dinov2(tmp_path / "w", swiglu=True)
    )
    assert encode(backbone=other).n_encoded == 12
    wider = spec.preprocess.model_copy(update={"resize": 256})
    assert (
        encode(backbone=spec.model_copy(update={"preprocess": wider})).n_encoded == 12
    )
    assert encode(batch_size=5).n_encoded == 0


def test_threads_and_batches_keep_rows_in_order(encode, images, monkeypatch):
    (images / "b/0-001.png").write_bytes(b"<html>")
    (images / "a/0-000.png").write_bytes(b"")
    one = encode()
    monkeypatch.setattr(encoder, "count_threads", lambda: 3)
    many = encode(store="other", batch_size=2)
    assert one.rows.tolist() == many.rows.tolist() == [1, 2, *range(4, 12)]
    assert many.skipped == {
        "a/0-000.png": "empty file",
        "b/0-001.png": "not an image in a known format",
    }
    np.testing.assert_allclose(one.features, many.features, atol=1e-5)


def test_repeated_absolute_missing_and_no_files(encode, images):
    expected = encode().features[[1, 0, 1]]
    paths = ["a/0-004.png", str(images / "a/0-000.png"), "gone.png", "a/0-004.png"]
    found = encode(stamp_files(images, paths))
    assert (found.n_encoded, found.skipped) == (0, {"gone.png": "file not found"})
    np.testing.assert_array_equal(found.features, expected)
    assert len(encode(stamp_files(images, [])).features) == 0


def test_the_workflow_stops_if_its_store_loses_images(encode, images, monkeypatch):
    recipe = encode().recipe
    monkeypatch.setattr(segments, "_write_segment", lambda *_: None)
    with pytest.raises(CrowError, match="were deleted from"):
        fill_store(find_images(images), recipe, images.parent / "lost", "cpu", None)


def test_a_full_store_needs_no_torch_even_beside_a_broken_file(encode, spec, images):
    (images / "a/broken.jpg").write_bytes(b"\xff\xd8")
    encode()
    code = """if True:
        import sys
        from pathlib import Path
        from crowlib.features.extraction import Extract, encode_files
        from crowlib.features.backbones.registry import backbone_spec
        from crowlib.data.files import find_images
        images, weights = map(Path, sys.argv[1:])
        done = encode_files(
            find_images(images), backbone_spec("dinov2-small", weights),
            images.parent / "store", settings=Extract(precision="float32"),
        )
        print(done.features.shape, {"torch", "huggingface_hub"} & set(sys.modules))
    """
    output = subprocess.check_output([sys.executable, "-c", code, images, spec.weights])
    assert output.decode().strip() == "(12, 32) set()"


def test_an_interruption_keeps_what_was_finished(encode, monkeypatch):
    read = encoder.read_pixels

    def interrupt(path, *rest):
        if path.parent.name == "d":
            raise KeyboardInterrupt
        return read(path, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(encoder, "read_pixels", interrupt)
        encode()
    assert encode().n_encoded == 3


def test_a_damaged_segment_costs_only_its_images(encode, tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_ROWS", 5)
    expected = encode().features
    files = sorted((tmp_path / "store").glob("*/*.h5"))
    assert len(files) == 3
    files[1].write_bytes(files[1].read_bytes()[:-100])
    repaired = encode()
    assert repaired.n_encoded == 5
    np.testing.assert_array_equal(repaired.features, expected)


def test_a_segment_without_a_seal_is_encoded_again(encode, tmp_path):
    encode()
    unseal(*(tmp_path / "store").glob("*/*.h5"))
    assert encode().n_encoded == 12
    assert len([*(tmp_path / "store").glob("*/*.h5")]) == 1


def test_writers_share_a_store_and_a_key_keeps_its_first_value(tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_ROWS", 2)
    keys = np.array([b"%d\0" % i for i in range(40)], "S16")
    values = np.arange(40.0)[:, None]

    def write(rows, offset=0):
        batches = ((keys[[i]], values[[i]] + offset) for i in rows)
        return segments.append(tmp_path, batches, {})

    with ThreadPoolExecutor() as pool:
        assert [*pool.map(write, [range(25), range(15, 39)])] == [25, 24]
    write(range(10), offset=100)
    lookup = segments.look_up(tmp_path, keys)
    assert np.flatnonzero(~lookup.found).tolist() == [39]
    assert lookup.read(np.array([38, 3, 20, 3]))[:, 0].tolist() == [38, 3, 20, 3]


@pytest.mark.parametrize("room", [3, 0])
def test_the_batch_shrinks_when_memory_runs_out(encode, spec, images, room):
    def limit(module, inputs):
        if len(inputs[0]) > room:
            raise torch.OutOfMemoryError

    model = encoder.Encoder(Recipe(backbone=spec, precision="float32"), "cpu", 12)
    model.network.register_forward_pre_hook(limit)
    batches = model.encode(sorted(images.rglob("*.png")), None)
    if room:
        found = np.vstack([batch.values for batch in batches])
        np.testing.assert_allclose(found, encode().features, atol=1e-5)
        assert model.batch_size == 3
    else:
        with pytest.raises(CrowError, match="too little free memory"):
            list(batches)


def test_a_lack_of_main_memory_is_called_that(spec, images):
    model = encoder.Encoder(Recipe(backbone=spec, precision="float32"), "cpu", None)
    model.network.register_forward_pre_hook(lambda *_: torch.empty(2**55))
    with pytest.raises(MemoryError, match="while running dinov2-small"):
        list(model.encode([images / "a/0-000.png"], None))


def test_non_finite_output_is_refused(spec, images):
    model = encoder.Encoder(Recipe(backbone=spec, precision="float32"), "cpu", None)
    next(model.network.parameters()).fill_(float("nan"))
    with pytest.raises(CrowError, match="non-finite features"):
        list(model.encode([images / "a/0-000.png"], None))


def test_views_differ_from_each_other_and_not_with_the_path(encode, images):
    before = {view: encode(view=view).features for view in (None, *VIEWS)}
    for first in before:
        for second in set(before) - {first}:
            assert np.abs(before[first] - before[second]).max(axis=1).min() > 1e-3
    (images / "a").rename(images / "z")
    for view in VIEWS:
        after = encode(view=view, store="other").features
        np.testing.assert_array_equal(after, np.roll(before[view], -3, axis=0))
    with pytest.raises(CrowError, match="unknown view"):
        encode(view="week")


def test_every_strong_operation_keeps_the_shape_and_all_but_one_act():
    pixels = np.random.default_rng(0).integers(50, 200, (32, 32, 3), np.uint8)
    for magnitude in -1, 1:
        results = [
            np.asarray(f(Image.fromarray(pixels), magnitude)) for f in OPERATIONS
        ]
        assert {result.shape for result in results} == {pixels.shape}
        assert sum(np.array_equal(result, pixels) for result in results) == 1


def test_texts_are_embedded_by_the_model_of_the_feature_file(spec, tmp_path):
    import open_clip

    def feature_file(backbone):
        path, origin = tmp_path / "f.h5", {"settings": {"backbone": backbone}}
        write_features(path, [np.ones((1, 24))], ["x"], np.arange(1), {}, origin)
        return path

    clip = backbone_spec("clip-vit-b16", write_tiny_clip(tmp_path / "clip"))
    texts = ["a photo of a mug", "a café"]
    model = open_clip.create_model(f"local-dir:{clip.weights}").eval()
    expected = model.encode_text(open_clip.tokenize(texts), normalize=True).detach()
    found = text_encoder(feature_file(clip), "cpu")(texts)
    np.testing.assert_allclose(found, expected.numpy(), atol=1e-6)
    with pytest.raises(CrowError, match="text encoder"):
        text_encoder(feature_file(spec), "cpu")
