"""Which processors a job may use. Nothing here imports torch."""

import ctypes
import os
from functools import cache
from pathlib import Path
from typing import Literal

from crowlib.errors import CrowError

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["float32", "bfloat16", "float16"]

COMPUTE_MAJOR = 75  # The driver's CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR.


@cache
def count_gpus() -> int:
    """The CUDA cards that this process can see, according to the driver."""
    count = ctypes.c_int(0)
    try:
        driver = _driver()
    except OSError:
        return 0
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value


def resolve_device(device: Device) -> Literal["cpu", "cuda"]:
    """Settle ``auto``, and refuse ``cuda`` on a machine without it."""
    if device == "cpu":
        return "cpu"
    if count_gpus():
        return "cuda"
    if device == "cuda":
        raise CrowError("device 'cuda' was asked for, but no CUDA GPU is visible here")
    return "cpu"


def count_cores() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def count_threads() -> int:
    """This job's thread allowance, which Snakemake passes as ``OMP_NUM_THREADS``."""
    allowance = os.environ.get("OMP_NUM_THREADS", "")
    if allowance.isdecimal() and int(allowance) > 0:
        return min(int(allowance), count_cores())
    return count_cores()


def resolve_precision(
    precision: Literal["auto"] | Precision, device: Literal["cpu", "cuda"]
) -> Precision:
    """Settle ``auto`` as the fastest precision that the hardware has."""
    if precision != "auto":
        return precision
    if has_bfloat16(device):
        return "bfloat16"
    return "float16" if device == "cuda" else "float32"


@cache
def has_bfloat16(device: Literal["cpu", "cuda"]) -> bool:
    """Whether bfloat16 runs on instructions of its own. Emulated, it is slow."""
    if device == "cuda":
        major = ctypes.c_int(0)
        _driver().cuDeviceGetAttribute(ctypes.byref(major), COMPUTE_MAJOR, 0)
        return major.value >= 8
    info = Path("/proc/cpuinfo")
    return info.exists() and "avx512_bf16" in info.read_text()


def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
