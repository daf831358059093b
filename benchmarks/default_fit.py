"""Time and peak memory of ``CROWPlus().fit``, count estimate included, as the rows grow.

    python benchmarks/default_fit.py
    python benchmarks/default_fit.py --sizes 175000x768x345

A size is ROWSxWIDTHxCLASSES. Both domains are generated with that many rows, and the
source keeps half of the classes. Peak memory is the process's so far, with its inputs.
"""

import resource
import time

from generated import generate_domain
from measurements import Table, recording_parser

from crowlib import CROWPlus
from crowlib.evaluation.metrics import discovery_accuracies, h_score


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument(
        "--sizes", nargs="+", default=["20000x384x500", "200000x384x500"]
    )
    given = parser.parse_args()
    table = Table("speed", "default fit", record=given.record)
    for size in given.sizes:
        n_rows, width, n_classes = map(int, size.split("x"))
        source, labels = generate_domain(n_rows, width, n_classes, domain=0)
        target, truth = generate_domain(n_rows, width, n_classes, domain=1)
        source, labels = (
            source[labels < n_classes // 2],
            labels[labels < n_classes // 2],
        )
        start = time.process_time()
        model = CROWPlus().fit(source, labels, target)
        seconds = time.process_time() - start
        score = h_score(*discovery_accuracies(truth, model.labels_, n_classes // 2))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        figures = {"CPU seconds": seconds, "H-score": score}
        table.add(size, {**figures, "peak GiB": f"{peak:.2f}"})


if __name__ == "__main__":
    main()
