"""Which images the galleries show, and that odd names can be drawn."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from crowlib.evaluation import galleries
from crowlib.evaluation.plots import plot_matching
from crowlib.methods.crow.matching import match_prototypes

# Novel cluster 2 is the moths' and 3 the wasps'; images 2, 5 and 7 are wrong.
OUTCOME = galleries.Outcome(
    files=[Path(str(i)) for i in range(8)],
    truth=np.array(["ant", "ant", "bee", "moth", "moth", "wasp", "wasp", "wasp"]),
    predicted=np.array([0, 0, 0, 2, 2, 2, 3, 1]),
    confidence=np.array([0.5, 0.7, 0.9, 0.4, 0.8, 0.6, 0.3, 0.7]),
    seen=["ant", "bee"],
    protocol="discovery",
)


def shown(strips):
    return {
        title: [t.file.name + "!" * t.marked for t in tiles] for title, tiles in strips
    }


def test_the_gallery_ranks_by_confidence_and_marks_mistakes():
    strips = galleries.gallery_strips(OUTCOME, {"ant": Path("a"), "bee": Path("b")})
    assert shown(strips) == {
        "ant (3)": ["a", "2!", "1", "0"],
        "bee (1)": ["b", "7!"],
        "novel_1 (3)": ["4", "5!", "3"],
        "novel_2 (1)": ["6"],
    }


def test_failures_start_with_the_worst_class():
    assert list(shown(galleries.failure_strips(OUTCOME)).items()) == [
        ("bee (seen): 1 of 1 wrong", ["2"]),
        ("wasp (unseen): 2 of 3 wrong", ["7", "5"]),
    ]


def test_unida_accepts_any_novel_label():
    wrong = ~replace(OUTCOME, protocol="unida").right()
    assert np.flatnonzero(wrong).tolist() == [2, 7]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_odd_names_and_a_perfect_result_are_drawn(tmp_path):
    names = [r"$\oops{$", "_猫\udcff"]
    Image.new("RGB", (30, 10), "red").save(red := tmp_path / "red.png")
    outcome = galleries.Outcome(
        [red] * 2, np.array(names), np.arange(2), np.ones(2), names, "discovery"
    )
    assert galleries.failure_strips(outcome) == []
    galleries.plot_strips(tmp_path / "none.jpg", [], names[0], "")
    strips = galleries.gallery_strips(outcome, dict.fromkeys(names, red))
    galleries.plot_strips(tmp_path / "gallery.png", strips, names[0], "")
    pixels = np.asarray(Image.open(tmp_path / "gallery.png").convert("RGB"))
    assert (pixels == (255, 0, 0)).all(axis=2).sum() > 4 * 90 * 30
    found = match_prototypes(np.array([[5, 0], [0, 4]]), threshold=0.3)
    plot_matching(tmp_path / "matching.png", found, names, names[0])
    assert Image.open(tmp_path / "matching.png").width > 1000
