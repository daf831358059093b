"""`Project.background`: decisions are stored at once, and all else follows behind them."""

import os
import threading
import time

import numpy as np
import pytest
from projects import labels, labels_of, open_csv, save_csv, save_features, truth

from crowlib import Project
from crowlib.methods.learning.learner import Learner
from crowlib.methods.learning.pairs import mingled_pairs
from crowlib.project.api import Outdated
from crowlib.project.store import csv_file


@pytest.fixture
def live(project, tmp_path, monkeypatch):
    monkeypatch.setattr("crowlib.project.background.WATCH_SECONDS", 0.01)
    monkeypatch.setattr("crowlib.project.background.PAUSE_SECONDS", 0)
    live = Project(project.folder, cache=tmp_path / "cache")
    with live.background():
        yield live


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def save_earlier(project, rows, seconds):
    save_csv(project, rows)
    os.utime(project.folder / "predictions.csv", (time.time() - seconds,) * 2)


@pytest.fixture
def learning(monkeypatch):
    """An event that the other thread's learner waits for."""

    def slow(*arguments, believe=Learner.believe):
        if threading.current_thread() is not threading.main_thread():
            release.wait(60)
        return believe(*arguments)

    release = threading.Event()
    monkeypatch.setattr(Learner, "believe", slow)
    yield release
    release.set()


def test_decisions_are_stored_while_the_learner_is_still_busy(project, live, learning):
    live.label({"dog-0.png": "dog"})
    live.rename(labels(live)["eel-0.png"], "eel")
    assert live.status.busy and labels(live)["dog-1.png"] != "dog"
    # Another program sees the decisions, and does not take the old file for edits.
    assert labels_of(project, "eel") == {"eel"} and project.table().confirmed.sum() == 1
    learning.set()
    wait_until(lambda: not live.status.busy)
    assert labels_of(project, "dog") == {"dog"}
    assert open_csv(project).label.to_dict() == labels(project)
    assert len(project.history()) == 3


def test_a_step_that_was_not_learned_from_is_after_an_undo(project, live, learning):
    live.label({"dog-0.png": "dog"})
    live.label({"eel-0.png": "eel"})
    live.undo()
    learning.set()
    wait_until(lambda: not live.status.busy)
    assert labels_of(project, "dog") == {"dog"} and "eel" not in labels_of(
        project, "eel"
    )
    project.redo()
    assert (labels_of(project, "dog"), labels_of(project, "eel")) == ({"dog"}, {"eel"})


def test_a_decision_about_an_older_revision_is_refused(project, live):
    seen = live.snapshot().revision
    project.label({"ant-0.png": "wasp"})
    with pytest.raises(Outdated), live.expecting(seen):
        live.undo()
    assert labels(project)["ant-0.png"] == "wasp"
    with live.expecting(live.snapshot().revision):
        assert live.undo() == 'label 1 image as "wasp"'


def test_an_edit_is_taken_in_but_not_while_it_is_being_saved(
    project, live, monkeypatch
):
    wait_until(lambda: not live.status.busy)
    monkeypatch.setattr(csv_file, "SAVING_SECONDS", 600)
    rows = open_csv(project)
    save_earlier(project, rows[:30], 0)
    live.keep_apart("ant", "bee")
    assert not live.table().confirmed.any()
    rows.loc["dog-0.png", "label"] = "dog"
    save_earlier(project, rows, 700)
    wait_until(lambda: labels_of(live, "dog") == {"dog"})
    assert live.table().confirmed.sum() == 1


def test_a_bad_edit_is_reported_and_left_alone_and_decisions_go_on(project, tmp_path):
    save_earlier(project, open_csv(project).rename({"ant-1.png": "typo.png"}), 5)
    live = Project(project.folder, cache=tmp_path / "cache")
    with live.background():
        live.label({"dog-0.png": "dog"})
        wait_until(lambda: labels_of(live, "dog") == {"dog"})
        assert "'typo.png' is not one of" in live.status.problem
        assert "typo.png" in open_csv(project).index
        (project.folder / "predictions.csv").unlink()
        wait_until(lambda: not (live.status.problem or live.status.busy))
        assert open_csv(project).label["dog-1.png"] == "dog"


def test_a_batch_from_another_program_is_added_to_the_listings(project, live, tmp_path):
    before = live.snapshot().listings
    project.add(save_features(tmp_path / "later/more.npz", ["ant"], 4, start=50))
    wait_until(lambda: live.snapshot().listings[:-1] == before)
    now = live.snapshot()
    assert len(now.members(now.number("ant"))[1]) == 16


def test_questions_come_in_pure_groups_and_pass_over_the_skipped(project):
    now, skipped = project.snapshot(), list(range(0, 72, 2))
    asked = [row for question in now.questions(5, skipped) for row in question.images]
    assert len(set(asked)) == len(asked) and not set(asked) & set(skipped)
    questions = now.questions(5)
    assert max(len(question.images) for question in questions) >= 3
    for question in questions:
        paths = now.paths(question.images)
        assert len({truth(path) for path in paths}) == 1
        assert now.name(question.choices[0]) == labels(project)[paths[0]]
        assert len(set(question.choices)) == 4


def test_classes_that_are_far_apart_make_no_pair():
    points = np.eye(3, dtype=np.float32).repeat(40, axis=0)
    assert mingled_pairs(points, np.repeat([1, 5, 7], 40)) == []
    assert mingled_pairs(points, np.zeros(120, int)) == []
