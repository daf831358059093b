"""A second device for torch, called ``cuda``, whose tensors really lie on the CPU.

It refuses what CUDA refuses: mixing devices, NumPy views of its tensors, and pinning them.
It says nothing of CUDA's kernels, precision, memory or speed.
"""

from contextlib import contextmanager

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils import _device
from torch.utils._pytree import tree_leaves, tree_map_only

from crowlib.core import devices, gpus

CUDA = torch.device("cuda", 0)
# These take tensors from both devices.
CROSSING = {"copy_", "_has_compatible_shallow_copy_type", "__set__"}


def on_gpu(tensor):
    """The mark is on the storage, so views and parameters keep it."""
    return hasattr(tensor.untyped_storage(), "simulated")


def marked(tensor):
    tensor.untyped_storage().simulated = True
    return tensor


def tensors(values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]


def moved(tensor, gpu):
    if on_gpu(tensor) == gpu:
        return tensor
    return marked(tensor.clone()) if gpu else tensor.clone()


class SimulatedGpu(TorchFunctionMode):
    """``operations`` counts the calls that ran on the device."""

    operations = 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = func.__name__, dict(kwargs or {})
        if name == "_parse_to":
            return func(*args, **kwargs)
        if name in ("to", "cpu", "cuda"):
            return self.move(name, *args, **kwargs)
        if func in _device._device_constructors() or "device" in kwargs:
            return self.create(func, args, kwargs)
        inputs = tensors([args, kwargs])
        if not any(map(on_gpu, inputs)):
            return args[0] if name == "pin_memory" else func(*args, **kwargs)
        if name == "__get__" and (key := func.__self__.__name__) in (
            "device",
            "is_cpu",
            "is_cuda",
        ):
            return {"device": CUDA, "is_cpu": False, "is_cuda": True}[key]
        if name == "numpy" and kwargs.get("force"):
            return args[0].detach().clone().numpy()
        if name in ("numpy", "__array__", "pin_memory"):
            raise RuntimeError(f"{name} needs a tensor on the CPU")
        if name in CROSSING:
            return func(*args, **kwargs)
        if name in ("__getitem__", "__setitem__") and on_gpu(args[0]):
            # An index may come from the CPU, and so may what is assigned to a slice.
            inputs = tensors(args[2:]) if tensors(args[1]) else []
        if any(tensor.ndim and not on_gpu(tensor) for tensor in inputs):
            raise RuntimeError(f"{name} got tensors on both cuda and cpu")
        self.operations += 1
        result = func(*args, **kwargs)
        for tensor in tensors(result):
            marked(tensor)
        return result

    def move(self, name, tensor, *args, **kwargs):
        if name != "to":
            return moved(tensor, name == "cuda")
        device, dtype, _, layout = torch._C._nn._parse_to(*args, **kwargs)
        gpu = on_gpu(tensor) if device is None else device.type == "cuda"
        if args and isinstance(args[0], Tensor):
            gpu = on_gpu(args[0])
        layout = layout or torch.preserve_format
        return moved(
            moved(tensor, gpu).to(dtype or tensor.dtype, memory_format=layout), gpu
        )

    def create(self, func, args, kwargs):
        device = kwargs.get("device")
        if device is None and func in _device._device_constructors():
            device = _device.CURRENT_DEVICE
        if device is None:
            gpu = any(map(on_gpu, tensors(args)))
        elif not (gpu := torch.device(device).type == "cuda") and str(device) != "cpu":
            return func(*args, **kwargs)
        if kwargs.pop("pin_memory", False) and gpu:
            raise RuntimeError("only CPU tensors can be pinned")
        result = func(*args, **kwargs | {"device": "cpu"})
        return tree_map_only(Tensor, lambda tensor: moved(tensor, gpu), result)


@contextmanager
def simulated_gpu():
    with pytest.MonkeyPatch.context() as patch, SimulatedGpu() as device:
        patch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        patch.setattr(gpus, "torch_cuda", lambda: (13, 0))
        patch.setattr(
            devices, "installed_gpus", lambda: [gpus.Gpu("GPU-0", (8, 0), (13, 0))]
        )
        patch.setattr(torch.cuda, "mem_get_info", lambda: (2**34, 2**34))
        yield device
