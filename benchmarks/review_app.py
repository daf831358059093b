"""Time ``crow review`` in headless Chromium, on a large generated project.

    python benchmarks/review_app.py FOLDER [IMAGES CLASSES]

The labels are given rather than fitted, and every image is a link to a 1024 by 768 JPEG.
An action lasts from its key until the page says that it is done. The first rounds wait
until crow has learned from the action before, and the others do not. CPU time is that of
every thread of the server and the browser meanwhile.
"""

import io
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from generated import generate_domain
from measurements import Table, recording_parser
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from crowlib.artifacts.model import Model
from crowlib.classifier import Classifier
from crowlib.core.arrays import group_sums, unit_rows
from crowlib.data.files import stamp_of
from crowlib.outliers import OutlierDetector
from crowlib.project.discovery.images import new_images
from crowlib.project.discovery.rerun import continue_classes, restart
from crowlib.project.store.identity import Identity
from crowlib.project.store.locations import describe_folder
from crowlib.project.store.state import EMPTY, Discovery
from crowlib.project.store.store import Store

WIDTH, EXAMPLES, LINKS_PER_FILE = 384, 10, 1000
ROUNDS = 5  # Of each kind.
SAVED = ".save-state[data-state=Saved]"
FLAGS = "gpu quic sync background-networking component-update".split()
# These run in the page, so that the times leave out the driver's own delays.
WATCH = """
addEventListener("keydown", () => { window.pressed = performance.now(); }, true);
let wasSaving = false;
new MutationObserver(() => {
  if (document.querySelector(".card")) window.firstScreen ??= performance.now();
  const isSaving = document.querySelector(".save-state[data-state^=Saving]");
  if (wasSaving && !isSaving) window.answered ??= performance.now();
  wasSaving = isSaving;
}).observe(document, { childList: true, subtree: true, attributes: true });
"""
FIRST_SCREEN = "() => window.firstScreen"
RESET = "window.answered = undefined"
PICTURES_SHOWN = """() => [...document.images].every(
  image => image.complete || image.getBoundingClientRect().top > innerHeight
) && performance.now()"""


def draw_files(folder: Path, n_images: int) -> list[str]:
    paths = [f"{row // LINKS_PER_FILE}/IMG_{row:06}.jpg" for row in range(n_images)]
    noise = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    Image.fromarray(noise).resize((1024, 768)).save(picture := io.BytesIO(), "JPEG")
    for row, path in enumerate(paths):
        if row % LINKS_PER_FILE:
            (folder / path).hardlink_to(folder / paths[row - 1])
        else:
            (folder / path).parent.mkdir(parents=True)
            (folder / path).write_bytes(picture.getvalue())
    return paths


def make_project(home: Path, n_images: int, n_classes: int) -> Path:
    """Half of the classes are known."""
    features, truth = generate_domain(n_images, WIDTH, n_classes, domain=0)
    examples, owners = generate_domain(EXAMPLES * n_classes, WIDTH, n_classes, domain=1)
    n_known, folder = n_classes // 2, home / "found"
    names = [f"known_{n}" if n < n_known else f"novel_{n}" for n in range(n_classes)]
    means = unit_rows(group_sums(features, truth, n_classes))
    classifier = Classifier(means, np.arange(n_classes), n_known, 20.0)
    model = Model(names, classifier, OutlierDetector(means, np.zeros(n_classes)), None)
    codes, confidence = classifier.label(features)
    paths = draw_files(home / "photos", n_images)
    folder.mkdir()
    link = continue_classes(EMPTY, np.full(n_images, -1), codes, names[:n_known], set())
    known = owners < n_known
    found = Discovery(model, link.numbers, examples[known], link.numbers[owners[known]])
    identities = [
        Identity(path, stamp=stamp_of(home / "photos" / path)) for path in paths
    ]
    new = new_images(
        paths,
        identities,
        [""] * n_images,
        features,
        link.numbers[codes],
        confidence,
        1 - confidence,
    )
    photos = describe_folder(home.resolve() / "photos", folder)
    (store := Store(folder / "project.db")).database.create()
    with store.transaction(write=True):
        store.add(restart(None, link, found, new, features, photos))
        store.commit()
    return folder


