"""``crow cache``."""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pictures import draw_source, draw_target, fail, succeed
from PIL import Image
from tiny_models import write_pictures, write_tiny_dinov2

from crowlib import Project, embed_folder
from crowlib.artifacts import store
from crowlib.artifacts.cache import prune
from crowlib.core.wording import in_bytes


@pytest.fixture
def embed(tmp_path):
    weights = write_tiny_dinov2(tmp_path / "weights")
    for name in "used", "idle":
        write_pictures(tmp_path / name, 2)
    return lambda name: embed_folder(
        tmp_path / name,
        backbone="dinov2-small",
        weights=weights,
        cache=tmp_path / "cache",
    )


def test_pruning_spares_what_was_used_lately_and_what_is_not_crows(tmp_path, embed):
    cache = tmp_path / "cache"
    embed("used"), embed("idle")
    used, idle = sorted(cache.glob("features/*/*.h5"))
    foreign = used.with_name("thesis.h5").parents[1] / "mine/thesis.h5"
    foreign.parent.mkdir()
    foreign.write_text("mine")
    for file in used, idle, foreign:
        os.utime(file, (0, time.time() - 40.5 * 24 * 3600))
    size = in_bytes(used.stat().st_size + idle.stat().st_size)
    shown = succeed("cache", "--cache", cache)
    assert f"{size} features of dinov2-small, last used 40 days ago" in shown
    embed("used")
    succeed("cache", "--cache", cache, "--prune")
    assert sorted(cache.glob("features/*/*.h5")) == [used, foreign]
    assert "holds 0 kB" in succeed("cache", "--cache", cache, "--prune", "0")
    assert list(cache.glob("features/*/*.h5")) == [foreign]
    assert len(embed("used").features) == 2


def prune_after_each(step, cache, monkeypatch):
    """Empty the cache whenever a store has taken one of its steps."""
    original = getattr(store, step)

    def pruning(*arguments):
        result = original(*arguments)
        prune(cache, 0)
        return result

    monkeypatch.setattr(store, step, pruning)


@pytest.mark.parametrize(
    "step", ["segment_files", "_listed_keys", "_open_segment", "_write_segment"]
)
@pytest.mark.filterwarnings("ignore:the scale of")
def test_pruning_during_a_run_changes_no_feature(
    tmp_path, embed, monkeypatch, caplog, step
):
    def add_frame(level):  # These share a scale, which comes through the cache too.
        frame = np.arange(1600, dtype=np.uint16).reshape(40, 40) * level
        Image.fromarray(frame).save(tmp_path / f"used/frame-{level}.png")

    add_frame(1), add_frame(9)
    expected = embed("used")
    prune_after_each(step, tmp_path / "cache", monkeypatch)
    for _ in "full", "pruned":
        found = embed("used")
        np.testing.assert_allclose(found.features, expected.features, atol=1e-5)
        prune(tmp_path / "cache", 0)
    assert "damaged" not in caplog.text


def test_every_image_ends_as_a_row_or_as_skipped_despite_pruning(
    tmp_path, embed, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    draw_source(tmp_path / "known", {"disc": "red", "square": "green"}, per_class=3)
    for name, start in ("first", 100), ("later", 200):
        draw_target(tmp_path / name, {"red": 6, "green": 6}, start)
    (tmp_path / "first/broken.png").write_text("no picture")
    options = "--weights", "weights", "--cache", "cache"
    prune_after_each("_write_segment", tmp_path / "cache", monkeypatch)
    backbone = "--backbone", "dinov2-small"
    succeed("discover", "known", "first", "--out", "found", *backbone, *options)
    assert len(Project("found").table()) == 12
    assert "broken.png" in Path("found/skipped.csv").read_text()
    succeed("predict", "found", "later", "--out", "later.csv", *options)
    assert len(pd.read_csv("later.csv")) == 12
    succeed("add", "found", "later", *options)
    assert len(Project("found").table()) == 24


def test_bad_options(tmp_path):
    assert "is not a folder" in fail("cache", "--cache", tmp_path / "typo")
    assert "whole number of days" in fail("cache", "--cache", tmp_path, "--prune=-1")
    assert list(tmp_path.iterdir()) == []
