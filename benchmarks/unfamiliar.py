"""How often `crow predict` marks an image as unfamiliar, when it should and when not.

    python benchmarks/unfamiliar.py DATA

A model learns from 16 of Office-31's Amazon classes, and from 70% of the webcam images of
24 classes. DATA is the folder of features that `problems.py` reads.
"""

from pathlib import Path

import numpy as np
from measurements import Table, recording_parser
from problems import read_domain

from crowlib.methods.fitting import fit_method
from crowlib.methods.model import build_model, label_images
from crowlib.methods.settings import Settings

N_KNOWN, N_FITTED = 16, 24


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("data", type=Path)
    given = parser.parse_args()
    table = Table("accuracy", "unfamiliar", given.data, record=given.record)
    (amazon, labels), (webcam, truth) = (
        (features, np.unique(names, return_inverse=True)[1])
        for domain in ("amazon", "webcam")
        for features, names in [
            read_domain(given.data / "office31-dinov2-small", domain)
        ]
    )
    source, labels = amazon[labels < N_KNOWN], labels[labels < N_KNOWN]
    rng = np.random.default_rng(0)
    fitted = (truth < N_FITTED) & (rng.random(len(truth)) < 0.7)
    target = rng.permutation(webcam[fitted])
    fit = fit_method(
        "crow-plus", source, labels, target, n_classes=None, seed=0, settings=Settings()
    )
    model = build_model(
        fit.classifier,
        fit.scorer,
        [],
        source=source,
        labels=labels,
        target=target,
        predicted=fit.labels,
        backbone=None,
    )
    groups = {
        "its own classes": webcam[(truth < N_FITTED) & ~fitted],
        "other classes": webcam[truth >= N_FITTED],
        "groceries": read_domain(given.data / "grocery-dinov2-small", "shops-a")[0],
    }
    for name, rows in groups.items():
        share = label_images(model, rows).unfamiliar.mean()
        table.add(name, {"images": str(len(rows)), "marked": 100 * share})


if __name__ == "__main__":
    main()
