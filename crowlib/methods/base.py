"""What every method is given, and what it returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from crowlib.core.arrays import Floats, Ints
from crowlib.core.validation import StrictModel
from crowlib.methods.settings import Settings

if TYPE_CHECKING:
    import torch

    from crowlib.classifier import Classifier


@dataclass(frozen=True)
class Domain:
    """Images by row, without labels or paths.

    Attributes
    ----------
    features : array of shape (n, d), float32 unit rows
    tokens : function from row numbers to a tensor on the task's device
        The frozen prefix's output; present when ``finetune.train`` is ``blocks``.
    views : the same rows, augmented, under each name that the method's traits ask for
        Empty for precomputed features, which have no images to augment.
    """

    features: Floats
    tokens: Callable[[Ints], torch.Tensor] | None = None
    views: Mapping[str, Domain] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.features)


@dataclass(frozen=True)
class Names:
    """Class names, given only to a method whose traits ask for them."""

    seen: Sequence[str]
    unseen: Sequence[str]
    encode: Callable[[Sequence[str]], Floats]  # Texts to unit rows.


@dataclass(frozen=True)
class Task:
    """One problem for one seed.

    Attributes
    ----------
    labels : array of shape (len(source),)
        Source classes, using every code from 0 to ``n_seen - 1``.
    n_classes : int
        How many classes the target holds. It may lack some seen classes.
    n_novel : int, optional
        How many of those are unseen, where the protocol says so.
    device : "cpu" or "cuda"
    new_tail : function, present when ``finetune.train`` is ``blocks``
        Returns a fresh float32 copy of the backbone's trainable tail, on the device.
        The tail maps a domain's tokens to unnormalised features of shape (n, d).
    """

    source: Domain
    labels: Ints
    target: Domain
    n_classes: int
    seed: int = 0
    settings: Settings = field(default_factory=Settings)
    n_novel: int | None = None
    device: Any = "cpu"
    new_tail: Callable[[], torch.nn.Module] | None = None
    names: Names | None = None

    @property
    def n_seen(self) -> int:
        return int(self.labels.max()) + 1


@dataclass(frozen=True)
class Result:
    """A method's answer.

    Attributes
    ----------
    labels : array of shape (len(target),)
        A seen class's code, or any larger number for a novel class.
    confidence : array of shape (len(target),), between 0 and 1
    classifier : optional
        A model that gives ``labels`` for the target's features and can label new rows.
    arrays : whatever else is worth inspecting; saved in the model file
    notes : caveats about this run, for the ``notes`` column of the tables
    tail : the trained weights of the backbone's tail, if ``classifier`` reads its output
    losses : the loss at each step of training, for the report's curves
    novelty : array of shape (len(target),), between 0 and 1, optional
        The method's own score of how novel each row is, for the AUROC.
    """

    labels: Ints
    confidence: Floats
    classifier: Classifier | None = None
    arrays: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    tail: Mapping[str, Floats] = field(default_factory=dict)
    losses: Sequence[float] = ()
    novelty: Floats | None = None


@dataclass(frozen=True)
class CountEstimate:
    """The chosen number of classes, and the score of each count tried; higher is better."""

    n_classes: int
    candidates: Ints
    scores: Floats


@dataclass(frozen=True)
class Traits:
    """What the workflow must know about a method without importing it.

    Attributes
    ----------
    uses : the fields of `Settings` that it reads; only these rerun it when they change
        With ``finetune`` among them it must honour ``finetune.train``.
    source_views, target_views : any of ``weak``, ``weak2`` and ``strong``
    needs_names : whether it is given `Names`, and so needs a text encoder
    names_classes : false if its labels are mere clusters, which evaluation then
        assigns to all classes by the Hungarian method
    tuned : threshold scales, by benchmark, that were tuned on target labels
    note : a caveat for the tables
    revision : raise it when something other than code alters results, to have them rerun
    benchmark_options : by benchmark, the options that its authors use there
    """

    uses: tuple[str, ...] = ()
    source_views: tuple[str, ...] = ()
    target_views: tuple[str, ...] = ()
    needs_names: bool = False
    names_classes: bool = True
    tuned: Mapping[str, float] = field(default_factory=dict)
    note: str = ""
    revision: int = 1
    benchmark_options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


OptionsT = TypeVar("OptionsT", bound=StrictModel)


class Method(ABC, Generic[OptionsT]):
    """A way to label the target. ``Options`` is its section under ``options``."""

    Options: ClassVar[type[StrictModel]] = StrictModel

    def __init__(self, **options: Any) -> None:
        self.options: OptionsT = self.Options(**options)  # type: ignore[assignment]

    @abstractmethod
    def fit(self, task: Task) -> Result:
        """Label the task's target."""
