"""Follow the sorting tutorial in Chromium, and save the pictures that the manual shows.

    python scripts/screenshots.py tutorial/found

The project must be fresh from the tutorial's `crow discover`. The script changes it.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

PICTURES = Path(__file__).parents[1] / "docs/img"
LOADED = """() => [...document.images].every(
  image => image.complete || image.getBoundingClientRect().top > innerHeight
)"""
NAMES = {
    "novel_1": "mammal",
    "novel_2": "smiley",
    "novel_3": "vehicle",
    "novel_5": "hand",
    "novel_6": "heart",
    "novel_7": "drink",
}


def save(page: Page, name: str, shown: str) -> None:
    page.wait_for_selector(f"main:not([inert]) {shown}")
    page.wait_for_selector(".toast", state="hidden")
    page.wait_for_function(LOADED)
    page.screenshot(path=PICTURES / f"{name}.png", animations="disabled")


def go(page: Page, path: str) -> None:
    page.evaluate("path => { location.hash = `#/${path}` }", path)


def open_class(page: Page, name: str) -> None:
    go(page, "")
    page.locator(".card", has_text=name).click()
    page.wait_for_selector("main:not([inert]) .naming")


def follow_tutorial(page: Page) -> None:
    save(page, "app", ".card")
    open_class(page, "novel_4")
    save(page, "class", ".tile")
    page.get_by_role("button", name="Split").click()
    save(page, "split", ".side")
    for old, new in NAMES.items():
        open_class(page, old)
        page.keyboard.press("r")
        page.keyboard.type(f"{new}\n")
        expect(page.locator(".toast")).to_contain_text(new)
    go(page, "questions")
    save(page, "question", ".question")
    go(page, "search")
    page.get_by_role("searchbox").fill("a pair of glasses")
    page.keyboard.press("Enter")
    save(page, "search", ".tile")


def main() -> None:
    command = [sys.executable, "-m", "crowlib", "review", sys.argv[1], "--no-browser"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            assert server.stdout
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium")
            )
            page = browser.new_page(viewport={"width": 1100, "height": 640})
            page.set_default_timeout(120_000)
            page.goto(server.stdout.readline().strip())
            follow_tutorial(page)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
