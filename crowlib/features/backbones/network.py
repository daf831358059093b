"""The shape that all backbones share, and their mixed precision."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from crowlib.core.errors import CrowError
from crowlib.core.memory import lacks_memory
from crowlib.features.backbones.registry import BackboneSpec, Preprocess


@dataclass(frozen=True)
class Backbone:
    """``tail(prefix(images))`` gives unnormalised features of shape (n, d).

    A model that cannot be fine-tuned is all prefix.
    """

    preprocess: Preprocess
    prefix: nn.Module
    tail: nn.Module


def load_backbone(spec: BackboneSpec) -> Backbone:
    """Load the pretrained network in float32 on the CPU, frozen and in evaluation mode."""
    family = import_module(f"crowlib.features.backbones.{spec.family}")
    with loading(spec):
        backbone = family.load(spec)
    for part in backbone.prefix, backbone.tail:
        part.float().eval().requires_grad_(False)
    return backbone


@contextmanager
def loading(spec: BackboneSpec) -> Iterator[None]:
    """Name the weights in whichever error a library raises for a bad checkpoint."""
    try:
        yield
    except CrowError:
        raise
    except Exception as error:
        if lacks_memory(error):
            raise MemoryError(f"while loading {spec.name}") from error
        origin = f" from {spec.weights}" if spec.weights else ""
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
        raise CrowError(f"cannot load {spec.name}{origin} ({cause})") from error


def square_side(spec: BackboneSpec, size: int | Sequence[int], padded: bool) -> int:
    """Return the side of a model's input, or refuse one that is padded or not square."""
    height, width = (size, size) if isinstance(size, int) else size
    if padded or height != width:
        raise CrowError(
            f"{spec.name} takes padded or non-square images, which crow does not make"
        )
    return height


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    if path.suffix == ".safetensors":
        return load_file(path)
    return torch.load(path, map_location="cpu", weights_only=True)


def mixed_precision(
    device: torch.device, precision: str
) -> AbstractContextManager[Any]:
    """Multiply matrices in ``precision``, and leave the rest in float32."""
    if precision in ("float32", "int8"):
        return torch.autocast(device.type, enabled=False)
    return torch.autocast(device.type, getattr(torch, precision))
