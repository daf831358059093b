"""The one training loop, and the base class of the methods that run on it."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from crowlib.core.arrays import Ints
from crowlib.core.errors import CrowError
from crowlib.methods.base import Method, Result, Task
from crowlib.methods.baselines.training.centring import centred
from crowlib.methods.baselines.training.extractor import Extractor
from crowlib.methods.baselines.training.optimiser import Optimiser
from crowlib.methods.baselines.training.options import Training
from crowlib.methods.baselines.training.rejection import discover, require_two_classes

WARM_UP = 50
MOMENTUM = 0.9
PERTURBED = "views are perturbed features, not augmented images"


@dataclass(frozen=True)
class Step:
    """One step of a loop. The method ends it by calling `descend` with its loss."""

    index: int
    total: int
    optimiser: Optimiser
    factor: float
    losses: list[float]

    @property
    def progress(self) -> float:
        return self.index / self.total

    def starts_round(self, rounds: int) -> bool:
        """Tell whether this step starts one of the loop's ``rounds`` equal parts."""
        return self.index % math.ceil(self.total / rounds) == 0

    def descend(self, loss: Tensor) -> None:
        self.losses.append(self.optimiser.descend(loss, self.factor))


class Run:
    """One fit: the task's batches, the extractor, and the loop that trains it.

    Attributes
    ----------
    encode : Extractor
    batch_size : rows per domain, which changes when blocks start to train
    width : the length of a feature
    losses : the loss at each step so far, over all loops
    """

    def __init__(self, task: Task, recipe: Training) -> None:
        self.task, self.recipe = task, recipe
        self.rng = np.random.default_rng(task.seed)
        self.encode = Extractor(task)
        self.batch_size = recipe.batch_size
        self.width = task.source.features.shape[1]
        self.n_seen = task.n_seen
        self.losses: list[float] = []
        self._by_class = np.argsort(task.labels, kind="stable")
        self._sizes = np.bincount(task.labels)
        self._starts = np.cumsum(self._sizes) - self._sizes

    def loop(
        self,
        *heads: nn.Module,
        slow: Mapping[nn.Module, float] | None = None,
        lr_scale: float = 1.0,
    ) -> Iterator[Step]:
        """Train the heads and the extractor.

        The recipe's steps run on cached features, with a warm-up and a cosine decay.
        At depth ``blocks`` the steps of ``finetune`` follow, at its constant rates, so
        that the tail is never trained through random heads.

        Parameters
        ----------
        slow : further heads, each with a factor on its learning rate
        lr_scale : a factor on the recipe's rates
        """
        recipe, finetune = self.recipe, self.task.settings.finetune
        factors = {nn.ModuleList(heads): 1.0, **(slow or {})}
        cached = 0 if self.encode.live else recipe.count_steps(self.n_seen)
        total = cached + (finetune.steps if finetune.train == "blocks" else 0)

        def groups(head_lr: float, lr: float) -> list[tuple[nn.Module, float]]:
            below = (self.encode.network, lr)
            return [below, *((m.train(), head_lr * f) for m, f in factors.items())]

        optimiser = Optimiser(
            groups(recipe.head_lr, recipe.adapter_lr),
            momentum=MOMENTUM,
            weight_decay=recipe.weight_decay,
        )
        for index in range(cached):
            factor = lr_scale * schedule(index, cached)
            yield Step(index, total, optimiser, factor, self.losses)
        if total > cached:
            self.encode.live, self.batch_size = True, max(finetune.batch_size, 2)
            optimiser = Optimiser(
                groups(finetune.head_lr, finetune.backbone_lr),
                momentum=finetune.sgd_momentum,
                weight_decay=0,
            )
        for index in range(cached, total):
            yield Step(index, total, optimiser, 1.0, self.losses)

    def source_rows(self) -> Ints:
        """Draw a source batch in which every class is equally likely."""
        classes = self.rng.integers(self.n_seen, size=self.batch_size)
        members = self.rng.integers(self._sizes[classes])
        return self._by_class[self._starts[classes] + members]

    def target_rows(self) -> Ints:
        """Draw a target batch without repeats."""
        return self.draw(len(self.task.target), self.batch_size)

    def draw(self, n_rows: int, size: int) -> Ints:
        """Up to ``size`` different numbers below ``n_rows``."""
        return self.rng.choice(n_rows, min(size, n_rows), replace=False)

    def source(self, rows: Ints, view: str | None = None) -> Tensor:
        """Return the input of `encode` for these source rows."""
        return self.encode.inputs(self.task.source, rows, view)

    def target(self, rows: Ints, view: str | None = None) -> Tensor:
        """Return the input of `encode` for these target rows."""
        return self.encode.inputs(self.task.target, rows, view)

    def labels(self, rows: Ints) -> Tensor:
        return torch.as_tensor(self.task.labels[rows], dtype=torch.int64)

    def embed_source(self) -> Tensor:
        return self.encode.embed(self.task.source)

    def embed_target(self) -> Tensor:
        return self.encode.embed(self.task.target)

    def discover(
        self, features: Tensor, scores: Tensor, rejected: Tensor, novelty: Tensor
    ) -> Result:
        """`rejection.discover`, for tensors. ``novelty`` is what was thresholded."""
        result = discover(self.task, array(features), array(scores), array(rejected))
        return replace(result, novelty=array(novelty.clamp(0, 1)))


