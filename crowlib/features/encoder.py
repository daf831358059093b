"""Run image files through a frozen backbone, with decoding in threads."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from crowlib.core.arrays import Floats
from crowlib.core.devices import count_threads
from crowlib.core.errors import CrowError
from crowlib.core.memory import as_memory_error
from crowlib.data.decoding.scales import Scales
from crowlib.data.images import UnreadableImage
from crowlib.features.backbones.network import load_backbone, mixed_precision
from crowlib.features.pixels import Pixels, read_pixels
from crowlib.features.recipe import Recipe, check_precision

MAX_CPU_WORKERS = 8  # More would queue for the interpreter lock.
MIN_INT8_COSINE = 0.95

T = TypeVar("T")
R = TypeVar("R")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Batch:
    """The arrays of the files that could be read, and why the others could not.

    ``rows`` and the keys of ``skipped`` are positions in the list of files.
    """

    rows: list[int]
    values: Floats
    skipped: dict[int, str]


class Encoder:
    """A backbone on a device, giving what a recipe asks for."""

    def __init__(self, recipe: Recipe, device: str, batch_size: int | None) -> None:
        self.recipe = recipe
        self.device = torch.device("cpu" if recipe.precision == "int8" else device)
        backbone = load_backbone(recipe.backbone)
        self.preprocess = backbone.preprocess
        self.network = backbone.prefix
        if recipe.output == "features":
            self.network = nn.Sequential(backbone.prefix, backbone.tail)
        colours = torch.tensor([self.preprocess.mean, self.preprocess.std])
        self.mean, self.std = 255 * colours.view(2, 3, 1, 1).to(self.device)
        self.batch_size = batch_size or _usual_batch_size(self.network, self.device)
        if recipe.precision == "int8":
            self._quantise()
        else:
            _prepare(self.network, recipe.precision).to(self.device)

    def _quantise(self) -> None:
        from crowlib.features import int8

        check_precision(self.recipe.backbone, "int8")
        samples = self._standardised(int8.sample_pictures(self.preprocess.crop))
        cosine = int8.quantise(self.network, samples)
        if not cosine >= MIN_INT8_COSINE:
            raise CrowError(
                f"{self.recipe.backbone.name} does not bear int8: on a test picture, its "
                f"cosine to float32 is {cosine:.2f}. Choose another precision."
            )
        self.batch_size = 1  # So that no image's rounding depends on another.

    def encode(
        self, paths: Sequence[Path], view: str | None, scales: Scales | None = None
    ) -> Iterator[Batch]:
        """Encode files in order, holding only a few batches in memory."""

        def read(path: Path) -> Pixels | str:
            try:
                return read_pixels(path, self.preprocess, view, scales)
            except UnreadableImage as error:
                return str(error)

        def read_and_run(files: Sequence[tuple[int, Path]]) -> Batch:
            return self._run({row: read(path) for row, path in files})

        threads = count_threads()
        numbered = list(enumerate(paths))
        batches = _pieces(numbered, self.batch_size)
        if self.device.type == "cpu":
            # A batch per thread keeps cores busier than all threads on each operation.
            _keep_freed_memory()
            most = threads if self.recipe.precision == "int8" else MAX_CPU_WORKERS
            per_worker = math.ceil(threads / most)
            workers = threads // per_worker
            with _torch_threads(per_worker):
                yield from _ahead(read_and_run, batches, workers, 2 * workers)
        else:
            decoded = _ahead(read, paths, threads, 2 * self.batch_size)
            for batch in batches:
                yield self._run({row: next(decoded) for row, _ in batch})

    def _run(self, decoded: dict[int, Pixels | str]) -> Batch:
        skipped = {row: why for row, why in decoded.items() if isinstance(why, str)}
        images = [image for image in decoded.values() if not isinstance(image, str)]
        rows = [row for row in decoded if row not in skipped]
        return Batch(rows, self._values(images) if images else np.empty(0), skipped)

    def _values(self, images: list[Pixels]) -> Floats:
        """Halve the batch size for as long as the GPU runs out of memory."""
        while True:
            try:
                pieces = _pieces(images, self.batch_size)
                return np.concatenate([self._forward(piece) for piece in pieces])
            except torch.OutOfMemoryError as error:
                self.batch_size = min(self.batch_size, len(images)) // 2
                if not self.batch_size:
                    raise CrowError(
                        f"the GPU has too little free memory to run "
                        f"{self.recipe.backbone.name} on one image"
                    ) from error
            log.warning("out of GPU memory; going on in batches of %d", self.batch_size)

    def _standardised(self, images: Sequence[Pixels]) -> Tensor:
        shape = len(images), *images[0].shape
        pinned = self.device.type == "cuda"
        pixels = torch.empty(shape, dtype=torch.uint8, pin_memory=pinned)
        np.stack(images, out=pixels.numpy())
        pixels = pixels.to(self.device, non_blocking=True)
        planes = pixels.permute(0, 3, 1, 2).contiguous().float()
        return planes.sub_(self.mean).div_(self.std)

    @torch.inference_mode()
    def _forward(self, images: Sequence[Pixels]) -> Floats:
        standard = self._standardised(images)
        doing = f"while running {self.recipe.backbone.name}"
        with (
            as_memory_error(doing),
            mixed_precision(self.device, self.recipe.precision),
        ):
            output = self.network(standard)
        return self._stored(output).cpu().numpy()

    def _stored(self, output: Tensor) -> Tensor:
        if self.recipe.output == "tokens":
            output = output.to(torch.float16, memory_format=torch.contiguous_format)
        else:
            output = nn.functional.normalize(output.float())
        if not output.isfinite().all():
            raise CrowError(
                f"{self.recipe.backbone.name} gave non-finite {self.recipe.output} in "
                f"{self.recipe.precision}; check its weights, or set extract.precision"
            )
        return output


def _prepare(network: nn.Module, precision: str) -> nn.Module:
    """Cast and lay out the weights once, instead of for each batch."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):
            layer.to(getattr(torch, precision))
        if isinstance(layer, nn.Conv2d):
            layer.to(memory_format=torch.channels_last)
    return network


def _usual_batch_size(network: nn.Module, device: torch.device) -> int:
    if device.type == "cuda":
        return 128
    # One image's tokens keep a core busy and fit its cache; a feature map is too small.
    return 8 if any(isinstance(layer, nn.Conv2d) for layer in network.modules()) else 1


def _keep_freed_memory() -> None:
    """Stop glibc from handing each layer's buffers back, only to fault them in again.

    It keeps twice the largest block that it has seen freed, of those up to 32 MiB.
    """
    np.empty(30 * 2**20, np.uint8)


def _pieces(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _ahead(
    function: Callable[[T], R], items: Iterable[T], workers: int, depth: int
) -> Iterator[R]:
    """`map` in threads, at most ``depth`` items ahead of the consumer."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > depth:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
