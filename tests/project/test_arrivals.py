"""Reviewing a sample while the rest of the target is encoded."""

import pandas as pd
import pytest
from painted import Reader, paint, use_small_samples, wait_until
from pictures import fail
from projects import KINDS, confirmed, labels, labels_of, open_csv, save_csv, truth

import crowlib
from crowlib.core import devices

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SIZES = dict.fromkeys(KINDS[:5], 36) | {"fox": 12}
TOTAL = sum(SIZES.values())


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    use_small_samples(monkeypatch)
    monkeypatch.chdir(tmp_path)
    paint(tmp_path / "known", dict.fromkeys(KINDS[:3], 6), start=900, by_class=True)
    paint(tmp_path / "new", SIZES)
    return tmp_path


def begin(out="found", **options):
    options = {"backbone": "dinov2-small", "cache": "cache", "review": True} | options
    return crowlib.discover("known", "new", out, **options)


def finish(project):
    Reader.allowed = 10**6
    wait_until(lambda: project.status.work and project.status.work.outcome is not None)
    assert not project.status.work.failed, project.status.work.outcome


def let_some_join(project):
    wait_until(lambda: project.status.work)
    before = project.status.missing
    Reader.allowed = len(Reader.encoded) + 31
    wait_until(lambda: project.status.missing < before or project.status.work.failed)
    wait_until(
        lambda: len(Reader.encoded) >= Reader.allowed or project.status.work.failed
    )
    assert not project.status.work.failed, project.status.work.outcome


def test_left_alone_it_ends_as_an_ordinary_run_does(home):
    (home / "new/broken.png").write_text("no picture")
    project = begin()
    assert (
        len(Reader.encoded) <= 46
        and len(project.table()) + project.status.missing >= TOTAL
    )
    with project.background():
        finish(project)
    table, plain = (
        project.table().set_index("path"),
        begin("plain", review=False).table(),
    )
    pairs = set(zip(table.label[plain.path], plain.label, strict=True))
    assert len(pairs) == plain.label.nunique() == table.label.nunique() == 6
    assert len(Reader.encoded) == TOTAL + 18 and set(table.batch) == {1}
    assert len(project.history()) == 1 and not project.status.missing
    assert pd.read_csv("found/skipped.csv").path.tolist() == ["broken.png"]
    assert f"{TOTAL} images" in (home / "found/report.html").read_text()
    assert labels(crowlib.Project("found")) == open_csv(project).label.to_dict()


def test_arrivals_follow_what_was_taught_and_a_missed_class_is_found(home):
    """The sample has no gnu. The person names the dogs, and calls the cats lynxes."""
    project = begin()
    paint(home / "new", {"gnu": 20})
    project = begin()
    project.rename(*labels_of(project, "dog"), "dog")
    project.label({path: "lynx" for path in labels(project) if truth(path) == "cat"})
    project.merge(["ant", "bee"], into="insect")
    decided = confirmed(project)
    with project.background():
        finish(project)
    found = {kind: labels_of(project, kind) for kind in ("ant", "bee", "cat", "dog")}
    assert found == {
        "ant": {"insect"},
        "bee": {"insect"},
        "cat": {"lynx"},
        "dog": {"dog"},
    }
    (gnus,) = labels_of(project, "gnu")
    assert list(labels(project).values()).count(gnus) == 20
    assert confirmed(project) == decided
    project.undo()
    assert (labels_of(project, "ant"), labels_of(project, "bee")) == ({"ant"}, {"bee"})


def test_a_stray_in_a_named_class_does_not_hide_a_class_that_the_sample_missed(home):
    for file in sorted(home.glob("new/fox-*")):
        file.unlink()
    sampled = next(path for path in labels(begin("trial")) if truth(path) == "dog")
    paint(home / "gnus", {"gnu": 1})
    (home / "gnus/gnu-0.png").replace(home / "new" / sampled)
    project = begin(classes=5)
    project.merge([labels(project)[sampled]], into="mine")
    assert list(labels(project).values()).count("mine") > 3
    paint(home / "new", {"gnu": 20}, start=1)
    with (project := begin()).background():
        finish(project)
    (gnus,) = labels_of(project, "gnu")
    assert gnus.startswith("novel_")


