"""What block fine-tuning takes from a token file: the tokens, and the trainable tail."""

import copy
import logging
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from crowlib.artifacts.store import Lookup, look_up
from crowlib.core.arrays import Ints, row_blocks
from crowlib.data.files import ImageFiles
from crowlib.features.backbones.network import load_backbone, mixed_precision
from crowlib.features.encoder import Encoder
from crowlib.features.extraction import no_longer_readable
from crowlib.features.recipe import Recipe, file_keys, token_bytes
from crowlib.features.token_cache import TokenSource, read_tokens

# A cache moves onto the GPU if it takes at most this share of the free memory.
GPU_SHARE = 0.3
# On a CPU, the tail's activations for this many images stay in the processor's cache.
CPU_PIECE = 4

Reader = Callable[[Ints], Tensor]
log = logging.getLogger(__name__)


def open_tokens(path: Path, device: str) -> Reader:
    """Return a function from row numbers to their float16 tokens on the device.

    Rows may come in any order, with repeats. Tokens that are not cached are recomputed.
    """
    return token_reader(read_tokens(path), device)


def token_reader(source: TokenSource, device: str) -> Reader:
    lookup = look_up(source.store, file_keys(source.files))
    if not lookup.found.all():
        log.warning(
            "the tokens of %s are not cached, so the prefix is recomputed at every "
            "step; a larger extract.token_budget_gb would be several times faster",
            source.files.root,
        )
        return recomputing_reader(source.files, source.recipe, device)
    size = len(source.files) * token_bytes(source.recipe.backbone)
    if device == "cuda" and size <= GPU_SHARE * torch.cuda.mem_get_info()[0]:
        resident = _load_whole(lookup, device)
        return lambda rows: resident[torch.as_tensor(rows, device=device)]
    return lambda rows: _to_device(lookup.read(np.asarray(rows)), device)


def _to_device(tokens: np.ndarray, device: str) -> Tensor:
    tensor = torch.from_numpy(tokens)
    if device == "cpu":
        return tensor
    return tensor.pin_memory().to(device, non_blocking=True)


def _load_whole(lookup: Lookup, device: str) -> Tensor:
    rows = np.arange(len(lookup.owners))
    shape = len(rows), *lookup.segments[0].shape[1:]
    tokens = torch.empty(shape, dtype=torch.float16, device=device)
    for block in row_blocks(len(rows), 128):
        tokens[block] = torch.from_numpy(lookup.read(rows[block]))
    return tokens


@lru_cache(maxsize=1)
def _prefix(recipe: Recipe, device: str) -> Encoder:
    return Encoder(recipe, device, None)


def recomputing_reader(files: ImageFiles, recipe: Recipe, device: str) -> Reader:
    """Return a reader that runs the images through the frozen prefix at every call."""

    def read(rows: Ints) -> Tensor:
        paths = [files.root / files.paths[row] for row in rows]
        # A caller's default device would take the checkpoint and the pinned pixels too.
        with nullcontext() if device == "cpu" else torch.device("cpu"):
            # All domains and views of a job share one copy of the prefix.
            shared = recipe.model_copy(update={"view": None, "scales": None})
            encoder = _prefix(shared, device)
            batches = list(encoder.encode(paths, recipe.view, recipe.scales))
        for batch in batches:
            for position, reason in batch.skipped.items():
                raise no_longer_readable(paths[position], reason)
        return _to_device(np.concatenate([batch.values for batch in batches]), device)

    return read


class TrainableTail(nn.Module):
    """Tokens to float32 features, with float32 weights and mixed-precision products."""

    def __init__(self, network: nn.Module, precision: str) -> None:
        super().__init__()
        self.network = network.requires_grad_(True)
        # Gradients in float16 would underflow without loss scaling, and int8 has none.
        self.precision = "bfloat16" if precision == "bfloat16" else "float32"

    def train(self, mode: bool = True) -> Self:
        """Dropout stays off and batch statistics stay frozen, whatever the mode."""
        return super().train(False)

    def forward(self, tokens: Tensor) -> Tensor:
        pieces = tokens.split(CPU_PIECE) if tokens.is_cpu else [tokens]
        return torch.cat([self._run(piece) for piece in pieces])

    def _run(self, tokens: Tensor) -> Tensor:
        with mixed_precision(tokens.device, self.precision):
            return self.network(tokens.float()).float()


def tail_factory(path: Path, device: str) -> Callable[[], nn.Module]:
    """Return a function that copies the pretrained tail for these tokens."""
    return tail_copier(read_tokens(path).recipe, device)


def tail_copier(recipe: Recipe, device: str) -> Callable[[], nn.Module]:
    pretrained = cache(lambda: load_backbone(recipe.backbone).tail)

    def new_tail() -> nn.Module:
        return TrainableTail(copy.deepcopy(pretrained()), recipe.precision).to(device)

    return new_tail
