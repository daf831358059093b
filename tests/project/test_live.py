"""`LiveProject`: decisions that are stored at once, and all that follows behind them."""

import os
import threading
import time

import numpy as np
import pandas as pd
import pytest
from projects import labels, labels_of, save_features, truth

from crowlib import CrowError
from crowlib.methods.learning.learner import Learner
from crowlib.methods.learning.pairs import mingled_pairs
from crowlib.project.live import browsing, proposals, publisher
from crowlib.project.live.project import LiveProject, Outdated


class Screen:
    """Calls a live project by paths and names, and always at its present revision."""

    def __init__(self, live):
        self.live = live

    def __getattr__(self, name):
        return lambda *given: getattr(self.live, name)(self.now.revision, *given)

    @property
    def now(self):
        return self.live.snapshot

    def rows(self, *paths):
        return [self.now.state.rows[path] for path in paths]

    def class_of(self, path):
        return int(self.now.belief.labels[self.now.state.rows[path]])

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            self.live._follower.wake()
            time.sleep(0.01)


@pytest.fixture
def screen(project, tmp_path):
    live = LiveProject(project.folder, cache=tmp_path / "cache")
    with live.running():
        yield Screen(live)


def sheet(project):
    return pd.read_csv(project.folder / "predictions.csv", dtype=str).set_index("path")


def save_sheet(project, rows, seconds_ago):
    rows.to_csv(file := project.folder / "predictions.csv")
    os.utime(file, (time.time() - seconds_ago,) * 2)


def test_decisions_are_stored_while_the_learner_is_still_busy(
    project, screen, monkeypatch
):
    def slow(*arguments, believe=Learner.believe):
        if threading.current_thread() is not threading.main_thread():
            release.wait(60)
        return believe(*arguments)

    release = threading.Event()
    monkeypatch.setattr(Learner, "believe", slow)
    screen.confirm(screen.rows("dog-0.png"), "dog")
    screen.name_class(screen.class_of("eel-0.png"), "eel")
    assert screen.live.busy and not screen.now.settled
    assert screen.class_of("dog-1.png") != screen.class_of("dog-0.png")
    assert sheet(project).label["dog-0.png"] != "dog"
    # Another program reads the same, and does not take the old sheet for edits.
    assert labels_of(project, "dog") == {"dog"}
    assert project.table().confirmed.sum() == 1
    release.set()
    screen.wait_until(lambda: not screen.live.busy)
    assert screen.class_of("dog-1.png") == screen.class_of("dog-0.png")
    assert sheet(project).label.to_dict() == labels(project)


def test_a_decision_about_an_older_revision_is_refused(project, screen):
    seen = screen.now.revision
    project.label({"ant-0.png": "wasp"})
    with pytest.raises(Outdated):
        screen.live.undo_last(seen)
    assert labels(project)["ant-0.png"] == "wasp"
    assert screen.undo_last().summary == "label 1 image"


def test_an_edited_sheet_is_taken_in_but_not_while_it_is_being_saved(
    project, screen, monkeypatch
):
    screen.wait_until(lambda: not screen.live.busy)
    monkeypatch.setattr(publisher, "SAVING_SECONDS", 600)
    rows = sheet(project)
    save_sheet(project, rows[:30], seconds_ago=0)
    screen.live._follow()
    assert not screen.now.state.confirmed.any()
    rows.loc["dog-0.png", "label"] = "dog"
    save_sheet(project, rows, seconds_ago=700)
    screen.wait_until(lambda: "dog" in screen.now.state.numbers)
    assert screen.now.state.confirmed.sum() == 1


def test_a_bad_edit_is_reported_and_left_alone_and_decisions_go_on(project, screen):
    screen.wait_until(lambda: not screen.live.busy)
    save_sheet(project, sheet(project).rename({"ant-1.png": "typo.png"}), 5)
    screen.confirm(screen.rows("dog-0.png"), "dog")
    screen.wait_until(lambda: screen.live.problem)
    assert "'typo.png' is not one of" in screen.live.problem
    assert "typo.png" in sheet(project).index
    (project.folder / "predictions.csv").unlink()
    screen.wait_until(lambda: not (screen.live.problem or screen.live.busy))
    assert sheet(project).label["dog-1.png"] == "dog"


