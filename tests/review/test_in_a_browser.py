"""Each job that a person does in the app, in headless Chromium against the real server."""

import re
import shutil
from functools import partial
from urllib.parse import urlsplit

import pandas as pd
import pytest
from browsing import (
    button,
    confirmed,
    go,
    needs_chromium,
    pick,
    press,
    saved,
    titles,
    told,
)
from playwright.sync_api import expect
from projects import labels, labels_of, truth
from proxying import proxy_to
from serving import PER_CLASS, teach_words

MARKUP = '<img src=x onerror="alert(1)"> & co'

pytestmark = needs_chromium


def test_the_first_screen_and_browsing_the_classes(project, visit):
    project.label({f"dog-{number}.png": "ant" for number in range(PER_CLASS)})
    page = visit()
    expect(page.locator("h1")).to_have_text("144 images in 5 classes")
    expect(page.locator(".found")).to_contain_text("3 of your own, and 2 new")
    expect(page.locator(".legend")).to_contain_text("24 confirmed")
    expect(page.locator(".step.next")).to_contain_text("Name 2 new classes")
    expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 320)
    page.get_by_label("Order of the classes").select_option("Largest first")
    expect(page.locator(".card").first).to_contain_text("ant48 images")
    button(page, "Yours 3").click()
    expect(page.locator(".card h3")).to_have_text(["ant", "bee", "cat"])
    page.get_by_label("Find a class").fill("zebra")
    expect(page.locator(".state")).to_contain_text("No class fits")
    page.get_by_label("Find a class").fill("BE")
    page.locator(".card").click()
    expect(page.locator("h1")).to_have_text("bee")
    page.go_back()
    expect(page.locator(".card")).to_be_focused()


def test_looking_through_a_class_and_at_one_image(project, visit):
    project.merge(project.classes().name, into="ant")
    page, by_doubt = visit("class/1"), project.table().set_index("path").confidence
    tiles = page.locator(".tile")
    expect(page.locator(".examples img").first).to_have_attribute(
        "alt", re.compile("ant-9")
    )
    expect(tiles).to_have_count(120)
    tiles.last.scroll_into_view_if_needed()
    expect(tiles).to_have_count(144)
    shown = titles(tiles)
    assert by_doubt[shown].is_monotonic_increasing and len(set(shown)) == 144
    page.get_by_label("Order of the images").select_option("Least sure last")
    expect(tiles.first).to_have_attribute("title", shown[-1])
    tiles.first.dblclick()
    expect(page.locator(".lightbox h2")).to_have_text(shown[-1])
    expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 400)
    expect(page.locator(".alike .shot")).to_have_count(9)
    assert {*map(truth, titles(page.locator(".alike .shot")))} == {truth(shown[-1])}
    press(page, "ArrowRight")
    expect(page.locator(".lightbox h2")).to_have_text(shown[-2])


def test_selecting_and_deciding_moves_no_picture(project, visit):
    project.label(expected := {f"ant-{number}.png": "ant" for number in range(12)})
    page = visit("class/1")
    tiles, count = page.locator(".tile"), page.locator(".selection-bar strong")
    paths, place = titles(tiles), tiles.last.bounding_box()
    tiles.nth(0).click()
    tiles.nth(2).click(modifiers=["Shift"])
    pick(page, "m", "be")
    told(page, "Labelled 3 images as “bee”")
    tiles.nth(3).click()
    pick(page, "n", MARKUP)
    expect(tiles.nth(3).locator(".caption")).to_have_text(MARKUP)
    tiles.nth(4).drag_to(tiles.nth(8))  # With four in a row, that is one column.
    expect(count).to_have_text("2 selected")
    button(page, "Set aside").click()
    told(page, "Set aside 2 images")
    saved(page)
    page.evaluate("scrollTo(0, 0)")
    assert (titles(tiles), tiles.last.bounding_box()) == (paths, place)
    expected |= dict.fromkeys(paths[:3], "bee") | {paths[3]: MARKUP}
    expected |= {paths[4]: None, paths[8]: None}
    assert confirmed(project) == expected

    staying = [path for path, label in labels(project).items() if label == "ant"]
    refresh = page.locator(".floating button")
    expect(refresh).to_contain_text(f"{PER_CLASS - len(staying)} moved out")
    button(page, "Select all").click()
    button(page, "Confirm").click()
    told(page, "as “ant”")
    assert confirmed(project) == expected | dict.fromkeys(staying, "ant")
    refresh.click()
    expect(tiles).to_have_count(len(staying))


