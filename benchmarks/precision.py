"""What int8 costs in accuracy: crow-plus, on int8 and on float features.

    python benchmarks/precision.py DATA [--features grocery-dinov2-small ...]

DATA holds the features that accuracy.py reads, and their images in office31/, grocery/
and emoji/. Each problem is run if all its features are among those chosen.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from measurements import Table, recording_parser
from problems import PROBLEMS, Kind, read_domain, rows_of
from trials import Trial, score

from crowlib import embed_folder
from crowlib.core.errors import CrowError
from crowlib.data.files import find_images

BACKBONE_OF = {
    "grocery-dinov2-small": "dinov2-small",
    "emoji-dinov2-small": "dinov2-small",
    "office31-dinov2-small": "dinov2-small",
    "grocery-siglip-base": "siglip-base",
    "office31-clip-b16": "clip-vit-b16",
}
COLUMNS = "float", "float, count given", "int8", "int8, count given"


def encode_again(data: Path, folder: str, out: Path) -> None:
    """Write a folder of features anew in int8, and show how near they are."""
    (out / folder).mkdir()
    cosines = []
    for domain in sorted(file.stem for file in (data / folder).iterdir()):
        images = data / folder.partition("-")[0] / domain
        found = embed_folder(
            images, backbone=BACKBONE_OF[folder], precision="int8", class_level="last"
        )
        exact, labels = read_domain(data / folder, domain)
        rounded = np.zeros_like(exact)
        rounded[rows_of(find_images(images), data / folder, domain)] = found.features
        np.savez(out / folder / f"{domain}.npz", features=rounded, labels=labels)
        cosines += (exact * rounded).sum(axis=1).tolist()
    print(f"{folder}: mean cosine {np.mean(cosines):.4f}, least {min(cosines):.4f}")


def h_scores(kind: Kind, data: Path, seeds: int) -> list[float]:
    """Score the default run, and the one that is given the number of classes."""
    trials = [
        Trial(p, seed) for seed in range(seeds) for p in kind.problems(data, seed)
    ]
    return [
        score(
            trials,
            [t.fit(t.problem.n_classes if given else None).labels for t in trials],
        )
        for given in (False, True)
    ]


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--features", nargs="+", choices=BACKBONE_OF, default=BACKBONE_OF
    )
    parser.add_argument("--seeds", type=int, default=3, help="how many, from 0")
    given = parser.parse_args()
    table = Table("precision", "int8", given.data, record=given.record)
    with tempfile.TemporaryDirectory() as temporary:
        rounded = Path(temporary)
        (rounded / "grocery").mkdir()
        shutil.copy(given.data / "grocery/families.csv", rounded / "grocery")
        for folder in given.features:
            encode_again(given.data, folder, rounded)
        scores = []
        for name, kind in PROBLEMS.items():
            try:
                kind.pairs(rounded)
            except CrowError:  # Its features were not chosen, or have no images.
                continue
            scores.append(
                [h_scores(kind, d, given.seeds) for d in (given.data, rounded)]
            )
            table.add(name, dict(zip(COLUMNS, np.ravel(scores[-1]), strict=True)))
        means = np.mean(scores, axis=0).ravel()
        row = f"mean of {' and '.join(given.features)}"
        table.add(row, dict(zip(COLUMNS, means, strict=True)))


if __name__ == "__main__":
    main()
