from contextlib import contextmanager

import pytest
from browsing import CHROMIUM, PATIENCE_MS
from playwright.sync_api import sync_playwright
from projects import copy_of
from serving import Served, make_home

FLAGS = (
    "gpu software-rasterizer quic sync background-networking component-update".split()
)


@pytest.fixture(scope="session")
def painted_home(tmp_path_factory):
    """It is moved once made, so that each copy finds the pictures beside itself."""
    folder = tmp_path_factory.mktemp("review")
    return make_home(folder / "first").rename(folder / "moved")


@pytest.fixture
def project(painted_home, tmp_path):
    """A project of 144 pictures in ``tmp_path / "found"``, fresh from discovery."""
    return copy_of(painted_home, tmp_path)


@pytest.fixture
def serve(project):
    """A function that starts ``crow review`` on the project, with any options."""
    started = []

    def start(*options):
        started.append(Served(project.folder, *options))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture(scope="module")
def tab():
    """The tests share a tab, since opening one takes longer than most of them do."""
    with sync_playwright() as playwright:
        flags = [f"--disable-{flag}" for flag in FLAGS]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        context = browser.new_context(
            viewport={"width": 1100, "height": 640}, reduced_motion="reduce"
        )
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()
        browser.close()


@pytest.fixture
def visit(tab, serve):
    """A function that opens the app at a path. Any script error fails the test."""

    def open_app(path="", server=None, page=tab):
        page.goto(f"{(server or serve()).address}#/{path}")
        page.wait_for_selector("main h1, main h2")
        return page

    with recording_errors(tab.context) as errors:
        yield open_app
    assert not errors


@contextmanager
def recording_errors(context):
    errors = []
    context.on("weberror", record := lambda event: errors.append(event.error))
    yield errors
    context.remove_listener("weberror", record)
