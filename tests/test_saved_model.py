"""A model in the first format, which every later version must open."""

from pathlib import Path

import numpy as np
import pytest

from crowlib.artifacts.model import read_model
from crowlib.errors import CrowError

SAVED = Path(__file__).parent / "fixtures/discovery-v1.h5"


def test_the_first_format_still_labels_and_flags():
    """It was fitted to rows near the first three axes, of which two were known."""
    model, axes = read_model(SAVED), np.eye(8, dtype=np.float32)
    names = [model.classes[code] for code in model.classifier.predict(axes[:3])]
    assert names == ["007", "bee", "novel_1"]
    assert model.familiarity.unfamiliar(axes).tolist() == [False] * 3 + [True] * 5
    assert (model.backbone.name, model.target.paths[0]) == ("dinov2-small", "0.jpg")


def test_a_changed_byte_in_a_name_is_noticed(tmp_path):
    (tmp_path / "a.h5").write_bytes(SAVED.read_bytes().replace(b"bee", b"bed"))
    with pytest.raises(CrowError, match="checksum is wrong"):
        read_model(tmp_path / "a.h5")
