"""The app under a person who double-clicks, goes back, undoes, or has a second tab open."""

from functools import partial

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
from projects import discover, labels, labels_of, mislabel, truth
from serving import PER_CLASS

pytestmark = needs_chromium


def subjects(page):
    images = page.locator(".subject img")
    expect(images.first).to_be_visible()
    return images.evaluate_all("images => images.map(image => image.alt)")


def moves_on(page, paths):
    expect(page.locator(".subject img").first).not_to_have_attribute("alt", paths[0])
    return subjects(page)


def second_click(page):
    """Finish a double click whose first half has already changed the screen."""
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def test_a_double_click_or_a_held_key_acts_once(project, visit):
    page = visit("questions")
    first = subjects(page)
    page.locator(".choice").first.click()
    second = moves_on(page, first)
    second_click(page)
    page.keyboard.down("1")
    third = moves_on(page, second)
    page.keyboard.down("1")
    page.keyboard.up("1")
    saved(page)
    assert set(confirmed(project)) == {*first, *second} and subjects(page) == third
    page.keyboard.down("z")
    told(page, "Undone")
    page.keyboard.down("z")
    page.keyboard.up("z")
    saved(page)
    assert set(confirmed(project)) == set(first)


def test_z_takes_back_the_last_act_whether_or_not_it_was_stored(project, visit):
    page = visit("questions")
    group, boxes = subjects(page), page.get_by_role("checkbox")
    boxes.last.click()
    press(page, "1")
    unsure = moves_on(page, group)
    press(page, "s")
    moves_on(page, unsure)
    press(page, "z")
    told(page, "Undone: not sure")
    assert subjects(page) == unsure and set(confirmed(project)) == set(group[:-1])
    press(page, "z")
    assert moves_on(page, unsure) == group and not confirmed(project)
    expect(boxes.last).not_to_be_checked()
    press(page, "z")
    expect(boxes.last).to_be_checked()


def test_a_spot_check_is_resumed_and_its_start_is_undone_alone(project, visit):
    project.label({"ant-0.png": "ant"})
    page = visit("check")
    button(page, "Check 50 images").click()
    expect(page.locator(".lead-in")).to_contain_text("1 of 50")
    press(page, "z")
    told(page, "Undone: draw 50 images")
    assert confirmed(project) == {"ant-0.png": "ant"}
    press(page, "Shift+Z")
    expect(page.locator(".lead-in")).to_contain_text("1 of 50")
    press(page, "1")
    expect(page.locator(".lead-in")).to_contain_text("2 of 50")
    go(page, "")
    expect(page.locator(".card").first).to_be_visible()
    assert "%" not in page.locator(".steps").inner_text()
    go(page, "questions")
    asked = subjects(page)
    press(page, "1")
    moves_on(page, asked)
    go(page, "check")
    expect(page.locator(".lead-in")).to_contain_text("Labels have changed")
    expect(page.locator(".lead-in")).to_contain_text("2 of 50")
    press(page, "1")
    expect(page.locator(".lead-in")).to_contain_text("3 of 50")
    assert project.accuracy().checked == 2


def test_every_view_follows_a_step_taken_elsewhere(project, visit):
    page = visit("class/1")
    page.locator(".tile").first.click()
    press(page, "m")
    project.rename("bee", "wasp")
    expect(page.get_by_role("option", name="wasp")).to_be_visible()
    expect(page.get_by_role("option", name="bee")).to_have_count(0)
    press(page, "Escape")
    project.merge(["cat"], into="ant")
    expect(page.locator("main")).to_contain_text(
        f"{2 * PER_CLASS} images · 0 confirmed"
    )
    project.undo()
    expect(page.locator("main")).to_contain_text(f"{PER_CLASS} images · 0 confirmed")

    go(page, "compare/1/4")
    expect(page.locator(".side h2")).to_have_text(["ant", "novel_1"])
    project.rename("novel_1", "moth")
    expect(page.locator(".side h2")).to_have_text(["ant", "moth"])

    go(page, "class/4")
    expect(page.locator("h1 .name")).to_have_text("moth")
    press(page, "r")
    project.merge(["moth"], into="cat")
    expect(page.locator("h1")).to_have_text("This class has been merged")
    expect(page.locator("dialog[open]")).to_have_count(0)

    go(page, "questions")
    asked = subjects(page)
    project.label(dict.fromkeys(asked, "ant"))
    assert not set(moves_on(page, asked)) & set(asked)


def test_a_step_says_what_else_it_changed(project, visit):
    page = visit("class/4")
    before, tiles = labels(project), page.locator(".tile")
    chosen = titles(tiles)[:3]
    tiles.nth(0).click()
    tiles.nth(2).click(modifiers=["Shift"])
    pick(page, "n", "moth")
    told(page, "other labels changed")  # It also reads "Saved" before the step is sent.
    saved(page)
    others = {p for p, label in labels(project).items() if label != before[p]}
    others -= set(chosen)
    assert others and set(project.last_step.changed) == others
    told(page, f"{len(others)} other labels changed")
    page.get_by_role("link", name="Show", exact=True).click()
    expect(page.locator("h1")).to_have_text(f"{len(others)} other labels changed")
    assert set(titles(tiles)) == others
    expect(tiles.first).to_contain_text("was novel_1")