def test_a_batch_from_another_program_starts_a_new_edition(project, screen, tmp_path):
    edition = screen.now.edition
    project.add(save_features(tmp_path / "later/more.npz", ["ant"], 4, start=50))
    screen.wait_until(lambda: screen.now.edition != edition)
    assert len(browsing.members(screen.now, screen.class_of("ant-0.png"))) == 16


def test_each_earlier_step_can_be_reversed_alone(project, screen):
    before = labels(project)
    ant, bee, dog, eel = (
        screen.class_of(f"{k}-0.png") for k in "ant bee dog eel".split()
    )
    screen.merge_classes(ant, dog)
    screen.name_class(eel, "eel")
    screen.split_class(bee)
    screen.confirm(screen.rows("fox-0.png", "fox-1.png"), "fox")
    screen.keep_apart(ant, eel)
    screen.name_class(ant, "emmet")
    screen.confirm(screen.rows("fox-1.png"), "vixen")
    screen.undo_step(1)
    assert labels_of(project, "dog") == {before["dog-0.png"]}
    assert (labels_of(project, "ant"), labels_of(project, "eel")) == (
        {"emmet"},
        {"eel"},
    )
    screen.undo_step(4)
    assert project.table().query("confirmed").label.tolist() == ["vixen"]
    for step in (2, 3, 5, 6, 7):
        screen.undo_step(step)
    assert labels(project) == before and not screen.now.state.apart
    assert not any(step.reversible for step in browsing.steps(screen.now))
    assert project.undo() == 'undo: label 1 image as "vixen"'
    assert labels(project)["fox-1.png"] == "vixen"


def test_a_reversal_that_cannot_be_made_says_why(screen):
    dog, eel = screen.class_of("dog-0.png"), screen.class_of("eel-0.png")
    screen.name_class(dog, "pet")
    screen.name_class(dog, "hound")
    screen.name_class(eel, "pet")
    screen.confirm(screen.rows("ant-0.png"), "bee")
    screen.confirm(screen.rows("ant-0.png"), "cat")
    for step, cause in {0: "by itself", 2: "now called 'pet'", 4: "replaced"}.items():
        with pytest.raises(CrowError, match=cause):
            screen.undo_step(step)


def test_reversing_an_answer_takes_it_out_of_the_spot_check(project, screen):
    screen.draw(5)
    first, second, *_ = browsing.spot_check(screen.now).waiting
    screen.confirm([first], "wasp")
    screen.confirm_each([second], [int(screen.now.belief.labels[second])])
    assert project.accuracy().checked == 2
    screen.undo_step(2)
    assert (project.accuracy().checked, project.accuracy().estimate) == (1, 1)


def test_the_name_of_a_class_that_lost_its_images_is_free(project):
    project.label({"dog-0.png": "pet"})
    project.label({"dog-0.png": "dog"})
    project.rename(labels(project)["eel-0.png"], "pet")
    assert (labels_of(project, "dog"), labels_of(project, "eel")) == ({"dog"}, {"pet"})


def test_questions_come_in_pure_groups_and_pass_over_the_skipped(screen):
    paths, skipped = screen.now.state.images.paths, list(range(0, 72, 2))
    questions = screen.live.questions(5, skipped)
    asked = [row for question in questions for row in question.images]
    assert len(set(asked)) == len(asked) and not set(asked) & set(skipped)
    questions = screen.live.questions(5, [])
    assert max(len(question.images) for question in questions) >= 3
    for question in questions:
        assert len({truth(path) for path in paths[question.images]}) == 1
        assert question.choices[0] == screen.now.belief.labels[question.images[0]]
        assert len(set(question.choices)) == 4


def test_the_halves_of_a_class_are_the_first_pair_until_they_are_kept_apart(screen):
    ant = screen.class_of("ant-0.png")
    pair = ant, screen.split_class(ant).new_class
    assert proposals.pairs(screen.now)[0] == pair
    screen.keep_apart(*pair)
    assert pair not in proposals.pairs(screen.now)


def test_classes_that_are_far_apart_make_no_pair():
    points = np.eye(3, dtype=np.float32).repeat(40, axis=0)
    assert mingled_pairs(points, np.repeat([1, 5, 7], 40)) == []
    assert mingled_pairs(points, np.zeros(120, int)) == []
