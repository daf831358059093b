"""The detector of images that resemble no class."""

import numpy as np
import pytest
from workflow import REPOSITORY

from crowlib.core.arrays import unit_rows
from crowlib.outliers import OutlierDetector, fit_outlier_detector

FEATURES = REPOSITORY.parent / "shared/data/office31-dinov2-small"


def blobs(classes, size, noise, seed):
    labels = np.repeat(classes, size)
    jitter = np.random.default_rng(seed).standard_normal((len(labels), 48))
    return unit_rows(np.eye(48)[labels] + noise * jitter), labels


def flagger(*domains):
    detector = fit_outlier_detector(*domains)
    return lambda rows: detector.resemblance(rows) < 1


def test_resemblance_falls_with_the_square_of_the_distance_past_the_floor():
    detector = OutlierDetector(np.eye(3)[:1], np.array([0.8]))
    rows = np.array([[1, 0, 0], [0.8, 0.6, 0], [0.6, 0.8, 0], [0, 0, 1]])
    np.testing.assert_allclose(detector.resemblance(rows), [1, 1, 0.25, 0.04])


def test_copies_of_an_odd_image_do_not_make_it_ordinary():
    target, predicted = blobs([0, 1], 20, 0.05, 1)
    odd = np.eye(48, dtype=np.float32)[[9] * 10]
    domain = np.vstack([target, odd]), np.append(predicted, [2] * 10)
    assert flagger(*blobs([0, 1], 20, 0.05, 0), *domain)(odd).all()


@pytest.mark.parametrize(("source_noise", "target_noise"), [(0.02, 0.12), (0.12, 0.02)])
def test_the_limit_follows_each_domains_spread(source_noise, target_noise):
    source = blobs([0, 1], 200, source_noise, 0)
    flag = flagger(*source, *blobs([2, 3], 200, target_noise, 1))
    assert flag(blobs([0, 1], 500, source_noise, 2)[0]).mean() < 0.08
    assert flag(blobs([2, 3], 500, target_noise, 3)[0]).mean() < 0.08
    assert flag(blobs([7, 8], 500, 0.02, 4)[0]).all()


@pytest.mark.parametrize("target_size", [1, 20])
def test_one_image_per_class_still_gives_a_limit(target_size):
    source, target = blobs([0, 1], 1, 0.05, 0), blobs([0, 1], target_size, 0.05, 1)
    flag = flagger(*source, *target)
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
    flags = flagger(source[seen], labels[seen], target[fitted], truth[fitted])(target)
    assert flags[(truth < 20) & ~fitted].mean() < 0.1
    assert flags[truth >= 20].mean() > 0.8
