"""Every constant of crow-plus. They are not settings: only the benchmarks vary them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """docs/methods/crow-plus.md has the equations that these appear in."""

    # Budgets. More would cost time, and change little.
    target_rows: int = 4096
    rows_per_class: int = 24  # Raises `target_rows` where there are many classes,
    most_target_rows: int = 24576  # as far as this.
    resample_from: float = 1.5  # Times the sample, if the classes found need that many.
    source_rows: int = 2048
    source_rows_per_class: int = 12
    weighed_rows: int = 1024
    dimensions: int = 256
    trees: int = 7
    rounds: int = 3  # Of EM, of K-means and of self-training.

    # Wrong examples.
    wrong_share: float = 0.1  # The first guess at it.
    vouching_neighbours: int = 3
    vouching_weight: float = 0.25  # Beside 1 for the class means.

    # The centre.
    close_share: float = 0.3  # Of all pairs of rows.
    close_floor: float = 0.05
    diffuse_weight: float = 0.15  # In the variety, of variance in no such direction.
    least_variety: float = 0.13  # Of a target that shows several classes.

    # The projection.
    neighbour_weight: float = 0.4  # In the scatter, beside 1 for the source's classes.
    ridge: float = 0.1
    flattening: float = 0.7
    noise: float = 0.25  # The multiple of the mean variance that is half noise.
    chance_deviations: float = 2.4  # Standard deviations of a cosine at random.
    least_evidence: float = 0.005  # For the alignment.

    # The graph.
    neighbours: int = 9
    neighbour_rate: float = 0.4  # Times the root of the number of rows.
    one_sided: float = 0.25  # The weight of a link that is not mutual.
    smoothing: float = 0.8  # The neighbours' share in a smoothed row.

    # Presence. A match is a cosine over the usual one.
    least_usual: float = 0.35  # Above chance.
    presence: float = 0.4  # The match that a class needs, if no claim is weak.
    weak_claim: float = 0.7
    absence_weight: float = 0.5
    matched_share: float = 0.25  # Of the target; with less, classes are smaller.
    lone_margin: float = 0.5

    # The trees.
    fragment_rows: int = 6
    least_fragments: int = 180
    least_class: int = 10  # Rows that are added to the expected size of a class.
    anchor_size: float = 0.5  # In classes.
    source_weight: float = 0.5  # Of a source mean in its class's mean, in classes.
    link_weight: float = 0.4
    link_scale: float = 0.04
    size_weight: float = 0.65
    crowding_weight: float = 0.35
    crowding_floor: float = 0.05
    least_distance: float = 0.005
    match_weight: float = 1.8
    match_needed: float = 0.84
    prior_weight: float = 4.0

    # The cut.
    margin: float = 0.75
    confusion_weight: float = 14.0
    confusion_width: float = 0.3
    unrest_weight: float = 45.0
    distinct_cosine: float = 0.55  # Of neighbouring classes, where no labels show it.

    # The labels.
    temperature: float = 0.05
    label_smoothing: float = 0.6
    class_mean_rows: float = 6.0  # The weight of its class's mean in a prototype.

    # Confidence. The odds are the weights of a logistic regression.
    logit_scale: float = 30.0
    finer: float = 1.5  # Times the count.
    odds_for_share: float = 2.9
    odds_for_wholeness: float = 0.8
    odds_for_match: float = 1.9
    odds_for_separation: float = 3.1
    odds_against: float = 3.8
    least_separation: float = 0.3  # For a confidence of 0.8.
    least_reliability: float = 0.2

    # Novelty. The median image of a known class scores the first, or 1 less it if hidden.
    usual_novelty: float = 0.05
    least_gap: float = 0.1


RECIPE = Recipe()
