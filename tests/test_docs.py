"""The manual's links and paths lead somewhere, and its text is complete."""

import re

import pytest
from workflow import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
FOLDERS = "benchmarks|configs|crowlib|docs|envs|examples|profiles|rules|scripts|tests"


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()
    ):
        linked = page.parent / path if path else page
        assert linked.exists()
        assert not anchor or anchor in anchors(linked)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_paths_in_the_repository(page):
    """A capital marks a placeholder, as in ``configs/NAME.yaml``."""
    paths = re.findall(rf"[` ]((?:{FOLDERS})/[\w./-]*)", page.read_text())
    named = (path.rstrip(".") for path in paths if path.islower())
    assert [path for path in named if not (REPOSITORY / path).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_placeholder_is_left(page):
    """Outside code, a word such as FILL_ME or TODO is text that was never written."""
    prose = re.sub(r"(?s)```.*?```|<!--.*?-->|`.*?`", "", page.read_text())
    assert re.findall(r"\b(?:[A-Z]+(?:_[A-Z]+)+|TODO)\b", prose) == []
