"""A small picture in a huge file is refused unread, by every command."""

import os

import imagecodecs
import pytest
from image_samples import RGB, drawing
from pictures import draw_source, draw_target, fail, succeed
from tiny_models import write_tiny_dinov2

from crowlib.data.images import UnreadableImage, content_digests, load_image, measure

SUFFIXES = "jpg png tif webp gif bmp heic avif jp2 jxl ppm tga pcx qoi ico".split()
LIMIT = r"has 3.0 GB, more than the limit of 100\.\d MB"


def padded(path, size=3 * 10**9):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".jxl":
        path.write_bytes(imagecodecs.jpegxl_encode(RGB))
    else:
        drawing().save(path)
    os.truncate(path, size)  # A hole, which takes no room.
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_format(tmp_path, suffix):
    path = padded(tmp_path / f"a.{suffix}")
    with pytest.raises(UnreadableImage, match=LIMIT):
        load_image(path)
    with pytest.raises(UnreadableImage, match=LIMIT):
        measure(path)
    assert content_digests(tmp_path, [path.name]) == [""]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_motion_photo_and_a_large_picture_are_read(tmp_path):
    assert load_image(padded(tmp_path / "a.jpg", 20 * 10**6)).size == (96, 64)
    path = tmp_path / "a.pgm"
    path.write_bytes(b"P5 11000 10000 255 ")
    os.truncate(path, 19 + 110 * 10**6)
    assert content_digests(tmp_path, [path.name]) != [""]


def test_every_command_names_the_limit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw_source(tmp_path / "source", {"disc": "red", "square": "green"})
    draw_target(tmp_path / "target", {"red": 3, "green": 3})
    draw_target(tmp_path / "later", {"red": 1}, start=200)
    for folder in "source/disc", "target", "later":
        padded(tmp_path / folder / "big.jpg")
    command = "discover source target --out out --cache cache --backbone dinov2-small"
    succeed(*command.split(), "--weights", write_tiny_dinov2(tmp_path / "w"))
    assert (tmp_path / "out/skipped.csv").read_text().count("limit of 100.0 MB") == 2
    assert "limit of 100.0 MB" in succeed("add", "out", "later", "--cache", "cache")
    succeed("predict", "out", "later", "--out", "new.csv", "--cache", "cache")
    assert "limit of 100.0 MB" in (tmp_path / "new.skipped.csv").read_text()
    os.truncate(tmp_path / "target/red-100.png", 3 * 10**9)
    assert "limit of 100." in fail("export", "out", "sorted")
    assert not [*tmp_path.glob("sorted/**/red-100.png")]
