"""A new user's trial of ``crow discover``, and a check of the ``unfamiliar`` flag.

    python benchmarks/own_folders.py data/office31 WORK_FOLDER [--strangers FOLDER]

SOURCE is the first 16 Amazon classes of Office-31. TARGET is every webcam image,
renamed and shuffled into one flat folder. Only the scoring sees the true classes.
"""

import argparse
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import crowlib
from crowlib.core.arrays import Ints
from crowlib.data.csvfiles import read_own_csv
from crowlib.evaluation.metrics import discovery_accuracies, h_score
from crowlib.methods.fitting import fit_method
from crowlib.methods.model import build_model, label_images
from crowlib.methods.settings import Settings

BACKBONE = "dinov2-small"
N_KNOWN = 16
N_FITTED = 24  # The flag is checked on the classes after these.


def lay_out(office: Path, work: Path) -> tuple[list[str], Ints]:
    """Copy the images; return the classes, and the code of each target image."""
    classes = sorted(folder.name for folder in (office / "amazon/images").iterdir())
    copies = {
        work / "amazon" / name / image.name: image
        for name in classes[:N_KNOWN]
        for image in (office / "amazon/images" / name).glob("*.jpg")
    }
    webcam = sorted(office.glob("webcam/images/*/*.jpg"))
    random.Random(0).shuffle(webcam)
    copies |= {work / f"webcam/IMG_{i:04}.jpg": image for i, image in enumerate(webcam)}
    for copy, image in copies.items():
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(image, copy)
    return classes, np.array([classes.index(image.parent.name) for image in webcam])


def trial(work: Path, classes: list[str], truth: Ints, options: list[str]) -> None:
    command = [sys.executable, "-m", "crowlib", "discover", "amazon", "webcam"]
    command += ["--backbone", "dinov2-small"]
    subprocess.run([*command, "--out", "out", *options], cwd=work, check=True)
    labels = [row["label"] for row in read_own_csv(work / "out/predictions.csv")]
    names = classes[:N_KNOWN] + sorted(set(labels) - set(classes))
    codes = np.array([names.index(label) for label in labels])
    seen, unseen = discovery_accuracies(truth, codes, N_KNOWN)
    print(
        f"RESULT {' '.join(options) or 'defaults'}: {len(names) - N_KNOWN} new classes, "
        f"seen {seen:.1f}, unseen {unseen:.1f}, H-score {h_score(seen, unseen):.1f}",
        flush=True,
    )


def check_flag(work: Path, truth: Ints, strangers: Path | None) -> None:
    """Fit to 70% of the webcam images of some classes, and flag everything else."""
    source = crowlib.embed_folder(work / "amazon", backbone=BACKBONE)
    webcam = crowlib.embed_folder(work / "webcam", backbone=BACKBONE).features
    labels = np.unique(np.array(source.labels), return_inverse=True)[1]
    fitted = (truth < N_FITTED) & (np.random.default_rng(0).random(len(truth)) < 0.7)
    sides = source.features, labels, webcam[fitted]
    fit = fit_method("crow-plus", *sides, n_classes=None, seed=0, settings=Settings())
    model = build_model(
        fit.classifier,
        fit.scorer,
        [],
        source=source.features,
        labels=labels,
        target=webcam[fitted],
        predicted=fit.labels,
        backbone=None,
    )
    groups = {
        "held-out images of its classes": webcam[(truth < N_FITTED) & ~fitted],
        "images of classes it never saw": webcam[truth >= N_FITTED],
    }
    if strangers:
        groups["strangers"] = crowlib.embed_folder(
            strangers, backbone=BACKBONE
        ).features
    for name, rows in groups.items():
        share = label_images(model, rows).unfamiliar.mean()
        print(f"RESULT flagged {share:.1%} of {len(rows)} {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("office", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--strangers", type=Path, help="images unlike Office-31's")
    arguments = parser.parse_args()
    classes, truth = lay_out(arguments.office, arguments.work)
    for method in (["--method", "crow"], []):
        for count in (["--classes", str(len(classes))], []):
            trial(arguments.work, classes, truth, method + count)
    check_flag(arguments.work, truth, arguments.strangers)


if __name__ == "__main__":
    main()
