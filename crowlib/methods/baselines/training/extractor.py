"""The trainable part below the heads, at each depth of ``finetune.train``."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from crowlib.core.arrays import Ints, row_blocks
from crowlib.methods.base import Domain, Task
from crowlib.methods.baselines.training.layers import Adapter

# Stand-ins for augmented images: the length of the noise added to a unit row, and the
# share of its coordinates that are dropped.
PERTURBATIONS = {"weak": (0.3, 0.0), "weak2": (0.3, 0.0), "strong": (0.6, 0.2)}
TOKEN_BLOCK = 64


class Extractor:
    """Turn rows of a domain into unit features.

    Attributes
    ----------
    network : nothing (``none``), a residual adapter (``head``) or the tail (``blocks``)
    live : whether the tail is in use; until it is, cached features stand for its output
    perturbed : whether any view had to be imitated on features
    """

    def __init__(self, task: Task) -> None:
        self.device = task.device
        self.live = False
        self.perturbed = False
        self.network: nn.Module = nn.Identity()
        if task.settings.finetune.train == "head":
            self.network = Adapter(task.source.features.shape[1]).to(self.device)
        elif task.settings.finetune.train == "blocks":
            assert task.new_tail is not None
            self.network = task.new_tail().eval()

    def inputs(self, domain: Domain, rows: Ints, view: str | None = None) -> Tensor:
        """Load the network's input for these rows, clean or under the named view."""
        if view and view in domain.views:
            domain, view = domain.views[view], None
        if self.live:
            assert domain.tokens is not None and view is None
            return domain.tokens(rows)
        features = torch.as_tensor(domain.features[rows], device=self.device)
        if view is None:
            return features
        self.perturbed = True
        return perturb(features, *PERTURBATIONS[view])

    def __call__(self, *batches: Tensor) -> tuple[Tensor, ...]:
        """Encode several batches of `inputs` in one pass."""
        features = torch.cat(batches)
        if self.live or isinstance(self.network, Adapter):
            features = normalize(self.network(features))
        return features.split([len(batch) for batch in batches])

    @torch.no_grad()
    def embed(self, domain: Domain) -> Tensor:
        """Return the clean features of a whole domain, of shape (n, d)."""
        rows = np.arange(len(domain))
        blocks = row_blocks(len(rows), TOKEN_BLOCK if self.live else 8192)
        return torch.cat([self(self.inputs(domain, rows[b]))[0] for b in blocks])


def perturb(features: Tensor, noise: float, dropout: float) -> Tensor:
    """Drop coordinates of unit rows, add noise of the given length, and normalise."""
    if dropout:
        features = features * (torch.rand_like(features) >= dropout)
    spread = noise / features.shape[1] ** 0.5
    return normalize(features + spread * torch.randn_like(features))
