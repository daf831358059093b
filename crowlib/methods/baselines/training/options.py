"""The options that several baselines share. Nothing here imports torch."""

from pydantic import Field

from crowlib.core.validation import StrictModel

# The default run lengths are enough for this many seen classes.
DEFAULT_CLASSES = 25


class Training(StrictModel):
    """The recipe on cached features. Blocks are trained by ``finetune``'s recipe.

    With ``centre``, the adapter is given each domain without its mean. Each method's two
    rates are those that ``benchmarks/recipes.py`` chooses.
    """

    steps: int = Field(default=500, ge=0)
    batch_size: int = Field(default=32, ge=2)
    head_lr: float = Field(default=0.03, gt=0)
    adapter_lr: float = Field(default=0.001, gt=0)
    weight_decay: float = Field(default=5e-4, ge=0)
    centre: bool = True

    def count_steps(self, n_seen: int) -> int:
        """``steps`` as given; the default grows so that each class gets its share."""
        if "steps" in self.model_fields_set:
            return self.steps
        return self.steps * max(n_seen, DEFAULT_CLASSES) // DEFAULT_CLASSES


class Threshold(StrictModel):
    """A factor on the method's own rejection threshold, applied after training."""

    threshold_scale: float = Field(default=1.0, gt=0)
