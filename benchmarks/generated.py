"""Generated features for the benchmarks that need more rows than any data set here."""

import numpy as np

from crowlib.core.arrays import Floats, Ints, row_blocks, unit_rows


def generate_domain(
    n_rows: int, width: int, n_classes: int, *, domain: int
) -> tuple[Floats, Ints]:
    """Unit rows around shared class centres, moved by the domain's own shift.

    Classes come in related families, differ in size by about four to one and vary most
    along a few directions, so that clustering them is not trivial.
    """
    shared, own = np.random.default_rng(0), np.random.default_rng(1 + domain)

    def directions(rng: np.random.Generator, n: int) -> Floats:
        return unit_rows(rng.standard_normal((n, width), np.float32))

    families = directions(shared, max(n_classes // 5, 1))
    centres = families[shared.integers(len(families), size=n_classes)]
    centres = unit_rows(centres + directions(shared, n_classes))
    centres += 0.3 * directions(own, n_classes) + 0.5 * directions(own, 1)
    styles = directions(shared, 16)
    shares = own.uniform(1, 4, n_classes)
    labels = own.choice(n_classes, n_rows, p=shares / shares.sum())
    features = np.empty((n_rows, width), np.float32)
    for block in row_blocks(n_rows):
        n = len(labels[block])
        style = own.standard_normal((n, len(styles)), np.float32) @ styles
        noise = 0.2 * style + directions(own, n)
        features[block] = unit_rows(centres[labels[block]] + noise)
    return features, labels