def cpu() -> float:
    """Add up the CPU seconds of the server and the browser, without Playwright's own."""
    total = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += 0 if "node" in child.name() else sum(child.cpu_times()[:2])
    return total


def time_actions(page: Page, numbers: range, table: Table, *, patient: bool) -> None:
    """Take each kind of action on each of some classes, and record the medians."""
    times = defaultdict(list)

    def go(path: str, selector: str) -> None:
        page.evaluate("path => { location.hash = `#/${path}` }", path)
        page.wait_for_selector(f"main:not([inert]) {selector}")

    def timed(action: str, key: str) -> None:
        if patient:
            page.wait_for_selector(SAVED)
        page.wait_for_function(PICTURES_SHOWN)
        page.evaluate(RESET)
        page.keyboard.press("Shift")  # Or the same key twice would pass for a bounce.
        used = cpu()
        page.keyboard.press(key)
        elapsed = page.wait_for_function("() => window.answered - window.pressed")
        times[action].append((elapsed.json_value() / 1000, cpu() - used))

    for number in numbers:
        go(f"class/{number}", ".naming")
        page.keyboard.press("r")
        page.keyboard.type(f"name {number}")
        timed("name a class", "Enter")
        page.keyboard.press("a")
        timed("confirm a whole class", "c")
        timed("undo", "z")
        go(f"compare/{number}/{number - 1}", ".side")
        timed("merge", "m")
        page.wait_for_selector("main:not([inert]) .tile")
    go("questions", ".question")
    for _ in numbers:
        page.wait_for_selector(".question")
        timed("answer a question", "1")
    for action, pairs in times.items():
        seconds, used = (f"{median:.2f}" for median in np.median(pairs, axis=0))
        idle = {"seconds": seconds, "CPU seconds": used}
        table.add(action, idle if patient else {"while learning": seconds})


def measure(page: Page, server: psutil.Popen, n_classes: int, table: Table) -> None:
    address = server.stdout.readline().strip()
    seconds, used = time.time() - server.create_time(), sum(server.cpu_times()[:2])
    table.add("start", {"seconds": seconds, "CPU seconds": used})
    page.add_init_script(WATCH)
    page.set_default_timeout(120_000)
    used = cpu()
    page.goto(address, wait_until="commit")
    for what, script in (
        ("first screen", FIRST_SCREEN),
        ("its pictures", PICTURES_SHOWN),
    ):
        seconds = page.wait_for_function(script).json_value() / 1000
        table.add(
            what, {"seconds": f"{seconds:.2f}", "CPU seconds": f"{cpu() - used:.2f}"}
        )
    numbers = range(n_classes, 0, -2)
    time_actions(page, numbers[:ROUNDS], table, patient=True)
    time_actions(page, numbers[ROUNDS : 2 * ROUNDS], table, patient=False)
    start = time.perf_counter()
    page.wait_for_selector(SAVED)
    table.add("catching up", {"seconds": time.perf_counter() - start})
    table.add("server", {"GiB": server.memory_info().rss / 2**30})


def main() -> None:
    parser = recording_parser(__doc__)
    parser.add_argument("home", type=Path, help="a new folder to work in")
    parser.add_argument("images", type=int, nargs="?", default=100_000)
    parser.add_argument("classes", type=int, nargs="?", default=1000)
    options = parser.parse_args()
    table = Table("speed", "app", options.home, record=options.record)
    folder = make_project(options.home, options.images, options.classes)
    command = [sys.executable, "-m", "crowlib", "review", folder, "--no-browser"]
    command += ["--cache", options.home / "cache"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=[f"--disable-{flag}" for flag in FLAGS],
        )
        page = browser.new_page(viewport={"width": 1360, "height": 860})
        with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                measure(page, server, options.classes, table)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
