"""The real Office-31 images against reference features, where both are at hand."""

from itertools import permutations

import numpy as np
import pytest
from workflow import REPOSITORY

from crowlib import CROW
from crowlib.data.files import stamp_files
from crowlib.evaluation.metrics import discovery_accuracies, h_score
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.extraction import encode_files

DATA = REPOSITORY.parent / "shared/data"
DOMAINS = ["amazon", "dslr", "webcam"]

pytestmark = pytest.mark.skipif(
    not (DATA / "office31-dinov2-small").is_dir(), reason="needs Office-31"
)


def reference(domain):
    return dict(np.load(DATA / f"office31-dinov2-small/{domain}.npz"))


@pytest.mark.parametrize("domain", DOMAINS)
def test_our_features_agree_with_the_reference(domain, tmp_path):
    known = reference(domain)
    rows = np.linspace(0, len(known["paths"]) - 1, 10).astype(int)
    files = stamp_files(
        DATA / f"office31/{domain}/images", known["paths"][rows].tolist()
    )
    ours = encode_files(files, backbone_spec("dinov2-small"), tmp_path, device="cpu")
    assert (ours.features * known["features"][rows]).sum(axis=1).mean() >= 0.99


def test_crow_scores_about_80_on_the_even_split():
    features = {name: reference(name)["features"] for name in DOMAINS}
    codes = {
        name: np.unique(reference(name)["labels"], return_inverse=True)[1]
        for name in DOMAINS
    }
    accuracies = []
    for source, target in permutations(DOMAINS, 2):
        seen = codes[source] < 16
        found = CROW(31).fit_predict(
            features[source][seen], codes[source][seen], features[target]
        )
        accuracies.append(discovery_accuracies(codes[target], found, 16))
    assert h_score(*np.mean(accuracies, axis=0)) >= 79
