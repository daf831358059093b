"""The report, made from generated features and read by a real browser."""

import base64
import json
import os
import re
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
from crowlib.core.vocabulary import Vocabulary
from crowlib.data.files import scan, stamp_files
from crowlib.features.embedder import Embedded
from crowlib.methods.base import CountEstimate
from crowlib.methods.doubts import Doubt
from crowlib.methods.fitting import Fit
from crowlib.project.report import gallery, thumbnails
from crowlib.project.report.confusion import confused_pairs
from crowlib.project.report.curve import make_curve
from crowlib.project.report.findings import Findings
from crowlib.project.report.page import write_report
from crowlib.project.report.summary import cautions

SCRIPT = '"><script>document.title="ran"</script>'
NAMES = ["007", "<b>", SCRIPT, "novel_1"]
DOUBT = Doubt("Classes look alike.", "Give {count}.")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# The page allows no script, so a frame around it does the measuring.
PROBE = """<iframe src="report.html" width="1280" height="800"></iframe>
<iframe src="report.html" width="360" height="740"></iframe><script>
const measure = ({ document: page, innerHeight }) => {
  const box = (element) => element.getBoundingClientRect();
  const texts = [...page.querySelectorAll("svg text")].map(box).filter(b => b.height);
  return {
    pictures: [...page.images].filter(image => image.naturalWidth > 0).length,
    markup: page.querySelectorAll("b, script").length,
    sideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    firstScreen: ["#doubts", "#next pre"].every(
      name => box(page.querySelector(name)).bottom < innerHeight),
    legible: Math.min(...texts.map(b => b.height)) >= 11,
    background: getComputedStyle(page.body).backgroundColor,
  };
};
onload = () => {
  document.body.textContent = JSON.stringify([frames[0], frames[1]].map(measure));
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
    confidence[[17, 12, 20]] = 0.4, 0.97, 0.98
    counts = np.array([[0, 1, 0], [0, 3, 0], [4, 0, 4]])
    arrays = {"clusters": np.repeat([2, 1, 0], [5, 5, 14])}
    arrays |= {"cooccurrence": counts, "matches": counts > 1}
    estimate = CountEstimate(3, np.array([2, 3, 5]), np.array([0.2, 0.9, 0.4]))
    classifier = Classifier(np.eye(4, 16), np.arange(4), 3, 20.0)
    fit = Fit(classifier, codes, confidence, arrays, (), 3, estimate, None, [DOUBT])
    source, target = embedded(folder / "s", labels), embedded(folder / "t", codes)
    skipped = {"<b>.jpg": "empty file"}
    found = Findings(source, labels, target, fit, NAMES, "crow", "net", 0, skipped)
    rows = np.eye(16, dtype=np.float32)
    vocabulary = Vocabulary(["<i>lemon", "plum"], rows[[3, 9]], rows[15])
    given = folder / "s/list.csv", folder / "t"
    return replace(found, vocabulary=vocabulary, given=given)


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
    assert {"crow review 'my results'", "<i>lemon"} <= set(page.texts)
    assert "3-17 <b>\\xe9.png " in page.texts  # A caption.
    assert "Source: list.csv, 12 images" in "".join(page.texts)
    assert "Classes look alike. Give --classes." in page.texts
    tags = [tag for tag, _ in page.tags]
    assert tags.count("svg") == 2
    assert not {"b", "script"} & set(tags)
    links = [a[name] for _, a in page.tags for name in ("src", "href") if name in a]
    assert all(link.startswith(("data:image/", "#")) for link in links)
    places = {f"#{a['id']}" for _, a in page.tags if "id" in a}
    assert {f"#class-{code}" for code in range(4)} <= set(links) & places


def test_features_without_images_are_shown_by_name(found, tmp_path):
    def nowhere(domain):
        return replace(domain, files=replace(domain.files, root=tmp_path))

    bare = replace(found, source=nowhere(found.source), target=nowhere(found.target))
    write_report(tmp_path / "report.html", bare, Path("out"), tmp_path / "cache")
    page = Page(tmp_path / "report.html")
    assert "img" not in dict(page.tags)
    assert "crow export out labels.csv --format csv" in page.texts
    text = "".join(page.texts).partition("@media print")[2]
    assert "3-17 <b>" in text
    assert not re.search("picture|hover|your examples stand", text, re.IGNORECASE)


def test_cards(found, tmp_path):
    known, _, absent, novel = gallery.make_cards(found, tmp_path)
    assert {p.path[0] for p in known.examples + known.typical + known.doubtful} == {"0"}
    assert (absent.size, len(absent.examples), absent.typical) == (0, 3, [])
    assert (novel.size, novel.suggested) == (14, ("<i>lemon",))
    assert [p.path[:4] for p in novel.doubtful[:3]] == ["3-17", "3-12", "3-20"]
    assert len({picture.path for picture in novel.typical + novel.doubtful}) == 10


def test_the_most_alike_classes_are_the_first_confused_pair(found, tmp_path):
    first, *_ = confused_pairs(found, gallery.make_cards(found, tmp_path))
    assert [card.name for card in first] == ["<b>", "novel_1"]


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
def test_in_a_browser(report, tmp_path):
    probe = report.with_name("probe.html")
    probe.write_text(PROBE)
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-sync dump-dom".split()
    )
    flags += ["disable-background-networking", "disable-component-update"]
    flags += ["allow-file-access-from-files", f"user-data-dir={tmp_path}"]
    flags.append("force-dark-mode")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    command = [CHROMIUM, *(f"--{flag}" for flag in flags), probe.as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=180)
    measured = re.search(r"\[\{.*\}\]", done.stdout)
    assert measured, done.stdout + done.stderr
    expected = {
        "pictures": report.read_text().count("<img "),
        "markup": 0,
        "sideways": False,
        "firstScreen": True,
        "legible": True,
        "background": "rgb(21, 24, 28)",
    }
    assert json.loads(measured[0]) == [expected] * 2
    assert expected["pictures"] > 29


def test_a_single_candidate_count_is_not_drawn_as_a_curve():
    assert make_curve(CountEstimate(1, np.array([1]), np.array([0.9]))) is None
    two = make_curve(CountEstimate(2, np.array([1, 2]), np.array([0.5, 0.9])))
    assert [point[2] for point in two.points] == [1, 2]


def test_captions_name_the_folder_and_other_files_are_counted(found, tmp_path):
    (tmp_path / "site").mkdir()
    for name in ("a.mp4", "b.MP4", "notes.txt", ".DS_Store"):
        (tmp_path / "site" / name).write_text("no image")
    shutil.copytree(found.target.files.root, tmp_path / "site", dirs_exist_ok=True)
    target = replace(found.target, files=scan(tmp_path)[0])
    page = tmp_path / "report.html"
    write_report(page, replace(found, target=target), tmp_path, tmp_path / "cache")
    texts = Page(page).texts
    assert "Ignored 3 files of other kinds: 2 .mp4, 1 .txt." in texts
    assert any(text.startswith("site/3-17 ") for text in texts)
