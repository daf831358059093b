"""Filtering by a column, and the counts, in the browser."""

import numpy as np
import pandas as pd
from browsing import button, go, needs_chromium, press, titles, told
from playwright.sync_api import expect
from projects import truth

pytestmark = needs_chromium


def with_sites(project, monkeypatch):
    """Three ants and all the bees are from a site whose name looks like markup."""
    monkeypatch.chdir(project.folder.parent / "photos")
    stored = np.load("target.npz")
    frame = pd.DataFrame({"path": stored["paths"], "features": [*stored["features"]]})
    chosen = frame.path.str.fullmatch(r"ant-[012]\.png|bee.*")
    project.add(frame.assign(site=np.where(chosen, "<i>north", "south")))
    return project


def test_a_filter_narrows_the_classes_and_what_select_all_confirms(
    project, visit, monkeypatch
):
    with_sites(project, monkeypatch)
    page = visit()
    page.get_by_label("Filter the images").select_option("By site")
    expect(page.get_by_label("Value of site")).to_have_value("<i>north")
    expect(page.locator("a.card")).to_have_count(2)
    page.locator("a.card", has_text="3 images").click()
    expect(page.locator(".tile")).to_have_count(3)
    shown = titles(page.locator(".tile"))
    press(page, "a")
    press(page, "c")
    told(page, "3 images")
    assert sorted(project.table().query("confirmed").path) == sorted(shown)
    page.get_by_label("Filter the images").select_option("All images")
    expect(page.locator(".tile")).to_have_count(24)


def test_the_counts_follow_a_spot_check_and_can_be_downloaded(
    project, visit, monkeypatch
):
    with_sites(project, monkeypatch)
    page = visit("counts")
    expect(page.locator(".note")).to_contain_text("no spot check")
    project.label({path: truth(path) for path in project.audit(40, seed=0)})
    expect(page.locator(".interval")).to_have_count(len(project.counts()))
    page.get_by_label("Column 1 to count by").select_option("By site")
    expect(page.locator(".group-title")).to_have_text(["site: <i>north", "site: south"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the table").click()
    saved, table = pd.read_csv(download.value.path()), project.counts("site")
    assert saved.to_numpy().tolist() == table.to_numpy().tolist()
    go(page, "export")
    page.get_by_text("ONNX model").click()
    button(page, "Export").click()
    expect(page.locator(".note.good")).to_contain_text("found-sorted.onnx")
