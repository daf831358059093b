"""Which processors a job may use. Nothing here imports torch."""

import getpass
import logging
import os
import tempfile
from contextlib import suppress
from functools import cache
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import Literal

from crowlib.core.errors import CrowError
from crowlib.core.gpus import Gpu, installed_gpus

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["float32", "bfloat16", "float16", "int8"]
PrecisionChoice = Literal["auto", Precision]

_claims: list[object] = []  # Locks, held until the process ends.


def _listed_gpus() -> dict[str, Gpu]:
    """Find the GPUs that ``CUDA_VISIBLE_DEVICES`` leaves, under the names that it uses."""
    installed = {str(index): gpu for index, gpu in enumerate(installed_gpus())}
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None or not installed:
        return installed
    found = {}
    for name in map(str.strip, listed.split(",")):
        if name in installed:
            found[name] = installed[name]
        elif name.startswith(("GPU-", "MIG-")):
            named = [gpu for gpu in installed.values() if gpu.uuid.startswith(name)]
            # A MIG instance has a name of its own, and only recent GPUs have any.
            found[name] = max(named or installed.values(), key=attrgetter("capability"))
        else:  # CUDA ignores everything from the first entry that names no GPU, as -1.
            break
    return found


def visible_gpus() -> list[str]:
    """List the GPUs that this process may use and torch can, by CUDA's names for them."""
    listed = _listed_gpus()
    usable = {name: gpu for name, gpu in listed.items() if not gpu.fault}
    if len(usable) == len(listed):
        return list(usable)
    # CUDA and the driver number unlike GPUs in different orders.
    return [gpu.uuid if name.isdecimal() else name for name, gpu in usable.items()]


def count_gpus() -> int:
    return len(visible_gpus())


def gpu_fault() -> str | None:
    """Say why torch can use none of the GPUs here; None if it can, or there are none."""
    faults = [gpu.fault for gpu in _listed_gpus().values()]
    if not (faults and all(faults)):
        return None
    return (
        f"the GPU cannot be used: {faults[0]}. Install a build of torch that suits it"
    )


def resolve_device(device: Device) -> Literal["cpu", "cuda"]:
    """Settle ``auto``, and refuse ``cuda`` on a machine without it.

    GPUs that torch cannot use are hidden from this process.
    """
    if device == "cpu":
        return "cpu"
    if usable := visible_gpus():
        if len(usable) < len(_listed_gpus()):
            os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(usable)
        return "cuda"
    fault = gpu_fault()
    if device == "cuda":
        cause = fault or "no CUDA GPU is visible here"
        raise CrowError(f"device 'cuda' was asked for, but {cause}")
    if fault:
        _warn_once(f"running on the CPU, since {fault}")
    return "cpu"


@cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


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
    """Count the cores that this process may use, within a container's quota."""
    from joblib import cpu_count  # It imports NumPy, so set thread variables first.

    return int(cpu_count())


def count_threads() -> int:
    """Return this job's thread allowance, which Snakemake passes as ``OMP_NUM_THREADS``."""
    allowance = os.environ.get("OMP_NUM_THREADS", "")
    if allowance.isdecimal() and int(allowance) > 0:
        return min(int(allowance), count_cores())
    return count_cores()


def resolve_hardware(
    device: Device, precision: PrecisionChoice
) -> tuple[Literal["cpu", "cuda"], Precision]:
    """Settle both choices of an encoding. int8 has kernels for the CPU alone."""
    if precision == "int8" and device == "cuda":
        raise CrowError(
            "precision int8 runs on the CPU, but device 'cuda' was asked for"
        )
    found = resolve_device("cpu" if precision == "int8" else device)
    return found, resolve_precision(precision, found)


def resolve_precision(
    precision: PrecisionChoice, device: Literal["cpu", "cuda"]
) -> Precision:
    """Settle ``auto`` as the fastest floating-point precision that the hardware has."""
    if precision != "auto":
        return precision
    if has_bfloat16(device):
        return "bfloat16"
    return "float16" if device == "cuda" else "float32"


@cache
def has_bfloat16(device: Literal["cpu", "cuda"]) -> bool:
    """Tell whether the hardware has bfloat16 instructions. Emulated, it is slow."""
    if device == "cuda":
        return all(
            gpu.capability >= (8, 0) for gpu in installed_gpus() if not gpu.fault
        )
    info = Path("/proc/cpuinfo")
    return info.exists() and "avx512_bf16" in info.read_text()
