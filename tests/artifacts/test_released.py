"""Files of format version 1, which every later version must open. Never remake them.

The workflow's come from a run on colour swatches with a tiny random backbone. The
target has 007, ant, bee and moth, four images each and one empty file; the split keeps
bee out of the target and moth out of the source.
"""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from tiny_models import write_tiny_dinov2
from workflow import REPOSITORY

from crowlib.artifacts import features, manifests
from crowlib.artifacts.explain import MEANINGS, explain
from crowlib.artifacts.files import reading
from crowlib.artifacts.model import classifier_from, read_discovery, read_model
from crowlib.artifacts.stages import read_stage
from crowlib.artifacts.store import look_up
from crowlib.core.arrays import nearest
from crowlib.core.errors import CrowError
from crowlib.experiment import records
from crowlib.experiment.loading import row_labels
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.recipe import Recipe, file_keys
from crowlib.features.token_cache import read_tokens
from crowlib.features.tokens import tail_copier
from crowlib.methods.crow.blocks import stored_name
from crowlib.methods.crow.matching import Matches
from crowlib.methods.model import label_images
from crowlib.project.inputs.backbone import saved_embedder

V1 = REPOSITORY / "tests/released/v1"
SEEN = ["007", "ant", "bee"]
ROWS = [0, 1, 2, 3, 4, 5, 6, 7, 12, 13, 14, 15]


def stage(name):
    return read_stage(V1 / f"{name}.h5", name.partition("-")[0])


def target():
    return features.read_features(V1 / "features.h5", np.array(ROWS))


def test_there_is_a_file_of_every_kind_and_inspect_explains_it():
    kinds = set()
    for path in V1.rglob("*.h5"):
        with reading(path) as file:
            kind = file.attrs["kind"]
        assert MEANINGS[kind] in explain(path)[1]
        kinds.add(kind)
    assert kinds == set(MEANINGS)


def test_features_still_meet_their_labels():
    path = V1 / "features.h5"
    labels = row_labels(path, V1 / "manifest.h5")
    assert labels == np.repeat([*SEEN, "moth"], 4).tolist()
    assert features.read_paths(path)[12] == "moth/0.png"
    assert features.read_skipped(path) == {"bee/empty.png": "empty file"}
    assert stage("selection").shared["rows"].tolist() == ROWS


def test_the_store_is_still_found_by_recipe_and_file(tmp_path):
    recipe = Recipe(backbone=backbone_spec("dinov2-small"), precision="float32")
    assert recipe.folder(Path()).name == "dinov2-small-clean-9f4b3072751de2c0"
    store = shutil.copytree(V1.parent / "sealed", tmp_path / "store")
    lookup = look_up(store, file_keys(manifests.read_files(V1 / "manifest.h5")))
    np.testing.assert_array_equal(
        lookup.read(np.flatnonzero(lookup.found)),
        features.read_features(V1 / "features.h5"),
    )


def test_a_token_file_still_names_its_cache():
    source = read_tokens(V1 / "tokens.h5")
    assert source.files.paths == features.read_paths(V1 / "features.h5")
    assert source.store.parts[-2:] == ("b.cache", "dinov2-small-clean-0369a43c31015851")


def test_the_steps_before_the_model():
    assert stage("counts").seeds[0]["n_classes"] == 6
    clusters = stage("clusters").seeds[0]
    assert clusters["assignments"].tolist() == [1] * 4 + [0] * 4 + [2] * 4
    assert (nearest(target(), clusters["prototypes"]) == clusters["assignments"]).all()
    seen = stage("prototypes").seeds[0]["prototypes"]
    assert nearest(target()[:8], seen).tolist() == [0] * 4 + [1] * 4
    matching = stage("matching")
    assert matching.shared["classes"] == SEEN
    assert Matches.from_arrays(matching.seeds[0]).novel.tolist() == [False, False, True]


def test_models_give_the_labels_that_they_gave():
    def label(name):
        return classifier_from(stage(name).seeds[0]["classifier"]).label(target())

    saved = stage("predictions").seeds[0]
    labels, confidence = label("model")
    assert labels.tolist() == saved["labels"].tolist()
    np.testing.assert_allclose(confidence, saved["confidence"], atol=0.05)
    assert label("model-plus")[0].tolist() == [0] * 4 + [1] * 4 + [3] * 4