def schedule(index: int, steps: int) -> float:
    """Compute the factor on the learning rate: a linear warm-up, then a cosine decay."""
    return min((index + 1) / WARM_UP, 1) * (1 + math.cos(math.pi * index / steps)) / 2


def array(tensor: Tensor) -> np.ndarray:
    return tensor.numpy(force=True)


@torch.no_grad()
def evaluated(head: nn.Module, features: Tensor) -> Tensor:
    """Run a head on a whole domain, leaving its batch statistics as they are."""
    training = head.training
    forward: Callable[[Tensor], Tensor] = head.eval()
    outputs = torch.cat([forward(block) for block in features.split(8192)])
    head.train(training)
    return outputs


def best_output(logits: Tensor, n_seen: int) -> Result:
    """Label by the largest logit, for a head that has outputs for novel classes."""
    probabilities = logits.softmax(1)
    confidence, labels = probabilities.max(1)
    novelty = probabilities[:, n_seen:].sum(1).clamp_max(1)
    return Result(array(labels), array(confidence), novelty=array(novelty))


RecipeT = TypeVar("RecipeT", bound=Training)


class Trained(Method[RecipeT]):
    """A method that trains on a `Run`. ``rejects`` marks those that need two classes.

    `learn` runs under the task's seed, and what it creates lies on the task's device.
    """

    Options = Training
    rejects: ClassVar[bool] = True

    def fit(self, task: Task) -> Result:
        name = type(self).__name__.lower()
        if self.rejects:
            require_two_classes(task, name)
        if len(task.target) < 2:
            raise CrowError(f"{name} needs at least two target images")
        if not self.options.steps and task.settings.finetune.train != "blocks":
            raise CrowError(f"{name}: steps can be 0 only if finetune.train is blocks")
        if self.options.centre and task.settings.finetune.train == "head":
            task = replace(
                task, source=centred(task.source), target=centred(task.target)
            )
        on_cpu = task.device == "cpu"
        with torch.random.fork_rng(devices=[] if on_cpu else None):
            torch.manual_seed(task.seed)
            run = Run(task, self.options)
            # A default device costs time in every operation, so the CPU goes without.
            with nullcontext() if on_cpu else torch.device(task.device):
                result = self.learn(run)
        notes = [PERTURBED] if run.encode.perturbed else []
        return replace(result, notes=[*result.notes, *notes], losses=run.losses)

    @abstractmethod
    def learn(self, run: Run) -> Result:
        """Train, and label the target."""