def test_a_split_can_be_swapped_and_an_image_put_back(project, visit):
    page = visit("class/1")
    button(page, "Split").click()
    expect(page.locator(".side h2")).to_have_text(["ant", "novel_4"])
    kept = {path for path, label in labels(project).items() if label == "ant"}
    button(page, "Swap").click()
    told(page, "Swapped")
    saved(page)
    assert {labels(project)[path] for path in kept} == {"novel_4"}
    project.label({"bee-0.png": None})
    go(page, "class/0")
    page.get_by_title("bee-0.png").click()
    button(page, "Put back").click()
    told(page, "Put back 1 image")
    saved(page)
    assert labels_of(project, "bee") == {"bee"} and not confirmed(project)


def test_an_export_keeps_its_options_and_asks_before_removing(project, visit, tmp_path):
    project.label({path: "ant" for path in labels(project) if truth(path) == "ant"})
    page, out = visit("export"), tmp_path / "set"
    page.get_by_label("Folder, on the machine").fill(f" {out} ")
    page.get_by_label("Split into").fill("50 / 25 / 25")
    page.get_by_label("that I confirmed").check()
    button(page, "Export").click()
    counts = "12 train (12 confirmed), 6 val (6 confirmed), 6 test (6 confirmed)"
    expect(page.locator("form .note")).to_contain_text(counts)
    first = set(out.rglob("*.png"))
    page.get_by_label("Draw the split anew").check()
    button(page, "Export").click()
    button(page, "Remove them and export").click()
    expect(page.locator("form .note")).to_contain_text(counts)
    expect(page.get_by_label("Draw the split anew")).not_to_be_checked()
    assert (copies := set(out.rglob("*.png"))) != first
    page.reload()
    expect(page.get_by_label("Folder, on the machine")).to_have_value(str(out))
    expect(page.get_by_label("Split into")).not_to_be_empty()
    expect(page.get_by_label("that I confirmed")).to_be_checked()
    page.get_by_text("CSV list").click()
    button(page, "Export").click()
    expect(page.locator("form .note")).to_contain_text("Nothing has been changed yet")
    assert set(out.rglob("*.png")) == copies and len(copies) == PER_CLASS
    button(page, "Remove them and export").click()
    expect(page.locator("form .note")).to_contain_text("Exported 24 images")
    assert not set(out.rglob("*.png"))


def test_back_keeps_the_selection_and_the_place(project, visit):
    project.merge(project.classes().name, into="ant")
    page = visit("class/1")
    tiles = page.locator(".tile")
    tiles.last.scroll_into_view_if_needed()
    expect(tiles).to_have_count(144)
    tiles.nth(130).click()
    place = tiles.nth(130).bounding_box()
    button(page, "Find similar").click()
    expect(page.locator("h1")).to_have_text("Look-alikes")
    page.go_back()
    expect(page.locator(".selection-bar strong")).to_have_text("1 selected")
    assert tiles.nth(130).bounding_box() == place


def test_the_arrows_work_at_once_and_the_picker_has_every_class(project, visit):
    paths = [path for path in labels(project) if truth(path) in ("eel", "fox")]
    project.label({path: f"kind {n}" for n, path in enumerate(paths[:40])})
    page = visit("class/1")
    for key in ("ArrowRight", "ArrowRight", "Space", "m"):
        press(page, key)
    expect(page.get_by_role("option", name="kind")).to_have_count(40)
    press(page, "Escape")
    expect(page.locator(".tile").nth(1)).to_have_attribute("aria-selected", "true")
    go(page, "questions")
    subjects(page)
    for key in ("ArrowRight", "ArrowRight", "Space"):
        press(page, key)
    expect(page.get_by_role("checkbox").nth(1)).not_to_be_checked()


def test_all_of_a_questions_choices_show_on_a_phone(visit, request):
    page = visit("questions")
    request.addfinalizer(partial(page.set_viewport_size, page.viewport_size))
    page.set_viewport_size({"width": 360, "height": 640})
    assert len(subjects(page)) > 4
    choices = page.locator(".choice").all()
    assert len(choices) >= 3
    for choice in choices:
        expect(choice).to_be_in_viewport(ratio=1)


def test_an_example_that_looks_wrong_is_shown_on_the_first_screen(tmp_path, visit):
    mislabel(tmp_path / "known/source.npz", "ant-900.png", "bee")
    discover(tmp_path)
    page = visit()
    page.get_by_text("1 example may have the wrong label.").click()
    entry = page.locator(".suspects li")
    expect(entry).to_contain_text("Labelled bee, but looks like ant")
    expect(entry.get_by_alt_text("ant-900.png")).not_to_have_js_property(
        "naturalWidth", 0
    )
