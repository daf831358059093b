"""The layers that baselines put on top of the backbone."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

# Layers that were designed for a ResNet's raw output get unit rows times this.
FEATURE_SCALE = 20.0
RESNET_WIDTH = 2048


def hidden_width(published: int, width: int) -> int:
    """Scale a published layer's size by how much narrower our features are."""
    return max(published * min(width, RESNET_WIDTH) // RESNET_WIDTH, 64)


class CosineHead(nn.Module):
    """Logits for unit rows: cosines over a temperature.

    The training loop returns the weight's rows to length 1 after every step.

    Rows start close together unless ``scattered``. Training never removes a random
    start, which on narrow features would leave noise of about 1 in every logit.
    """

    def __init__(
        self,
        width: int,
        outputs: int,
        temperature: float = 0.05,
        *,
        scattered: bool = False,
    ) -> None:
        super().__init__()
        rows = torch.randn(outputs, width)
        if not scattered:
            rows = torch.randn(width) + 0.1 * rows
        self.weight = nn.Parameter(normalize(rows))
        self.temperature = temperature

    def forward(self, features: Tensor) -> Tensor:
        return features @ self.weight.T / self.temperature


class Adapter(nn.Module):
    """A residual layer on unit rows, which starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = max(width // 4, 16)
        # With this variance the hidden vector has length 1 too, so that a learning
        # rate moves a feature about as far as it moves a head's row.
        self.down = nn.Parameter(torch.randn(width, hidden) * (2 / hidden) ** 0.5)
        self.up = nn.Parameter(torch.zeros(hidden, width))
        self.shift = nn.Parameter(torch.zeros(width))

    def forward(self, features: Tensor) -> Tensor:
        hidden = (features @ self.down).relu()
        return torch.addmm(features + self.shift, hidden, self.up)


class Bottleneck(nn.Sequential):
    """The linear layer and batch normalisation of DCC and GLC, on unit rows."""

    def __init__(self, width: int, outputs: int = 256) -> None:
        super().__init__(nn.Linear(width, outputs), nn.BatchNorm1d(outputs))
        self.outputs = outputs

    def forward(self, features: Any) -> Tensor:
        return super().forward(FEATURE_SCALE * features)
