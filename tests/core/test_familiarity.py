"""The flag for images that resemble no class."""

import numpy as np
import pytest
from workflow import REPOSITORY

from crowlib.core.arrays import unit_rows
from crowlib.core.familiarity import calibrate

FEATURES = REPOSITORY.parent / "shared/data/office31-dinov2-small"


def blobs(classes, size, noise, seed):
    labels = np.repeat(classes, size)
    jitter = np.random.default_rng(seed).standard_normal((len(labels), 48))
    return unit_rows(np.eye(48)[labels] + noise * jitter), labels


@pytest.mark.parametrize(("source_noise", "target_noise"), [(0.02, 0.12), (0.12, 0.02)])
def test_the_limit_follows_each_domains_spread(source_noise, target_noise):
    source = blobs([0, 1], 200, source_noise, 0)
    flag = calibrate(*source, *blobs([2, 3], 200, target_noise, 1)).unfamiliar
    assert flag(blobs([0, 1], 500, source_noise, 2)[0]).mean() < 0.08
    assert flag(blobs([2, 3], 500, target_noise, 3)[0]).mean() < 0.08
    assert flag(blobs([7, 8], 500, 0.02, 4)[0]).all()


@pytest.mark.parametrize("target_size", [1, 20])
def test_one_image_per_class_still_gives_a_limit(target_size):
    source, target = blobs([0, 1], 1, 0.05, 0), blobs([0, 1], target_size, 0.05, 1)
    flag = calibrate(*source, *target).unfamiliar
    assert not flag(source[0]).any()
    assert flag(blobs([7], 20, 0.05, 2)[0]).all()


@pytest.mark.skipif(not FEATURES.is_dir(), reason="the Office-31 features are absent")
def test_on_office31():
    def load(name):
        saved = np.load(FEATURES / f"{name}.npz")
        codes = np.unique(saved["labels"], return_inverse=True)[1]
        return unit_rows(saved["features"]), codes

    (source, labels), (target, truth) = load("amazon"), load("webcam")
    fitted = (truth < 20) & (np.random.default_rng(0).random(len(truth)) < 0.7)
    seen = labels < 10
    model = calibrate(source[seen], labels[seen], target[fitted], truth[fitted])
    flags = model.unfamiliar(target)
    assert flags[(truth < 20) & ~fitted].mean() < 0.1
    assert flags[truth >= 20].mean() > 0.8
