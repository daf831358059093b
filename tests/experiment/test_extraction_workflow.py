"""Shards, views and the token budget, in real Snakemake runs with a tiny model."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from pictures import succeed
from tiny_models import write_pictures, write_tiny_dinov2
from workflow import Workflow

from crowlib.artifacts import features
from crowlib.artifacts.files import read_origin
from crowlib.artifacts.model import read_model
from crowlib.artifacts.stages import read_stage
from crowlib.core.errors import CrowError
from crowlib.data.csvfiles import read_own_csv
from crowlib.data.files import find_images
from crowlib.experiment.budget import allot_token_budget, require_token_room
from crowlib.experiment.plan import Plan
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.extraction import encode_files
from crowlib.methods.registry import METHODS

TOKEN_GB = 17 * 32 * 2 / 1e9


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """The source has 12 good images and 2 broken ones, and the target has 8."""
    folder = tmp_path_factory.mktemp("extraction")
    write_pictures(folder / "images/big", 12)
    write_pictures(folder / "images/small", 8, seed=1)
    for name in "a/0 bad.png", "d/z.png":
        (folder / "images/big" / name).write_bytes(b"")
    dataset = {"name": "t", "root": str(folder / "images"), "domains": ["big", "small"]}
    return {
        "datasets": [dataset | {"pairs": [["big", "small"]], "splits": ["2/2"]}],
        "backbone": "dinov2-small",
        "weights": str(write_tiny_dinov2(folder / "weights")),
        "methods": ["crow"],
        "seeds": [0],
        "device": "cpu",
    }


def test_shards_end_as_one_file_which_outlasts_an_upgrade(config, tmp_path):
    changes = {"methods": ["stun"], "extract": {"shard_size": 8}}
    dataset = config["datasets"][0] | {"pairs": [["small", "big"]]}
    workflow = Workflow(tmp_path, config | changes | {"datasets": [dataset]})
    view = "results/views/dinov2-small/t/big/strong.h5"
    output = workflow.run(view)
    assert output.count("rule extract_shard:") == 4
    assert not list(workflow.results.glob("shards/**/*.h5"))

    clean = workflow.results / "features/dinov2-small/t/big.h5"
    assert [*features.read_skipped(clean)] == ["a/0 bad.png", "d/z.png"]
    files = find_images(Path(dataset["root"], "big"))
    spec = backbone_spec("dinov2-small", Path(config["weights"]))
    for path, name in (clean, None), (tmp_path / view, "strong"):
        whole = encode_files(files, spec, tmp_path / "other", device="cpu", view=name)
        np.testing.assert_allclose(
            features.read_features(path), whole.features, atol=1e-5
        )
        assert features.read_paths(path) == files.paths[1:-1]
        assert features.read_manifest_rows(path).tolist() == [*range(1, 13)]
        made = read_origin(path)
        assert (made["n_encoded"], made["precision"]) == (12, whole.recipe.precision)

    # Earlier versions kept other records or none, and their rules had other commands.
    shutil.rmtree(workflow.results / "records")
    for path in (tmp_path / ".snakemake/metadata").iterdir():
        path.write_text(json.dumps(json.loads(path.read_text()) | {"code": "earlier"}))
    workflow.run(view)
    assert [read_origin(path)["n_encoded"] for path in (clean, tmp_path / view)] == [
        0,
        0,
    ]
    assert workflow.jobs(view) == []
    other = {"shard_size": 8, "precision": "float16"}
    assert "extract" in {job.rule for job in workflow.jobs(view, extract=other)}


def test_blocks_give_a_model_for_crow_predict_and_the_same_past_the_budget(
    config, tmp_path
):
    finetune = {"train": "blocks", "steps": 3, "batch_size": 4, "backbone_lr": 0.01}
    workflow = Workflow(tmp_path, config | {"finetune": finetune})
    spec = backbone_spec("dinov2-small", Path(config["weights"]))
    files = find_images(Path(config["datasets"][0]["root"]))
    encode_files(files, spec, workflow.results / "store", device="cpu")  # Saves time.
    model = "results/models/crow/dinov2-small/t/big/small/2-2/default.h5"

    def trained(**changes):
        shutil.rmtree(workflow.results / "kept", ignore_errors=True)
        output = workflow.run(model, **changes)
        tail = read_stage(tmp_path / model, "model").seeds[0]["tail"]
        return (
            tail,
            "recomputed" in output,
            [*workflow.results.glob("store/tokens/**/*.h5")],
        )

    cached, warned, segments = trained()
    assert (warned, len(segments)) == (False, 2)
    images, out = Path(config["datasets"][0]["root"], "small"), tmp_path / "again.csv"
    succeed(
        "predict", tmp_path / model, images, "--out", out, "--cache", tmp_path / "cache"
    )
    saved = read_stage(tmp_path / model.replace("models", "predictions"), "predictions")
    confidence = [float(row["confidence"]) for row in read_own_csv(out)]
    assert confidence == pytest.approx(saved.seeds[0]["confidence"], abs=2e-3)
    recomputed, warned, segments = trained(extract={"token_budget_gb": 0})
    assert (warned, segments) == (True, [])
    assert all(np.array_equal(cached[name], recomputed[name]) for name in cached)


def test_int8_reaches_the_features_and_the_model(config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = config | {"extract": {"precision": "int8"}}
    with pytest.raises(CrowError, match="not for resnet50"):
        Plan(config | {"backbone": "resnet50", "weights": None})
    model = "results/models/crow-plus/dinov2-small/t/big/small/2-2/default.h5"
    Workflow(tmp_path, config | {"methods": ["crow-plus"]}).run(model)
    made = read_origin(tmp_path / "results/features/dinov2-small/t/big.h5")
    assert (
        made["precision"] == read_model(tmp_path / model).backbone.precision == "int8"
    )


@pytest.mark.parametrize(("room", "n_cached"), [(7, 0), (21, 1), (22, 2)])
def test_the_budget_holds_for_the_whole_run(
    config, tmp_path, monkeypatch, room, n_cached
):
    monkeypatch.chdir(tmp_path)
    extract = {"token_budget_gb": (room + 0.5) * TOKEN_GB}
    plan = Plan(config | {"finetune": {"train": "blocks"}, "extract": extract})
    shares = allot_token_budget(plan)
    assert len(shares) == 2
    assert sum(size > 0 for size in shares.values()) == n_cached


def test_caches_that_fit_only_one_at_a_time_are_refused(config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shares = allot_token_budget(Plan(config | {"finetune": {"train": "blocks"}}))
    disk = SimpleNamespace(free=round(20e9 * TOKEN_GB))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    with pytest.raises(CrowError, match="make room"):
        require_token_room(shares)
    held = tmp_path / "results/store/tokens/dinov2-small/t/big.cache/x/1.h5"
    held.parent.mkdir(parents=True)
    held.write_bytes(bytes(round(3e9 * TOKEN_GB)))
    require_token_room(shares)


def test_planning_imports_no_torch(config, tmp_path):
    changes = {
        "finetune": {"train": "blocks"},
        "methods": list(set(METHODS) - {"zero-shot"}),
    }
    output = Workflow(tmp_path, config | changes, cold=True).run(
        "all", "--dry-run", env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    imported = {line.split("|")[-1].strip() for line in output.splitlines()}
    assert "crowlib.experiment.plan" in imported and "torch" not in imported
