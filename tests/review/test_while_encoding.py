"""``crow discover --review``, in the browser."""

import os
import sys

import pytest
from browsing import button, needs_chromium, press, saved, titles, told
from painted import Reader, paint, use_small_samples
from playwright.sync_api import expect
from projects import KINDS
from serving import Served

from crowlib import Project
from crowlib.cli import main

pytestmark = needs_chromium


class Allowance:
    """As many images may be encoded as a file says, which the test writes."""

    def __init__(self, file):
        self.file = file

    def __get__(self, *_):
        return int(self.file.read_text() or 0)


def _discover(arguments, pipe):
    home = arguments[0].parent
    use_small_samples(pytest.MonkeyPatch())
    Reader.allowed = Allowance(home / "allowed")
    sys.stdout = os.fdopen(pipe.fileno(), "w", closefd=False)
    sides = home / "labelled", home / "unsorted", "--backbone=dinov2-small", "--review"
    sys.exit(main(["discover", *map(str, sides), "--out", *map(str, arguments)]))


@pytest.fixture
def start(tmp_path):
    (home := tmp_path / "own").mkdir()
    paint(home / "labelled", dict.fromkeys(KINDS[:3], 2), start=900, by_class=True)
    paint(home / "unsorted", dict.fromkeys(KINDS[:5], 30))
    (home / "allowed").write_text("0")
    started = []

    def serve():
        started.append(Served(home / "found", run=_discover))
        return started[-1]

    yield home, serve
    for server in started:
        server.stop()


def test_images_arrive_without_moving_any_and_a_kill_loses_nothing(start, visit):
    home, serve = start
    page = visit(server=(server := serve()))
    expect(page.locator("h1")).to_contain_text("40 images")
    expect(page.locator(".work")).to_contain_text("0 of 110")
    page.locator("a.card", has_text="ant").click()
    tiles = page.locator(".tile")
    expect(tiles.first).to_be_visible()
    shown, place = titles(tiles), tiles.last.bounding_box()
    tiles.first.click()
    press(page, "c")
    saved(page)
    (home / "allowed").write_text("80")
    expect(page.locator(".floating")).to_contain_text("moved in")
    expect(page.locator(".work")).to_contain_text("minute left")
    assert (titles(tiles), tiles.last.bounding_box()) == (shown, place)
    press(page, "z")
    told(page, "Undone: label 1 image")
    press(page, "Shift+Z")
    told(page, "Redone")
    page.get_by_role("link", name="Export").click()
    expect(page.locator(".after")).to_contain_text("still missing")
    server.process.kill()
    server.process.join()

    (home / "allowed").write_text("1000")
    page = visit(server=serve())
    expect(page.locator("h1")).to_contain_text("150 images in 5 classes")
    button(page, "Add images…").click()
    page.get_by_role("textbox").fill(str(home / "nowhere"))
    button(page, "Add").click()
    expect(page.get_by_role("dialog")).to_contain_text("does not exist")
    page.get_by_role("textbox").fill(str(paint(home / "july", {"ant": 4}, start=500)))
    button(page, "Add").click()
    expect(page.locator("h1")).to_contain_text("154 images")
    assert Project(home / "found").table().query("confirmed").path.tolist() == shown[:1]
