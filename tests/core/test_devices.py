"""Threads, precision, and the choice of a GPU."""

import os
import sys
import tempfile
from types import SimpleNamespace

import pynvml
import pytest

from crowlib.core import devices, gpus
from crowlib.core.errors import CrowError


@pytest.mark.parametrize(
    ("allowance", "threads"), [("2", 2), ("64", 4), ("", 4), ("0", 4)]
)
def test_threads_keep_to_the_allowance_and_the_cores(monkeypatch, allowance, threads):
    monkeypatch.setattr(devices, "count_cores", lambda: 4)
    monkeypatch.setenv("OMP_NUM_THREADS", allowance)
    assert devices.count_threads() == threads


def test_precision_follows_the_hardware_unless_it_is_named(monkeypatch):
    def chosen(native):
        monkeypatch.setattr(devices, "has_bfloat16", lambda _: native)
        return [devices.resolve_precision("auto", where) for where in ("cpu", "cuda")]

    assert chosen(False) == ["float32", "float16"]
    assert chosen(True) == ["bfloat16", "bfloat16"]
    assert devices.resolve_precision("float32", "cpu") == "float32"


@pytest.fixture
def machine(monkeypatch):
    """Stand in for the driver's library and for torch's build."""

    def install(*capabilities, driver=13020, build=(13, 0)):
        nvml = SimpleNamespace(
            nvmlInit=lambda: None,
            nvmlSystemGetCudaDriverVersion=lambda: driver,
            nvmlDeviceGetCount=lambda: len(capabilities),
            nvmlDeviceGetHandleByIndex=int,
            nvmlDeviceGetUUID="GPU-{}f".format,
            nvmlDeviceGetCudaComputeCapability=capabilities.__getitem__,
        )
        assert set(vars(nvml)) <= set(vars(pynvml))
        monkeypatch.setitem(sys.modules, "pynvml", nvml)
        monkeypatch.setattr(devices, "installed_gpus", gpus.installed_gpus.__wrapped__)
        monkeypatch.setattr(gpus, "torch_cuda", lambda: build)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # So that it is restored.
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")

    return install


@pytest.fixture
def six_gpus(machine):
    machine(*[(8, 0)] * 6)


@pytest.fixture
def claim(six_gpus, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(devices, "_claims", [])

    def run(visible):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible or "")
        if visible is None:
            monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
        devices.claim_gpu()
        return os.environ["CUDA_VISIBLE_DEVICES"]

    return run


def test_jobs_spread_over_the_visible_gpus_and_reuse_a_freed_one(claim):
    assert [claim("2,5") for _ in range(4)] == ["2", "5", "2", "5"]
    devices._claims[1].release()
    assert claim("2,5") == "5"


def test_a_schedulers_gpu_is_kept(claim):
    assert [claim("GPU-3f"), claim("GPU-3f"), claim("")] == ["GPU-3f", "GPU-3f", ""]


def test_without_a_list_every_gpu_counts(claim):
    assert [claim(None) for _ in range(7)] == [*"012345", "0"]


@pytest.mark.parametrize(
    ("listed", "count"), [("", 0), ("-1", 0), ("1, 3", 2), ("0,9,1", 1), ("MIG-3f", 1)]
)
def test_gpus_are_counted_as_cuda_counts_them(six_gpus, monkeypatch, listed, count):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
    assert devices.count_gpus() == count


def test_a_listed_gpu_without_a_driver_is_none(monkeypatch):
    monkeypatch.setattr(devices, "installed_gpus", list)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-3f")
    assert devices.resolve_device("auto") == "cpu"


@pytest.mark.parametrize(
    ("capability", "changes", "cause"),
    [
        ((7, 0), {}, "CUDA 13.0, without code for compute capability 7.0"),
        ((8, 0), {"driver": 12040}, "CUDA 13.0, but the driver stops at CUDA 12.4"),
        ((12, 0), {"build": (12, 6)}, "without code for compute capability 12.0"),
        ((8, 0), {"build": None}, "no torch that is built for CUDA"),
    ],
)
def test_a_gpu_that_torch_cannot_use(machine, monkeypatch, capability, changes, cause):
    machine(capability, **changes)
    monkeypatch.setattr(devices, "_warn_once", (warnings := []).append)
    assert devices.resolve_device("auto") == "cpu"
    assert cause in warnings[0]
    with pytest.raises(CrowError, match=cause):
        devices.resolve_device("cuda")


@pytest.mark.parametrize(
    ("capability", "changes"),
    [((7, 5), {}), ((7, 0), {"driver": 12020, "build": (12, 6)})],
)
def test_a_gpu_that_torch_can_use(machine, capability, changes):
    machine(capability, **changes)
    assert devices.resolve_device("auto") == "cuda"
    assert "CUDA_VISIBLE_DEVICES" not in os.environ


def test_an_old_gpu_beside_a_new_one_is_hidden(machine):
    machine((6, 1), (8, 6))
    assert devices.resolve_device("auto") == "cuda"
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-1f"
    assert devices.count_gpus() == 1


def test_torchs_build_is_read_without_torch():
    import torch

    build = gpus.torch_cuda()
    assert torch.version.cuda == (build and f"{build[0]}.{build[1]}")
