"""Count the classes that questions bring to light, without and with ``--vocabulary``.

    python benchmarks/review_vocabulary.py DATA [--record]

The target is SigLIP's shops, in which every second new class keeps only three images. The
vocabulary lists all 81 products, and needs SigLIP's weights.
"""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from measurements import Table
from problems import SIGLIP_SHOPS
from review import ROUND, arguments

from crowlib.project.start import discover

ANSWERS, RARE_IMAGES = 100, 3


def main() -> None:
    options = arguments(__doc__, []).parse_args()
    table = Table("review", "vocabulary", options.data, record=options.record)
    (((source, labels), (target, truth)),) = SIGLIP_SHOPS(options.data)
    rng = np.random.default_rng(0)
    names, rows = rng.permutation(np.unique(truth)), rng.permutation(len(truth))
    known, rare = np.isin(labels, names[:41]), names[41::2]
    lost = np.concatenate([rows[truth[rows] == name][RARE_IMAGES:] for name in rare])
    rows = rows[~np.isin(rows, lost)]
    with tempfile.TemporaryDirectory() as temporary:
        folder, truth = Path(temporary), truth[rows]
        np.savez(folder / "s.npz", features=source[known], labels=labels[known])
        np.savez(folder / "t.npz", features=target[rows])
        (words := folder / "names.txt").write_text("\n".join(sorted(names)))
        listed: dict[str, Any] = {"vocabulary": words, "backbone": "siglip-base"}
        for row, chosen in {"without": {}, "with": listed}.items():
            files = folder / "s.npz", folder / "t.npz", folder / row
            project = discover(*files, cache=folder, **chosen)
            for _ in range(ANSWERS // ROUND):
                project.label({p: str(truth[int(p)]) for p in project.ask(ROUND)})
            found = project.table().label
            met = f"{np.isin(rare, found).sum()} of {len(rare)}"
            table.add(
                row, {"rare classes met": met, "right": 100 * np.mean(found == truth)}
            )


if __name__ == "__main__":
    main()
