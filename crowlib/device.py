"""Which processors a job may use. Nothing here imports torch."""

import ctypes
import getpass
import os
import tempfile
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Literal

from crowlib.errors import CrowError

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["float32", "bfloat16", "float16"]

COMPUTE_MAJOR = 75  # The driver's CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR.

_claims: list[object] = []  # Locks, held until the process ends.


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


def claim_gpu() -> None:
    """Narrow this process to one card, which no other job on this machine has claimed.

    Only visible cards count, so a scheduler's choice stands. Call this before anything
    else touches CUDA. The claim ends with the process.
    """
    cards = _visible_cards()
    if len(cards) < 2:
        return
    from filelock import FileLock, Timeout

    folder = Path(tempfile.gettempdir(), f"crow-gpus-{getpass.getuser()}")
    folder.mkdir(exist_ok=True)
    # With more jobs than cards, every card gets a second job before any gets a third.
    for turn, card in ((turn, card) for turn in count() for card in cards):
        lock = FileLock(folder / f"{card.replace('/', '-')}-{turn}.lock")
        with suppress(Timeout):
            lock.acquire(blocking=False)
            _claims.append(lock)
            os.environ["CUDA_VISIBLE_DEVICES"] = card
            return


def _visible_cards() -> list[str]:
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [card.strip() for card in listed.split(",") if card.strip()]
    try:
        _driver()
    except OSError:
        return []
    # Counting starts CUDA, which fixes a process's cards, so another process counts.
    from multiprocessing import get_context

    with get_context("fork").Pool(1) as pool:
        return [str(index) for index in range(pool.apply(count_gpus))]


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