def test_naming_by_suggestion_and_by_keyboard_alone(project, visit):
    teach_words(project.folder)
    page = visit()
    for key in ("Tab", "Enter"):
        press(page, key)
    first = truth(page.locator(".tile").first.get_attribute("title"))
    expect(page.locator(".suggestions button").first).to_contain_text(first)
    press(page, "1")
    told(page, f"Named it “{first}”")
    press(page, "j")
    expect(page.locator("h1")).to_contain_text("Needs a name")
    second = truth(page.locator(".tile").first.get_attribute("title"))
    pick(page, "r", "007")
    expect(page.locator("h1 .name")).to_have_text("007")
    assert (labels_of(project, first), labels_of(project, second)) == ({first}, {"007"})
    while not page.locator(".tile:focus").count():
        press(page, "Tab")
    for key in ("ArrowRight", "Space", "Shift+ArrowRight", "c"):
        press(page, key)
    told(page, "Labelled 2 images")
    assert set(confirmed(project)) == set(titles(page.locator(".tile"))[1:3])
    go(page, "questions")
    (last,) = {"dog", "eel", "fox"} - {first, second}
    expect(page.locator(".choice").first).to_contain_text(f"{last}Suggested name")
    press(page, "1")
    told(page, f"as “{last}”")
    assert labels_of(project, last) == {last}


def test_splitting_merging_and_undoing_any_step(project, visit):
    page = visit("class/1")
    button(page, "Split").click()
    expect(page.locator(".side h2")).to_have_text(["ant", "novel_4"])
    halves = labels(project)
    assert labels_of(project, "ant") == {"ant", "novel_4"}
    page.get_by_role("link", name="Merge").click()
    page.locator(".pair", has_text=re.compile("^ant.*novel_4")).click()
    expect(page.locator(".side img")).to_have_count(PER_CLASS)
    button(page, "Merge").click()
    told(page, "Merged “novel_4” into “ant”")
    assert labels_of(project, "ant") == {"ant"}
    expect(page.locator("main")).to_contain_text("Nothing to compare")
    go(page, "class/1")
    button(page, "Merge…").click()
    page.get_by_role("option", name="novel_2").click()
    button(page, "They differ").click()
    told(page, "Kept them apart")
    page.get_by_role("link", name="History").click()
    page.get_by_role("button", name="Undo: merge").click()
    expect(page.locator(".history .reversed")).to_contain_text("Merge")
    assert labels(project) == halves and "apart" in set(project.history().kind)
    for left in (3, 2, 1, 0):
        press(page, "z")
        expect(page.locator(".history li")).to_have_count(left)
    assert labels_of(project, "ant") == {"ant"}
    press(page, "Shift+Z")
    told(page, "Redone: split")
    assert labels(project) == halves


def test_answering_questions(project, visit):
    page = visit("questions")
    subject = page.locator(".subject img")

    def shown():
        return subject.evaluate_all("images => images.map(image => image.alt)")

    def moves_on(paths):
        expect(subject.first).not_to_have_attribute("alt", paths[0])
        return shown()

    group = shown()
    assert len(group) >= 3
    page.get_by_role("checkbox").last.click()
    pick(page, "n", kind := truth(group[0]))
    unsure = moves_on(group)
    assert confirmed(project) == dict.fromkeys(group[:-1], kind)
    saved(page)
    assert labels_of(project, kind) == {kind}
    press(page, "s")
    third = moves_on(unsure)
    rival = page.locator(".choice .name").nth(1).inner_text()
    press(page, "2")
    moves_on(third)
    answers = confirmed(project)
    assert {answers[path] for path in third} == {rival} and unsure[0] not in answers
    press(page, "z")
    expect(subject.first).to_have_attribute("alt", third[0])
    press(page, "1")
    moves_on(third)
    assert {confirmed(project)[path] for path in third} != {rival}


def test_searching_by_text_and_by_example(project, visit):
    teach_words(project.folder)
    page = visit("search")
    page.get_by_label("Description").fill("eel")
    press(page, "Enter")
    tiles = page.locator(".tile")
    expect(tiles).to_have_count(120)
    assert {*map(truth, titles(tiles)[:PER_CLASS])} == {"eel"}
    example = titles(tiles)[PER_CLASS]
    tiles.nth(PER_CLASS).click()
    button(page, "Find similar").click()
    expect(page.locator("h1")).to_have_text("Look-alikes")
    expect(tiles).to_have_count(120)
    assert titles(tiles)[0] == example
    assert {*map(truth, titles(tiles)[:PER_CLASS])} == {truth(example)}
    tiles.first.click()
    press(page, "c")
    told(page, "Confirmed 1 image")
    assert confirmed(project) == {titles(tiles)[0]: labels(project)[example]}


