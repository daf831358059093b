"""The constants of crow-plus. They are not settings: only the benchmarks vary them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """No value is a cosine between raw features, whose range depends on the backbone.

    Attributes
    ----------
    whitening, alignment, flattening : whether that step of `fit_space` runs
    neighbour_weight : in whitening, the weight of the differences between neighbours in
        the target, beside 1 for the differences within the source's classes
    noise_variance : a direction with this multiple of the mean variance is half noise
    smoothing : rounds of averaging each row with its neighbours
    presence : the share of the usual match from which a known class is present
    anchor_weight : the weight of a known class's anchor, in average classes
    size_power : the power of the groups' size in a merge's cost; Ward's rule has 1
    uneven : the clusters' deviation in size, over their mean, past which they are
        regrouped without regard to size
    refinement : rounds of soft K-means on single rows
    resolution : that of the modularity in a cut's score
    detail : the power of the number of clusters in a cut's score
    merge_ratio : the expected cost of the last right merge, as a share of the cost of
        merging two neighbouring known classes
    label_weight : how much a cut's score falls for straying from that cost
    """

    whitening: bool = True
    alignment: bool = True
    flattening: bool = True
    neighbour_weight: float = 0.3
    noise_variance: float = 0.7
    smoothing: int = 3
    presence: float = 0.58
    anchor_weight: float = 0.7
    size_power: float = 0.8
    uneven: float = 0.55
    refinement: int = 5
    resolution: float = 0.5
    detail: float = 0.08
    merge_ratio: float = 0.22
    label_weight: float = 0.15
