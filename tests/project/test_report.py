"""The report, made from generated features and read by a real browser."""

import base64
import os
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from pictures import COLOURS, draw
from PIL import Image

from crowlib.classifier import Classifier
from crowlib.core.arrays import unit_rows
from crowlib.data.files import stamp_files
from crowlib.features.embedder import Embedded
from crowlib.methods.class_count import CountEstimate
from crowlib.methods.doubts import Doubt
from crowlib.methods.fitting import Fit
from crowlib.project.findings import Findings
from crowlib.project.report import gallery, thumbnails
from crowlib.project.report.curve import make_curve
from crowlib.project.report.heatmap import make_heatmap
from crowlib.project.report.page import write_report
from crowlib.project.summary import cautions

SCRIPT = '"><script>document.title="ran"</script>'
NAMES = ["007", "<b>", SCRIPT, "novel_1"]
DOUBT = Doubt("Classes look alike.", "Give {count}.")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# The page allows no script, so a frame around it does the measuring.
PROBE = """<iframe src="report.html" width="%d" height="800"></iframe><script>
onload = () => {
  const page = frames[0].document, images = [...page.images];
  document.body.textContent = "seen " + [
    images.length, images.filter(image => image.naturalWidth > 0).length,
    page.querySelectorAll("b, script").length,
    page.documentElement.scrollWidth > page.documentElement.clientWidth,
    getComputedStyle(page.querySelector("nav")).position,
    page.querySelector("#doubts").getBoundingClientRect().bottom < 800,
  ].join(" ");
};</script>"""


def embedded(folder, codes):
    paths = [f"{code}-{row} <b>\udce9.png" for row, code in enumerate(codes)]
    for row, (path, code) in enumerate(zip(paths, codes, strict=True)):
        draw(folder / path, list(COLOURS)[code], row)
    noise = np.random.default_rng(len(codes)).standard_normal((len(codes), 16))
    features = unit_rows(np.eye(16)[codes] + 0.05 * noise)
    features[codes == 3] = unit_rows(features[codes == 3] + 0.5 * np.eye(16)[1])
    return Embedded(stamp_files(folder, paths), features, {})


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """The first and third known class share a cluster, and the third gets no image."""
    folder = tmp_path_factory.mktemp("report")
    labels, codes = np.repeat([0, 1, 2], 4), np.repeat([0, 1, 3], [5, 5, 14])
    confidence = np.ones(len(codes), np.float32)
    confidence[17] = 0.4
    counts = np.array([[0, 1, 0], [0, 3, 0], [4, 0, 4]])
    arrays = {"clusters": np.repeat([2, 1, 0], [5, 5, 14])}
    arrays |= {"cooccurrence": counts, "matches": counts > 1}
    estimate = CountEstimate(3, np.array([2, 3, 5]), np.array([0.2, 0.9, 0.4]))
    classifier = Classifier(np.eye(4, 16), np.arange(4), 3, 20.0)
    fit = Fit(classifier, codes, confidence, arrays, (), 3, estimate, None, [DOUBT])
    source, target = embedded(folder / "s", labels), embedded(folder / "t", codes)
    skipped = {"<b>.jpg": "empty file"}
    return Findings(source, labels, target, fit, NAMES, "crow", "net", 0, skipped)


@pytest.fixture(scope="module")
def report(found, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    write_report(folder / "report.html", found, Path("my results"), folder / "cache")
    return folder / "report.html"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_says_what_was_found_and_keeps_names_as_text(report):
    page = Page(report)
    assert {"1 new class among 24 images", *NAMES, "<b>.jpg"} <= set(page.texts)
    assert "crow export 'my results' sorted --names names.csv" in page.texts
    assert "Classes look alike. Give --classes." in page.texts
    tags = [tag for tag, _ in page.tags]
    assert tags.count("svg") == 3
    assert not {"b", "script"} & set(tags)
    links = [a[name] for _, a in page.tags for name in ("src", "href") if name in a]
    assert all(link.startswith(("data:image/", "#")) for link in links)


def test_cards(found, tmp_path):
    known, _, absent, novel = gallery.make_cards(found, tmp_path)
    assert {p.path[0] for p in known.examples + known.typical + known.doubtful} == {"0"}
    assert (absent.size, len(absent.examples), absent.typical) == (0, 3, [])
    assert (novel.size, novel.nearest) == (14, "<b>")
    assert novel.doubtful[0].path.startswith("3-17 ")
    assert len({picture.path for picture in novel.typical + novel.doubtful}) == 10


def test_the_heat_map_puts_matches_first(found):
    heatmap = make_heatmap(found)
    assert [column.name for column in heatmap.columns] == ["007", "<b>", "novel_1"]
    assert [(c.row, c.column, c.share, c.matched) for c in heatmap.cells] == [
        (0, 0, 1, True),
        (1, 1, 0.75, True),
        (1, 2, 0.25, False),
        (2, 0, 1, True),
    ]


def test_warnings(found):
    text = " ".join(cautions(found))
    assert f'share one cluster of the target: "007" + "{SCRIPT}"' in text
    assert f'No target image went to "{SCRIPT}"' in text
    assert "same picture" not in text
    twice = replace(found.source, features=found.source.features[[*range(11), 0]])
    assert "same picture has two labels" in " ".join(
        cautions(replace(found, source=twice))
    )


def test_pictures_cannot_outgrow_the_page():
    noise = np.random.default_rng(0).integers(0, 2, (160, 160, 3), np.uint8) * 255
    size = len(base64.b64encode(thumbnails.shrink(Image.fromarray(noise))))
    assert size <= thumbnails.MAX_BYTES * 4 / 3 + 4
    assert gallery.MAX_PICTURES * thumbnails.MAX_BYTES * 4 / 3 < 13e6


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
@pytest.mark.parametrize("width", [1280, 400])
def test_in_a_browser(report, tmp_path, width):
    probe = report.with_name("probe.html")
    probe.write_text(PROBE % width)
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-sync dump-dom".split()
    )
    flags += ["disable-background-networking", "disable-component-update"]
    flags += ["allow-file-access-from-files", f"user-data-dir={tmp_path}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    command = [CHROMIUM, *(f"--{flag}" for flag in flags), probe.as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=180)
    assert "seen 29 29 0 false sticky true" in done.stdout, done.stdout + done.stderr


def test_a_single_candidate_count_is_not_drawn_as_a_curve():
    assert make_curve(CountEstimate(1, np.array([1]), np.array([0.9]))) is None
    two = make_curve(CountEstimate(2, np.array([1, 2]), np.array([0.5, 0.9])))
    assert [point[2] for point in two.points] == [1, 2]