def test_a_checkpoint_still_loads_and_its_record_is_outdated(tmp_path, monkeypatch):
    """It was trained on classes near the first six axes, of which four were seen."""
    head = classifier_from(stage("checkpoint").seeds[0]["classifier"])
    assert head.predict(np.eye(32, dtype=np.float32)[:4]).tolist() == [0, 1, 2, 3]
    monkeypatch.chdir(tmp_path)
    Path("results/records").mkdir(parents=True)
    shutil.copy(V1 / "checkpoint.h5.json", "results/records")
    assert records.read_record("results/checkpoint.h5") is None  # So it is made again.


def test_a_trained_tail_still_has_the_names_of_the_network(tmp_path):
    spec = backbone_spec("dinov2-small", write_tiny_dinov2(tmp_path))
    tail = tail_copier(Recipe(backbone=spec, precision="float32"), "cpu")()
    saved = stage("model-blocks").seeds[0]["tail"]
    assert set(saved) == {stored_name(name) for name, _ in tail.named_parameters()}


def test_the_commands_model_still_labels_and_flags():
    """It was fitted to rows near the first three axes, of which two were known."""
    (model, images), axes = (
        read_discovery(V1 / "discovery.h5"),
        np.eye(8, dtype=np.float32),
    )
    names = [model.classes[code] for code in model.classifier.predict(axes[:3])]
    assert names == ["007", "bee", "novel_1"]
    found = label_images(model, axes)
    assert found.unfamiliar.tolist() == [False] * 3 + [True] * 5
    assert (found.novelty > 0.5).tolist() == [False] * 2 + [True] * 6
    assert found.confidence.tolist() == model.classifier.label(axes)[1].tolist()
    assert (model.backbone.name, images.paths[0]) == ("dinov2-small", "0.jpg")


def test_a_changed_byte_in_a_name_is_noticed(tmp_path):
    changed = (V1 / "discovery.h5").read_bytes().replace(b"bee", b"bed")
    (tmp_path / "a.h5").write_bytes(changed)
    with pytest.raises(CrowError, match="checksum is wrong"):
        read_model(tmp_path / "a.h5")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_stored_novelty_score_gives_what_it_gave():
    """It was fitted to rows near the first three axes, of which two were known."""
    folder, axes = V1.with_name("novelty"), np.eye(8, dtype=np.float32)[:4]
    found = label_images(read_model(folder / "model.h5"), axes)
    estimator = pickle.loads((folder / "crow-plus.pickle").read_bytes())
    for novelty in (found.novelty, estimator.novelty(axes)):
        np.testing.assert_allclose(novelty, [0.0501, 0.0499, 0.9501, 0.8162], atol=1e-4)
    assert found.labels.tolist() == [0, 1, 2, 2]
    assert found.unfamiliar.tolist() == [False, False, False, True]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_stored_reliability_gives_the_confidence_that_it_gave():
    """It was fitted to rows near the first three axes, of which two were known."""
    folder, axes = V1.with_name("reliability"), np.eye(8, dtype=np.float32)[:3]
    labels, confidence = read_model(folder / "model.h5").classifier.label(axes)
    estimator = pickle.loads((folder / "crow-plus.pickle").read_bytes())
    assert labels.tolist() == estimator.predict(axes).tolist() == [0, 1, 2]
    for found in (confidence, estimator.predict_proba(axes).max(axis=1)):
        np.testing.assert_allclose(found, [0.9881, 0.9879, 0.9666], atol=1e-3)


def test_a_model_still_asks_for_its_precision(tmp_path):
    saved = read_model(V1.parent / "int8/model.h5").backbone
    assert saved_embedder(saved, None, tmp_path, "cpu").precision == "int8"
    assert read_model(V1 / "discovery.h5").backbone.precision == "auto"


def test_stored_scales_of_deep_images():
    scales = read_model(V1.with_name("scales") / "model.h5").backbone.scales
    assert scales == {"64x48x1 uint16": (7000, 12500)}
    assert read_model(V1 / "discovery.h5").backbone.scales is None