def test_a_spot_check_and_an_export(project, visit, tmp_path):
    paths = list(labels(project))
    project.label({path: truth(path) for n, path in enumerate(paths) if n % PER_CLASS})
    page = visit("check")
    button(page, "Check 6 images").click()
    for number, key in enumerate("yy2yys", 1):
        expect(page.locator(".lead-in")).to_contain_text(f"{number} of 6")
        press(page, key)
    expect(page.locator(".panel")).to_contain_text("right about 4 of the 5")
    expect(page.locator(".panel")).to_contain_text("1 of the sample went unanswered")
    expect(page.locator(".figure")).to_contain_text("About 99%")
    assert (project.accuracy().checked, project.accuracy().drawn) == (5, 6)
    page.locator("main").get_by_role("link", name="Export").click()
    page.get_by_label("Split into").fill("most")
    button(page, "Export").click()
    expect(page.locator("form .note")).to_contain_text("two or three percentages")
    page.get_by_label("Split into").fill("")
    page.get_by_label("that I confirmed").check()
    button(page, "Export").click()
    expect(page.locator("form .note")).to_contain_text("Exported 143 images")
    copies = (tmp_path / "found-sorted").glob("*/*.png")
    assert {file.name: file.parent.name for file in copies} == confirmed(project)


def test_a_second_tab_and_a_killed_server_lose_nothing(project, serve, visit):
    server = serve()
    first = visit("class/1", server)
    second = visit("class/1", server, first.context.new_page())
    one, two, three = titles(first.locator(".tile"))[:3]
    # A tab that is out of sight does not ask for news.
    second.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
    second.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    second.locator(".tile").nth(1).click()
    first.locator(".tile").nth(0).click()
    press(first, "c")
    told(first, "Labelled 1 image")
    press(second, "x")
    told(second, "Not saved: the project was just changed in another tab")
    expect(second.locator(".caption").first).to_have_text("Confirmed")
    assert confirmed(project) == {one: "ant"}
    press(second, "x")  # The selection is still there.
    told(first, "changed in another tab")

    second.close()
    server.process.kill()
    first.locator(".tile").nth(2).click()
    press(first, "c")
    expect(first.get_by_role("alert")).to_contain_text("crow review has stopped")
    told(first, "may not be saved")
    server.process.join()
    serve("--port", urlsplit(server.address).port)
    table = pd.read_csv(project.folder / "predictions.csv").query("confirmed")
    assert set(table.path) == {one, two} and three not in confirmed(project)


def test_every_screen_fits_a_phone_in_the_dark_without_its_pictures(
    project, visit, tmp_path, request
):
    project.rename("ant", "a" * 120)
    shutil.rmtree(tmp_path / "photos")
    page = visit()
    request.addfinalizer(partial(page.set_viewport_size, page.viewport_size))
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 24, 28)")
    for path, text in {
        "class/1": "ant-0.png",
        "questions": "Not sure",
        "pairs": "Nothing to compare",
        "compare/1/4": "Are these the same?",
        "check": "Check 50 images",
        "search": "needs a backbone that reads text",
        "history": "Rename",
        "export": "Format",
        "class/99": "no longer in the project",
        "nowhere": "There is no such page",
        "": "There are no pictures to show",
    }.items():
        go(page, path)
        expect(page.locator("main")).to_contain_text(text)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    button(page, "Light or dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(247, 246, 243)")


@pytest.mark.parametrize("strips", [True, False])
def test_behind_a_proxy_with_a_prefix(project, serve, visit, strips):
    server = serve("--allow-host", "hub.localhost")  # To Chromium, that is loopback.
    with proxy_to(server, strips) as address:
        address = address.replace("127.0.0.1", "hub.localhost")
        server.address = address.replace("/?", "?")  # As people type it.
        page = visit(server=server)
        assert page.url == f"{address}#/"
        expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 320)
        project.rename("ant", "emmet")
        page.reload()
        expect(page.locator(".card h3").filter(has_text="emmet")).to_be_visible()
        press(page, "Control+z")
        expect(page.locator(".card h3").filter(has_text="emmet")).to_have_count(0)
        saved(page)
    assert labels(project)["ant-0.png"] == "ant"


def test_a_search_that_is_refused_says_why_and_can_be_changed(project, visit):
    teach_words(project.folder)
    page = visit("search?text=猫")
    expect(page.locator(".state")).to_contain_text("It cannot be read")
    page.get_by_label("Description").fill("eel")
    press(page, "Enter")
    expect(page.locator(".toolbar")).to_contain_text("best first")
