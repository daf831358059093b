"""This machine's GPUs, and whether the installed torch can use them.

Asking torch would take seconds and start CUDA, so this asks the driver, and reads which
CUDA torch was built for.
"""

import runpy
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

Version = tuple[int, int]

# From each CUDA version on, the compute capabilities that torch's wheels have code for.
CAPABILITIES: dict[Version, tuple[Version, Version]] = {
    (0, 0): ((5, 0), (9, 9)),
    (12, 8): ((7, 0), (99, 9)),
    (13, 0): ((7, 5), (99, 9)),
}


@dataclass(frozen=True)
class Gpu:
    """``driver`` is the newest CUDA that its driver runs."""

    uuid: str
    capability: Version
    driver: Version

    @property
    def fault(self) -> str | None:
        """Say why the installed torch cannot use this GPU, if it cannot."""
        if (build := torch_cuda()) is None:
            return "no torch that is built for CUDA is installed"
        torch = f"the installed torch is built for CUDA {_text(build)}"
        if self.driver[0] < build[0]:  # Any driver of the same major version will do.
            return f"{torch}, but the driver stops at CUDA {_text(self.driver)}"
        low, high = CAPABILITIES[max(start for start in CAPABILITIES if start <= build)]
        if not low <= self.capability <= high:
            return (
                f"{torch}, without code for compute capability {_text(self.capability)}"
            )
        return None


@cache
def installed_gpus() -> list[Gpu]:
    import pynvml

    try:
        pynvml.nvmlInit()
        major, rest = divmod(pynvml.nvmlSystemGetCudaDriverVersion(), 1000)
        indices = range(pynvml.nvmlDeviceGetCount())
        return [
            Gpu(
                pynvml.nvmlDeviceGetUUID(handle),
                tuple(pynvml.nvmlDeviceGetCudaComputeCapability(handle)),
                (major, rest // 10),
            )
            for handle in map(pynvml.nvmlDeviceGetHandleByIndex, indices)
        ]
    except pynvml.NVMLError:  # No driver, or none that works.
        return []


@cache
def torch_cuda() -> Version | None:
    """Read ``torch.version.cuda`` without importing torch."""
    spec = find_spec("torch")
    if not (spec and spec.origin):
        return None
    if not (
        text := runpy.run_path(str(Path(spec.origin).with_name("version.py")))["cuda"]
    ):
        return None
    major, minor, *_ = map(int, text.split("."))
    return major, minor


def _text(version: Version) -> str:
    return f"{version[0]}.{version[1]}"
