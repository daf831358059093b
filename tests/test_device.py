"""Threads, precision, and the choice of a card."""

import os
import tempfile

import pytest

from crowlib import device


@pytest.mark.parametrize(
    ("allowance", "threads"), [("2", 2), ("64", 4), ("", 4), ("0", 4)]
)
def test_threads_keep_to_the_allowance_and_the_cores(monkeypatch, allowance, threads):
    monkeypatch.setattr(device, "count_cores", lambda: 4)
    monkeypatch.setenv("OMP_NUM_THREADS", allowance)
    assert device.count_threads() == threads


def test_precision_follows_the_hardware_unless_it_is_named(monkeypatch):
    def chosen(native):
        monkeypatch.setattr(device, "has_bfloat16", lambda _: native)
        return [device.resolve_precision("auto", where) for where in ("cpu", "cuda")]

    assert chosen(False) == ["float32", "float16"]
    assert chosen(True) == ["bfloat16", "bfloat16"]
    assert device.resolve_precision("float32", "cpu") == "float32"


@pytest.fixture
def claim(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(device, "_claims", [])

    def run(visible):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible or "")
        if visible is None:
            monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
        device.claim_gpu()
        return os.environ["CUDA_VISIBLE_DEVICES"]

    return run


def test_jobs_spread_over_the_visible_cards_and_reuse_a_freed_one(claim):
    assert [claim("2,5") for _ in range(4)] == ["2", "5", "2", "5"]
    device._claims[1].release()
    assert claim("2,5") == "5"


def test_a_schedulers_card_is_kept(claim):
    assert [claim("GPU-3f"), claim("GPU-3f"), claim("")] == ["GPU-3f", "GPU-3f", ""]


def three():
    return 3


def test_without_a_list_every_card_counts(claim, monkeypatch):
    monkeypatch.setattr(device, "_driver", lambda: None)
    monkeypatch.setattr(device, "count_gpus", three)
    assert [claim(None) for _ in range(4)] == ["0", "1", "2", "0"]
