"""What a project learns from labels, renamings, merges and splits, and their undoing."""

import random

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from projects import KINDS, discover, labels, labels_of, truth

from crowlib import CrowError, Project
from crowlib.data.csvfiles import read_own_csv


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


def test_no_class_is_learned_too(project):
    project.label({f"eel-{n}.png": None for n in range(3)})
    assert labels_of(project, "eel") == {None}
    assert project.table().label.isna().sum() == 12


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


def test_any_steps_are_stored_and_can_be_undone(project):
    rng, tables = random.Random(0), [project.table()]
    while len(tables) < 14:
        names, paths = list(project.classes().name), list(tables[0].path)
        call, *arguments = rng.choice(
            [
                (
                    project.label,
                    {p: rng.choice([*names, "x", None]) for p in rng.sample(paths, 3)},
                ),
                (project.rename, rng.choice(names), f"name {len(tables)}"),
                (project.merge, rng.sample(names, 2), rng.choice(names)),
                (project.split, project.table().label.mode()[0]),
            ]
        )
        call(*arguments)
        tables.append(project.table())
        assert_frame_equal(Project(project.folder).table(), tables[-1])
        rows = read_own_csv(project.folder / "predictions.csv")
        assert [row["label"] or None for row in rows] == list(tables[-1].label)
    for table in tables[-2::-1]:
        project.audit(2)
        project.undo()
        assert_frame_equal(project.table(), table)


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
        ("split", ["wasp"], "unknown class"),
        ("undo", [], "nothing to undo"),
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


def test_an_audit_by_hand(project):
    """Of 72 images, 2 are confirmed, 10 are checked, and 7 of those were right."""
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
