"""The settings that decide a method's result. ``config.yaml`` explains each."""

from typing import Literal

from pydantic import Field

from crowlib.core.validation import StrictModel


class Clustering(StrictModel):
    algorithm: Literal["kmeans", "leiden", "louvain"] = "kmeans"
    restarts: int = Field(default=10, ge=1)
    backend: Literal["auto", "sklearn", "cuml"] = "auto"
    prototypes: Literal["mini-batch", "full-batch"] = "mini-batch"


class Matching(StrictModel):
    threshold: float = Field(default=0.3, gt=0, le=1)
    temperature: float = Field(default=1.0, ge=1e-6)


class Finetune(StrictModel):
    train: Literal["none", "head", "blocks"] = "head"
    steps: int = Field(default=1000, ge=1)
    batch_size: int = Field(default=32, ge=1)
    head_lr: float = Field(default=1e-3, gt=0)
    backbone_lr: float = Field(default=1e-4, gt=0)
    momentum: float | None = Field(default=None, ge=0, lt=1)
    source_weight: float = Field(default=1.0, ge=0)
    balance_weight: float = Field(default=0.1, ge=0)
    balance: Literal["target", "batch", "logits"] = "target"
    freeze_novel: bool = False

    @property
    def sgd_momentum(self) -> float:
        """``momentum`` if it is set; otherwise only a head that trains alone has any."""
        if self.momentum is not None:
            return self.momentum
        return 0.0 if self.train == "blocks" else 0.9


class Settings(StrictModel):
    logit_scale: float = Field(default=20.0, gt=0)
    clustering: Clustering = Clustering()
    matching: Matching = Matching()
    finetune: Finetune = Finetune()
