"""The constants of crow-plus. They are not settings: only the ablation varies them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """No value is a cosine between raw features, whose range depends on the backbone.

    Attributes
    ----------
    centring, whitening, alignment : whether that step of `fit_space` runs
    smoothing : rounds of averaging each target row with its neighbours
    agreement, conflict : what a merge's log cost falls by if both groups resemble one
        known class, and rises by if they resemble different ones
    uneven : the clusters' deviation in size, over their mean, past which they are
        regrouped without regard to size
    presence, adoption : the share of the usual match from which a class claims its
        best cluster, and any further one
    source_weight : of a class's source mean in its prototype, beside 1 for the target's
    """

    centring: bool = True
    whitening: bool = True
    alignment: bool = True
    smoothing: int = 2
    agreement: float = 0.4
    conflict: float = 2.0
    uneven: float = 0.5
    presence: float = 0.48
    adoption: float = 0.75
    source_weight: float = 1.0
