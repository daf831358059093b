"""What one step may do to the other images, and what of a person's work must last."""

import numpy as np
import pytest
from pictures import succeed
from projects import labels, labels_of, truth
from sklearn.datasets import load_digits
from workflow import REPOSITORY

from crowlib import Project

GROCERY = REPOSITORY.parent / "shared/data/grocery-siglip-base"


def digits():
    """Real handwriting, by its pixels."""
    features, names = load_digits(return_X_y=True)
    return (features[:100], names[:100]), (features[1000:], names[1000:])


def fruit_and_vegetables():
    if not GROCERY.is_dir():
        pytest.skip("needs the grocery features")
    sides = []
    for saved in (np.load(GROCERY / f"shops-{side}.npz") for side in "ab"):
        kinds = "Pepper", "Tomato", "Delicious", "Granny", "Pink", "Royal", "Potato"
        kept = [any(kind in name for kind in kinds) for name in saved["labels"]]
        sides.append((saved["features"][kept], saved["labels"][kept]))
    return sides


@pytest.mark.parametrize("data", [digits, fruit_and_vegetables])
def test_a_correct_step_spoils_little_on_real_features(tmp_path, data):
    (source, names), (target, right) = data()
    known, right = np.isin(names, np.unique(names)[::2]), right.astype(str)
    np.savez(tmp_path / "s.npz", features=source[known], labels=names[known])
    np.savez(tmp_path / "t.npz", features=target)
    files = tmp_path / "s.npz", tmp_path / "t.npz"
    succeed("discover", *files, "--out", tmp_path / "found", "--cache", tmp_path)
    project = Project(tmp_path / "found")
    table = project.table()
    for name in table.label[table.novel].unique():
        project.merge(
            [name], into=max(sorted(right), key=[*right[table.label == name]].count)
        )
    before, spoiled = project.table().label.to_numpy(), []

    def step(rows, name):
        project.label(dict.fromkeys(map(str, rows), name))
        changed = np.array(project.last_step.changed, int)
        project.undo()
        return changed

    for name in np.unique(before):
        rows = np.flatnonzero(before == name)
        wrong = rows[right[rows] != name]
        assert not len(
            step(np.setdiff1d(rows, wrong), name) if len(wrong) < len(rows) else []
        )
        pictures = table.duplicate_of.fillna(table.path)
        assert set(pictures[step(rows[:1], None)]) <= {pictures[rows[0]]}
        for true in np.unique(right[wrong]):
            changed = step(wrong[right[wrong] == true], true)
            spoiled.append((before == right)[changed].sum())
    assert len(spoiled) >= 5
    assert np.mean(spoiled) <= 1 and max(spoiled) <= 4


@pytest.fixture
def hidden(project):
    """The dogs hide among the ants and the bees, which are all one class."""
    project.merge(["bee", labels(project)["dog-0.png"]], into="ant")
    return project


def test_a_few_images_follow_a_correction_and_the_rest_are_proposed(hidden):
    hidden.label({"dog-0.png": "dog"})
    followed, proposed = hidden.last_step.changed, hidden.move_proposals()
    assert followed and len(proposed)
    assert sorted([*followed, *proposed.path]) == sorted(
        f"dog-{n}.png" for n in range(1, 12)
    )
    assert {*proposed.label} == {"ant"} and {*proposed.proposed} == {"dog"}
    hidden.label({"eel-0.png": "eel"})
    assert {*map(truth, hidden.last_step.changed)} == {"eel"}
    now = hidden.snapshot()
    (move,) = now.move_proposals()
    hidden.label(dict.fromkeys(now.paths(move.images), now.name(move.target)))
    assert labels_of(hidden, "dog") == {"dog"} and hidden.move_proposals().empty


@pytest.mark.parametrize("asked", [False, True])
def test_images_that_were_left_in_place_stay_unless_crow_chose_the_group(hidden, asked):
    hidden.label({f"dog-{n}.png": "dog" for n in range(3)}, asked=asked)
    assert bool(hidden.last_step.changed) == asked
    assert len(hidden.last_step.changed) + len(hidden.move_proposals()) == 9


def test_a_split_and_a_name_hold_against_later_answers(project):
    project.rename(project.split("ant"), "emmet")
    before = labels(project)
    ants = [path for path, label in before.items() if label == "ant"]
    emmets = [path for path, label in before.items() if label == "emmet"]
    project.label(dict.fromkeys(ants[:3], "ant"))
    project.label({emmets[0]: "ant"})
    project.label({ants[0]: "emmet"})
    assert labels(project) == before | {emmets[0]: "ant", ants[0]: "emmet"}


def test_no_image_moves_between_classes_that_differ(hidden):
    hidden.label({f"dog-{n}.png": "dog" for n in range(2)})
    hidden.keep_apart("ant", "dog")
    hidden.label({"dog-2.png": "dog"})
    assert not hidden.last_step.changed
    hidden.undo(), hidden.undo()
    hidden.label({"dog-2.png": "dog"})
    assert hidden.last_step.changed


@pytest.mark.parametrize("name", ["ant", "dgo"])
def test_what_followed_a_slip_comes_back(project, name):
    project.label({"ant-0.png": "ant"})
    before = labels(project)
    project.label({"dog-0.png": name})
    assert labels_of(project, "dog") == {name}
    project.label({"bee-0.png": "bee"})
    project.undo(2)
    assert labels(project) == before
    project.undo()
    project.label({"dog-0.png": "dog"})
    assert labels_of(project, "dog") == {"dog"}


def test_a_spot_checks_answers_teach_once_it_has_ended(project):
    before = labels(project)
    (path,) = (p for p in project.audit(72, seed=0) if p == "dog-0.png")
    project.label({path: "dog"})
    assert labels(project) == before | {path: "dog"}
    project.label({"ant-0.png": "ant"}, audit=False)
    assert labels_of(project, "dog") == {"dog"}
