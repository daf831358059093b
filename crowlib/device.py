"""Which processors a job may use. Nothing here imports torch."""

import ctypes
import os
from functools import cache
from typing import Literal

from crowlib.errors import CrowError

Device = Literal["auto", "cpu", "cuda"]


@cache
def count_gpus() -> int:
    """The CUDA cards that this process can see, according to the driver."""
    count = ctypes.c_int(0)
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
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
