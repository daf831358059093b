"""What a project learns from labels, renamings, merges and splits, and their undoing."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from projects import KINDS, discover, labels, labels_of, truth

from crowlib import CrowError, Project
from crowlib.evaluation import sampling


def name_of(project, kind):
    (name,) = labels_of(project, kind)
    return name


def test_the_tables(project):
    table, classes = project.table(), project.classes()
    assert " ".join(table).startswith(
        "path label novel confidence novelty confirmed batch"
    )
    assert (len(table), table.confirmed.any(), set(table.batch)) == (72, False, {1})
    assert list(classes) == ["name", "novel", "images", "confirmed", "suggested"]
    assert list(classes.name) == [*KINDS[:3], "novel_1", "novel_2", "novel_3"]
    assert list(classes.novel) == [False] * 3 + [True] * 3
    assert list(classes.images) == [12] * 6
    assert project.files()["eel-3.png"].read_text() == "eel-3.png"


def test_a_new_name_draws_in_its_look_alikes_and_nothing_else(project):
    before = labels(project)
    project.label({"dog-0.png": "dog"})
    assert labels(project) == before | {p: "dog" for p in before if truth(p) == "dog"}
    assert project.classes().set_index("name").loc["dog"].tolist() == [True, 12, 1, ()]


def test_a_confirmed_label_stands_against_all_its_neighbours(project):
    project.label({"ant-0.png": "bee"})
    project.label({f"ant-{n}.png": "ant" for n in range(1, 9)})
    found = labels(project)
    assert (found["ant-0.png"], found["ant-11.png"]) == ("bee", "ant")


def test_only_near_copies_follow_an_image_that_is_set_aside(project, tmp_path):
    with np.load(tmp_path / "photos/target.npz") as saved:
        copies = saved["features"][[48, 48]] + [[0.001], [0.002]]
    for n, copy in enumerate(copies):
        np.savez(tmp_path / f"{n}.npz", features=[copy], paths=[f"eel-copy{n}.png"])
    project.add(tmp_path / "0.npz")
    before = labels(project)
    project.label(dict.fromkeys(["eel-0.png", "eel-1.png", "eel-2.png"]))
    assert project.last_step.changed == ["eel-copy0.png"]
    assert "eel-copy0.png" not in project.ask(10)
    project.add(tmp_path / "1.npz")
    assert project.table().label.isna().sum() == 5
    project.put_back(["eel-0.png", "eel-1.png", "eel-2.png"])
    assert labels(project) == before | {"eel-copy1.png": before["eel-0.png"]}
    project.undo()
    project.put_back("eel-copy0.png")
    assert project.table().label.isna().sum() == 2


def test_three_questions_name_the_three_new_classes(project):
    project.label({path: truth(path) for path in project.ask(3)})
    assert all(label == truth(path) for path, label in labels(project).items())
    table = project.table()
    assert sorted(project.ask(500)) == sorted(table.path[~table.confirmed])


def test_renaming_changes_only_the_name(project):
    project.label({"ant-0.png": "ant"})
    before, old = project.table(), name_of(project, "fox")
    project.rename(old, " red  fox ")
    before.loc[before.label == old, "label"] = "red fox"
    assert_frame_equal(project.table(), before)


@pytest.mark.parametrize("answered", [False, True])
def test_a_split_reverses_a_merge(project, answered):
    project.merge([name_of(project, "dog"), name_of(project, "eel")], into="pet")
    assert labels_of(project, "dog") == labels_of(project, "eel") == {"pet"}
    if answered:
        project.label(dict.fromkeys(["dog-0.png", "dog-1.png"], "pet"))
    assert project.split("pet") == "novel_4"
    assert {name_of(project, "dog"), name_of(project, "eel")} == {"pet", "novel_4"}
    assert not answered or name_of(project, "dog") == "pet"


def test_a_merge_keeps_the_users_own_name(project):
    dog, eel, fox = (name_of(project, kind) for kind in ("dog", "eel", "fox"))
    project.merge([dog, eel])
    project.merge([fox, dog])
    assert name_of(project, "fox") == dog  # The larger class.
    project.undo()
    project.rename(fox, "fox")
    project.merge([dog, "fox"])
    assert name_of(project, "eel") == "fox"
    project.merge(["fox", "ant"])
    assert name_of(project, "eel") == "ant"


def test_the_half_like_the_examples_keeps_the_name_until_a_swap(project):
    project.merge(["ant", name_of(project, "dog")])
    half = project.split("ant")
    before = labels(project)
    assert (before["ant-5.png"], before["dog-5.png"]) == ("ant", half)
    project.swap("ant", half)
    assert (labels(project)["ant-5.png"], name_of(project, "dog")) == (half, "ant")
    project.label({"bee-0.png": "bee"})
    assert name_of(project, "dog") == "ant"
    project.undo(project.last_step.number - 1)
    assert labels(project) == before


def test_images_that_were_set_aside_can_be_put_back(project):
    before, paths = labels(project), ["eel-0.png", "eel-1.png", "eel-2.png"]
    project.label(dict.fromkeys(paths))
    project.put_back(paths)
    assert project.last_step.summary == "put back 3 images"
    assert labels(project) == before
    assert not project.table().confirmed.any()
    assert list(project.move_proposals()) == ["path", "label", "proposed"]


def test_a_seed_must_be_a_whole_number(project):
    for seed in (-1, 0.5, "a"):
        with pytest.raises(CrowError, match="the seed must be a whole number"):
            project.audit(seed=seed)


def test_the_last_step_lists_the_other_images_that_it_changed(project):
    project.label({"dog-0.png": "dog"})
    step = project.last_step
    assert (step.summary, step.new_classes) == ('label 1 image as "dog"', ["dog"])
    assert step.changed == [f"dog-{n}.png" for n in range(1, 12)]
    project.rename("dog", "hound")
    assert project.last_step.changed == []


def test_similar_images(project):
    found = project.similar(["eel-0.png", "eel-1.png"], 10)
    assert sorted(found) == sorted(f"eel-{n}.png" for n in range(2, 12))
    assert project.similar("eel-0.png", 3) == project.similar(["eel-0.png"], 500)[:3]


def test_the_halves_of_a_class_are_the_first_pair_until_they_are_kept_apart(project):
    def pairs():
        return [*project.merge_proposals().itertuples(index=False, name=None)]

    pair = "ant", project.split("ant")
    assert pairs()[0] == pair
    project.keep_apart(*pair)
    assert pair not in pairs()
    project.rename("ant", "emmet")
    assert ("emmet", pair[1]) not in pairs()


def test_the_name_of_a_class_that_lost_its_images_is_free(project):
    project.label({"dog-0.png": "pet"})
    project.label({"dog-0.png": "dog"})
    project.rename(labels(project)["eel-0.png"], "pet")
    assert (labels_of(project, "dog"), labels_of(project, "eel")) == ({"dog"}, {"pet"})


@pytest.mark.parametrize(
    ("call", "arguments", "cause"),
    [
        (
            "label",
            [{"ant-0.png": "x", "ant-99.png": "x"}],
            "unknown image 'ant-99.png'",
        ),
        ("label", [{"ant-0.png": " "}], "cannot be empty"),
        ("label", [{"ant-0.png": np.nan}], "must be text"),
        ("label", [{"ant-0.png": "a\0"}], "control character"),
        ("label", [["ant-0.png"]], "takes a dictionary"),
        ("rename", ["aunt", "x"], "did you mean 'ant'"),
        ("rename", ["ant", "bee"], "merge the two"),
        ("merge", [["ant", "wasp"], "bee"], "unknown class 'wasp'"),
        ("merge", [[], "bee"], "at least one"),
        ("merge", [["ant"]], "give two classes"),
        ("swap", ["ant", "ant"], "one class already"),
        ("put_back", [["ant-0.png"]], "none of these images"),
        ("split", ["wasp"], "unknown class"),
        ("undo", [], "nothing to undo"),
        ("undo", [0], "cannot be undone by itself"),
        ("undo", [7], "not in the history"),
        ("undo", ["last"], "whole number"),
        ("redo", [], "nothing to redo"),
        ("merge", [None, "x"], "at least one class"),
        ("merge", [[None], "x"], "unknown class"),
        ("rename", ["ant", "x" * 501], "the limit is 500"),
        ("rename", ["ant", "\u200b\u3164"], "is invisible"),
        ("rename", ["ant", "bee\u200b"], "only by invisible characters"),
        ("keep_apart", ["ant", "ant"], "one class already"),
        ("similar", [[]], "at least one path"),
        ("similar", [["ant-99.png"]], "unknown image"),
        ("export", ["~nosuchuser/x"], "no such user"),
        ("export", [None], "not a path"),
        ("add", ["a\0b"], "not a path"),
        ("ask", [-1], "whole number"),
        ("accuracy", [], "call audit"),
        ("add", ["no-such-folder"], "does not exist"),
    ],
)
def test_bad_input_changes_nothing(project, call, arguments, cause):
    files = [project.folder / name for name in ("project.db", "predictions.csv")]
    before = [file.read_bytes() for file in files]
    with pytest.raises(CrowError, match=cause):
        getattr(project, call)(*arguments)
    assert [file.read_bytes() for file in files] == before


def test_discovering_again_keeps_decisions_and_numbers(project, tmp_path):
    project.rename(name_of(project, "dog"), "dog")
    project.merge(["bee"], into="ant")
    project.label({"cat-0.png": "kitten", "cat-1.png": "cat", "cat-2.png": "cat"})
    before = project.table()
    assert "Kept your 3 confirmed labels" in discover(
        tmp_path, "--classes", 6, "--method", "crow"
    )
    after = project.table()
    assert_frame_equal(after[["path", "confirmed"]], before[["path", "confirmed"]])
    clear = before.confirmed | ~before.path.str.startswith("cat")
    assert list(after.label[clear]) == list(before.label[clear])
    discover(tmp_path, "--classes", 4)
    assert labels_of(project, "dog") == {"dog"}
    assert labels(project)["cat-0.png"] == "kitten"
    project.undo()
    assert_frame_equal(project.table(), after)


def test_an_audit_by_hand(project, monkeypatch):
    """Of 72 images, 2 are confirmed, 10 are checked, and 7 of those were right."""
    monkeypatch.setattr(sampling, "chances", lambda labels, _: np.ones(len(labels)))
    project.label({"ant-0.png": "ant", "bee-0.png": "bee"})
    before = labels(project)
    sample = project.audit(10, seed=0)
    assert len({*sample} - {"ant-0.png", "bee-0.png"}) == 10
    answers = {path: before[path] if n < 7 else "moth" for n, path in enumerate(sample)}
    project.label(answers)
    assert labels(project) == before | answers
    found = Project(project.folder).accuracy()
    # The exact binomial interval for 7 of 10, as statistical tables give it.
    expected = [(12 + 60 * p) / 72 for p in (0.7, 0.3475, 0.9333)]
    assert [found.estimate, found.low, found.high] == pytest.approx(expected, abs=1e-4)
    assert (found.checked, found.drawn, found.current) == (10, 10, True)
    project.label({project.ask(1)[0]: "moth"})
    assert (project.accuracy().estimate, project.accuracy().current) == (
        found.estimate,
        False,
    )


def test_only_an_audits_own_answers_count_and_against_the_labels_it_drew(project):
    before, sample = labels(project), project.audit(10, seed=0)
    project.label({path: before[path] for path in sample[:3]})
    elsewhere = [p for p in before if p not in sample and truth(p) == truth(sample[4])]
    project.label(dict.fromkeys([*elsewhere, sample[3]], "moth"))
    found = project.accuracy()
    assert (found.checked, found.current, found.waiting) == (3, False, sample[3:])
    assert not set(project.ask(30)) & set(sample[4:])
    project.swap(before[sample[4]], "moth")
    assert labels(project)[sample[4]] == "moth" != before[sample[4]]
    project.label({sample[4]: "moth"})  # It is right by now, but was not when drawn.
    project.label({sample[5]: before[sample[5]]}, audit=False)
    found = project.accuracy()
    assert (found.checked, found.drawn) == (4, 10)
    assert found.estimate == pytest.approx((4 + 68 * 3 / 4) / 72, abs=0.01)
