"""Load an export with its tool, and pickle each image's side, label and picture.

    python load.py FORMAT OUT RESULT

This runs in the environment that ``make test-slow`` makes for those tools.
"""

import json
import pickle
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import numpy as np
from PIL import Image

SIDES = ("train", "val", "test")


def huggingface(out):
    from datasets import load_dataset

    for side, rows in load_dataset("imagefolder", data_dir=str(out)).items():
        for row in rows:
            yield (
                side.replace("validation", "val"),
                row["label"],
                row["image"].convert("RGB"),
            )


def ultralytics(out):
    from ultralytics.cfg import get_cfg
    from ultralytics.data import ClassificationDataset
    from ultralytics.data.utils import check_cls_dataset

    found = check_cls_dataset(str(out))
    for side in SIDES:
        rows = ClassificationDataset(found[side], get_cfg())
        rows.torch_transforms = lambda picture: picture
        for row in map(rows.__getitem__, range(len(rows))):
            yield side, found["names"][row["cls"]], row["img"]


def fiftyone(out):
    """`Dataset.from_dir` uses this importer, but also needs a database server."""
    from fiftyone.types import FiftyOneImageClassificationDataset

    importer = FiftyOneImageClassificationDataset().get_dataset_importer_cls()
    for side in SIDES:
        with importer(str(out / side)) as rows:
            for file, _, label in rows:
                yield side, label.label, Image.open(file).convert("RGB")


def label_studio(out):
    from label_studio_sdk.label_interface import LabelInterface

    interface = LabelInterface((out / "label_config.xml").read_text())
    interface.validate()
    for task in json.loads((out / "tasks.json").read_text()):
        (answer,) = task.get("annotations") or task["predictions"]
        assert interface.validate_annotation(answer)
        assert all(map(interface.validate_region, answer["result"]))
        (file,) = parse_qs(urlsplit(task["data"]["image"]).query)["d"]
        (label,) = answer["result"][0]["value"]["choices"]
        yield task["data"]["split"], label, Image.open(out / file).convert("RGB")


if __name__ == "__main__":
    loaders = {
        f.__name__: f for f in (huggingface, ultralytics, fiftyone, label_studio)
    }
    name, out, result = sys.argv[1:]
    rows = loaders[name.replace("-", "_")](Path(out))
    Path(result).write_bytes(pickle.dumps([(s, n, np.asarray(p)) for s, n, p in rows]))
