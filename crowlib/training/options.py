"""The options that several baselines share. Nothing here imports torch."""

from pydantic import Field

from crowlib.settings import Section


class Training(Section):
    """The recipe on cached features. Blocks are trained by ``finetune``'s recipe."""

    steps: int = Field(default=1000, ge=0)
    batch_size: int = Field(default=32, ge=2)
    head_lr: float = Field(default=0.02, gt=0)
    adapter_lr: float = Field(default=0.002, gt=0)
    weight_decay: float = Field(default=5e-4, ge=0)


class Threshold(Section):
    """A factor on the method's own rejection threshold, applied after training."""

    threshold_scale: float = Field(default=1.0, gt=0)
