"""The two optimal transport problems of UniOT."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

REGULARISATION = 0.01
POWER = 0.5 / (0.5 + REGULARISATION)
MAX_ITER, CHECK_EVERY = 1000, 10


@torch.no_grad()
def balanced_codes(cosines: Tensor) -> Tensor:
    """Soft assignments of rows to columns of near-equal size; each row sums to 1."""
    codes = (cosines / 0.05).exp()
    for _ in range(3):
        codes = normalize(normalize(codes, 1, 0, 1e-30), 1, 1, 1e-30)
    return codes


@torch.no_grad()
def unbalanced_plan(cosines: Tensor, marginal: Tensor, tolerance: float) -> Tensor:
    """Transport equal rows to columns of about the given masses.

    Parameters
    ----------
    cosines : tensor of shape (n, S)
    marginal : float64 tensor of shape (S,)

    Returns
    -------
    float64 tensor of shape (n, S), which sums to 1
    """
    # The plan is divided by its total, so constant factors of the scalings drop out.
    # Their common size is also the slowest thing to settle, and is not waited for.
    kernel = (cosines.double() / REGULARISATION).exp().T.contiguous()
    columns = torch.ones_like(marginal) / len(marginal)
    for _ in range(MAX_ITER // CHECK_EVERY):
        for _ in range(CHECK_EVERY):
            rows = (columns @ kernel).log_().mul_(-POWER).exp_()
            before, columns = columns, (marginal / (kernel @ rows)).pow_(POWER)
        change = (columns / before).log()
        if change.max() - change.min() < tolerance:
            break
    plan = (kernel * rows * columns[:, None]).T
    return plan / plan.sum()