def test_undo_and_redo_pass_over_arrivals():
    project = begin()
    project.label({path: "lynx" for path in labels(project) if truth(path) == "cat"})
    with project.background():
        first = project.snapshot()
        let_some_join(project)
        now, n_images = project.snapshot(), len(project.table())
        assert (now.revision, now.listings) == (first.revision, first.listings)
        assert n_images > 40 and labels_of(project, "cat") == {"lynx"}
        assert "lynx" in project.undo()
        assert len(project.table()) == n_images and labels_of(project, "cat") == {"cat"}
        project.redo()
        assert labels_of(project, "cat") == {"lynx"}
        project.undo()
        finish(project)
        project.redo()
    assert len(project.table()) == TOTAL and set(confirmed(project).values()) == {
        "lynx"
    }
    assert labels(crowlib.Project("found")) == labels(project)


def test_undo_and_redo_reach_the_arrivals_that_followed_a_step():
    project = begin()
    (dogs,), (eels,) = labels_of(project, "dog"), labels_of(project, "eel")
    project.label({path: "bee" for path in labels(project) if truth(path) == "ant"})
    project.merge([eels], into=dogs)
    project.swap(dogs, project.split(dogs))
    with project.background():
        finish(project)
    states = []
    for _ in range(5):
        states.append([labels_of(project, kind) for kind in ("ant", "dog", "eel")])
        if len(project.history()) > 1:
            project.undo()
    swapped, split, merged, answered, first = states
    assert all(len(found) == 1 for state in states for found in state)
    assert (
        swapped[1:] == split[:0:-1] and split[1] != split[2] and merged[1] == merged[2]
    )
    assert (answered[0], first) == ({"bee"}, [{"ant"}, {dogs}, {eels}])
    for state in states[-2::-1]:
        project.redo()
        assert [labels_of(project, kind) for kind in ("ant", "dog", "eel")] == state


def test_a_stopped_run_says_what_is_missing_and_the_same_call_goes_on(caplog):
    project = begin()
    with project.background():
        let_some_join(project)
        project.label({project.ask(1)[0]: "mine"})
        assert project.status.work.seconds_left > 0
    missing = TOTAL - len(project.table())
    assert project.status.missing == missing > 0
    assert (
        project.counts().attrs["missing"]
        == project.export("sorted").n_pending
        == missing
    )
    assert caplog.text.count(f"{missing} images still missing") == 2
    assert "finish that first" in fail("add", "found", "known", "--cache", "cache")
    project.files()[project.ask(1)[0]].unlink()
    again = begin()
    assert again.status.missing == missing
    with again.background():
        finish(again)
    assert len(again.table()) == TOTAL and len(confirmed(again)) == 1
    assert len(Reader.encoded) == TOTAL + 18 and len(again.history()) == 2


def test_an_ordinary_run_finishes_it_too():
    answers = {next(iter(labels(first := begin()))): "mine"}
    first.label(answers)
    project = begin(review=False)
    assert len(project.table()) == TOTAL and not project.status.missing
    assert confirmed(project) == answers


def test_a_sheet_that_was_open_meanwhile_sets_nothing_aside():
    project = begin()
    rows = open_csv(project).sort_values("label")
    with project.background():
        let_some_join(project)
    rows.loc[rows.index[0], "label"] = "mine"
    save_csv(project, rows)
    assert confirmed(project) == {rows.index[0]: "mine"}


def test_a_further_folder_is_added_after_the_first(home):
    project = begin()
    with project.background():
        project.start_adding(paint(home / "july", {"ant": 5}, start=500))
        Reader.allowed = 10**6
        wait_until(
            lambda: (work := project.status.work) and work.number == 2 and work.outcome
        )
        assert project.status.work.outcome.startswith("Added 5 images")
    assert project.table().batch.value_counts().to_dict() == {1: TOTAL, 2: 5}


def test_int8_is_chosen_only_where_no_float_would_be_as_quick(monkeypatch):
    def stored(out, **options):
        options = {"backbone": None, "review": False, "no_suggestions": True} | options
        return begin(out, **options).snapshot()._state.backbone.precision

    monkeypatch.setattr(devices, "visible_gpus", list)
    monkeypatch.setattr(devices, "has_bfloat16", lambda _: True)
    assert (stored("a"), Reader.precision) == ("auto", "bfloat16")
    monkeypatch.setattr(devices, "has_bfloat16", lambda _: False)
    assert stored("b") == "auto" and len(Reader.encoded) == TOTAL + 18
    assert stored("c", cache="fresh") == stored("c") == "int8"
    assert stored("a", cache="fresh") == "auto"
    assert stored("d", cache="empty", precision="auto") == "auto"
    assert stored("e", cache="other", backbone="dinov2-small") == "auto"
