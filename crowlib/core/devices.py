"""Which processors a job may use. Nothing here imports torch."""

import getpass
import os
import tempfile
from contextlib import suppress
from functools import cache
from itertools import count, takewhile
from pathlib import Path
from typing import Literal

from crowlib.core.errors import CrowError

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["float32", "bfloat16", "float16"]

_claims: list[object] = []  # Locks, held until the process ends.


@cache
def _installed_gpus() -> list[int]:
    """Ask the driver for each GPU's major compute capability, without starting CUDA."""
    import pynvml

    try:
        pynvml.nvmlInit()
        gpus = map(
            pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount())
        )
        return [pynvml.nvmlDeviceGetCudaComputeCapability(gpu)[0] for gpu in gpus]
    except pynvml.NVMLError:  # No driver, or none that works.
        return []


def visible_gpus() -> list[str]:
    """List the GPUs that this process may use, as ``CUDA_VISIBLE_DEVICES`` names them."""
    indices = [str(index) for index in range(len(_installed_gpus()))]
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None or not indices:
        return indices
    names = (name.strip() for name in listed.split(","))
    # CUDA ignores everything from the first entry that names no GPU, such as -1.
    return list(
        takewhile(lambda n: n in indices or n.startswith(("GPU-", "MIG-")), names)
    )


def count_gpus() -> int:
    return len(visible_gpus())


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
    """Narrow this process to one GPU, which no other job on this machine has claimed.

    Only visible GPUs count, so a scheduler's choice stands. Call this before anything
    else touches CUDA. The claim ends with the process.
    """
    gpus = visible_gpus()
    if len(gpus) < 2:
        return
    from filelock import FileLock, Timeout

    folder = Path(tempfile.gettempdir(), f"crow-gpus-{getpass.getuser()}")
    folder.mkdir(exist_ok=True)
    # With more jobs than GPUs, every GPU gets a second job before any gets a third.
    for turn, gpu in ((turn, gpu) for turn in count() for gpu in gpus):
        lock = FileLock(folder / f"{gpu.replace('/', '-')}-{turn}.lock")
        with suppress(Timeout):
            lock.acquire(blocking=False)
            _claims.append(lock)
            os.environ["CUDA_VISIBLE_DEVICES"] = gpu
            return


def count_cores() -> int:
    """Count the cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def count_threads() -> int:
    """Return this job's thread allowance, which Snakemake passes as ``OMP_NUM_THREADS``."""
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
    """Tell whether the hardware has bfloat16 instructions. Emulated, it is slow."""
    if device == "cuda":
        return min(_installed_gpus()) >= 8
    info = Path("/proc/cpuinfo")
    return info.exists() and "avx512_bf16" in info.read_text()
