"""``crow cache``."""

import os
import time

import pytest
from pictures import fail, succeed
from tiny_models import write_pictures, write_tiny_dinov2

from crowlib import embed_folder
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


def test_bad_options(tmp_path):
    assert "is not a folder" in fail("cache", "--cache", tmp_path / "typo")
    assert "whole number of days" in fail("cache", "--cache", tmp_path, "--prune=-1")
    assert list(tmp_path.iterdir()) == []
