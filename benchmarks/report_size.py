"""The report's size for a large target: python benchmarks/report_size.py OUT_FOLDER

The features are generated, and the labels are given rather than fitted. Every picture
is noise that fills a thumbnail's byte allowance, which is the worst case.
"""

import time
from pathlib import Path

import numpy as np
from measurements import Table, recording_parser
from PIL import Image

from crowlib.classifier import Classifier
from crowlib.core.arrays import Ints, unit_rows
from crowlib.data.files import stamp_files
from crowlib.features.embedder import Embedded
from crowlib.methods.crow.matching import count_cooccurrence
from crowlib.methods.fitting import Fit
from crowlib.methods.novelty import fit_novelty
from crowlib.project.report import thumbnails
from crowlib.project.report.findings import Findings
from crowlib.project.report.page import write_report

rng = np.random.default_rng(0)


def heaviest_picture() -> Image.Image:
    noise = rng.standard_normal((160, 160, 3))
    levels = ((128 + s * noise).clip(0, 255).astype(np.uint8) for s in range(2, 40))
    pictures = [Image.fromarray(level) for level in levels]
    return max(pictures, key=lambda picture: len(thumbnails.shrink(picture.copy())))


def generate(folder: Path, n_images: int, n_classes: int) -> Findings:
    """Half of the classes are known, with 20 examples each."""
    name = "a_camera_in_the_field/2024-05-17/IMG_20240517_000000.png"
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    heaviest_picture().save(folder / name)
    centres, n_known = unit_rows(rng.standard_normal((n_classes, 384))), n_classes // 2

    def domain(codes: Ints) -> Embedded:
        noise = rng.standard_normal((len(codes), 384), np.float32)
        files = stamp_files(folder, [name]).take([0] * len(codes))
        return Embedded(files, unit_rows(centres[codes] + 0.2 * noise), {})

    labels, codes = np.arange(n_known).repeat(20), np.arange(n_images) % n_classes
    source, target = domain(labels), domain(codes)
    counts = count_cooccurrence(source.features, labels, n_known, centres)
    arrays = {"clusters": codes, "cooccurrence": counts, "matches": counts >= 6}
    classifier = Classifier(centres, np.arange(n_classes), n_known, 20.0)
    scorer = fit_novelty(source.features, labels, target.features, codes, 0)
    confidence = rng.random(n_images)
    fit = Fit(classifier, codes, confidence, arrays, (), n_classes, None, scorer, ())
    names = [f"class_number_{code}" for code in range(n_classes)]
    skipped = {f"{number}/{name}": "empty file" for number in range(5000)}
    return Findings(source, labels, target, fit, names, "none", "none", 0, skipped)


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("out", type=Path)
    given = parser.parse_args()
    out, table = given.out, Table("speed", "report", given.out, record=given.record)
    for n_classes in (30, 345, 2000):
        found, page = generate(out, 100_000, n_classes), out / f"{n_classes}.html"
        start = time.process_time()
        write_report(page, found, out, out / "cache")
        figures = {"MB": page.stat().st_size / 1e6}
        table.add(str(n_classes), {**figures, "seconds": time.process_time() - start})


if __name__ == "__main__":
    main()
