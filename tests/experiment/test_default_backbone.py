"""A configuration without a backbone gets the default, unless it seems to mean another."""

from pathlib import Path

import pytest
import yaml
from workflow import REPOSITORY, Workflow, toy_config

from crowlib.core.errors import CrowError
from crowlib.experiment.default_backbone import require_named_backbone
from crowlib.experiment.plan import Plan

EMOJI = {"datasets": [{"name": "emoji", "pairs": [["twemoji", "outline"]]}]}
SMALL = {"name": "small", "backbone": "dinov2-small"}


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def leave(path, text=""):
    Path("results", path).parent.mkdir(parents=True, exist_ok=True)
    Path("results", path).write_text(text)


def leave_table(*rows, folder="."):
    leave(f"{folder}/tables.csv", "\n".join(["dataset,backbone,variant", *rows]))


def backbones(**changes):
    plan = Plan(EMOJI | changes)
    require_named_backbone(plan)
    return {trial.case.backbone_name for trial in plan.trials}


def test_every_shipped_configuration_names_its_backbone():
    files = sorted(REPOSITORY.glob("configs/*.yaml"))
    named = [file for file in files if "backbone" in yaml.safe_load(file.read_text())]
    assert named == files != []


@pytest.mark.parametrize("key", ["weights", "backbone_name"])
def test_weights_and_their_name_need_a_backbone(key):
    leave("mine/model.safetensors")
    own = {key: "results/mine" if key == "weights" else "mine"}
    variant = {"name": "own", "backbone_name": "mine"} | own
    for changes in own, {"variants": [variant]}:
        with pytest.raises(CrowError, match=f"names no backbone, but it sets {key}"):
            backbones(**changes)
    named = variant | {"backbone": "clip-vit-b16", "weights": "results/mine"}
    assert backbones(variants=[named]) == {"clip-vit-b16", "mine"}


def test_another_backbones_features_stop_the_default_until_it_has_its_own():
    leave("features/dinov2-small/insects/lab.h5")
    assert backbones() == {"clip-vit-b16"}
    leave("features/dinov2-small/emoji/outline.h5")
    with pytest.raises(CrowError, match=r"features of emoji .* from dinov2-small"):
        backbones()
    leave("features/clip-vit-b16/emoji/outline.h5")
    assert backbones() == {"clip-vit-b16"}


def test_a_variants_own_results_stop_nothing():
    leave("features/dinov2-small/emoji/outline.h5")
    leave_table("emoji,dinov2-small,small")
    assert backbones(variants=[SMALL]) == {"clip-vit-b16", "dinov2-small"}


def test_only_the_table_that_would_be_replaced_stops_the_default():
    leave("features/clip-vit-b16/emoji/outline.h5")
    leave_table("emoji,clip-vit-b16,default")
    leave_table("emoji,dinov2-small,default", folder="experiments/old")
    assert backbones() == backbones(experiment="new") == {"clip-vit-b16"}
    with pytest.raises(CrowError, match=r"old/tables\.csv are from dinov2-small"):
        backbones(experiment="old")


def test_precomputed_features_need_no_backbone(tmp_path):
    leave_table("toy,precomputed,default")
    assert backbones(**toy_config(tmp_path)) == {"precomputed"}


def test_a_variant_that_changes_to_the_default_implies_another(tmp_path):
    variants = [{"name": "clip", "backbone": "clip-vit-b16"}]
    with pytest.raises(CrowError, match="variant 'clip' changes it to clip-vit-b16"):
        backbones(**toy_config(tmp_path), variants=variants)


def test_the_workflow_asks_and_takes_either_answer(tmp_path):
    leave_table("emoji,dinov2-small,default")
    workflow = Workflow(tmp_path, EMOJI)
    assert "--config backbone=NAME" in workflow.fail()
    assert "dinov2-small" in (workflow.results / "tables.csv").read_text()
    workflow.run("prune", "--dry-run")
    output = workflow.run("features", "--dry-run", backbone="dinov2-small")
    assert "features/dinov2-small/emoji" in output
    output = workflow.run("features", "--dry-run", "--config", "backbone=clip-vit-b16")
    assert "features/clip-vit-b16/emoji" in output
