"""What the tests in a browser do to a page, and read from it."""

import shutil

import pytest
from playwright.sync_api import expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE_MS = 60_000  # For a busy machine. No test waits for a fixed time.

needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
expect.set_options(timeout=PATIENCE_MS)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def titles(locator):
    return locator.evaluate_all("elements => elements.map(element => element.title)")


def confirmed(project):
    table = project.table().query("confirmed")
    return dict(zip(table.path, table.label, strict=True))


def told(page, text):
    expect(page.locator(".toast")).to_contain_text(text)


def pick(page, key, text):
    """Open the class picker with a key, type, and accept the first offer."""
    press(page, key)
    page.get_by_role("combobox", name="Class name").fill(text)
    press(page, "Enter")


def press(page, key):
    """Press a key on purpose. Shift comes first, or a quick second press is a bounce."""
    page.keyboard.press("Shift")
    page.keyboard.press(key)


def saved(page):
    expect(page.locator(".save-state")).to_have_text("Saved")


def go(page, path):
    page.evaluate("path => { location.hash = `#/${path}` }", path)
