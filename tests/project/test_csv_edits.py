"""``predictions.csv`` as people edit it, and as old copies of it come back."""

import shutil

import numpy as np
import pytest
from pictures import fail, succeed
from projects import (
    confirmed,
    labels,
    labels_of,
    open_csv,
    save_csv,
    save_features,
    truth,
)

from crowlib import CrowError, Project


def kept(project):
    return [
        file.read_text() for file in project.folder.glob("earlier-*/predictions.csv")
    ]


def test_edits_become_one_step(project):
    rows = open_csv(project)
    rows.loc["dog-0.png", "label"] = "dog"
    rows.loc["ant-0.png", "confirmed"] = "TRUE"
    rows.loc["bee-0.png", "label"] = ""
    rows.loc["cat-1.png", "label"] = "Cat"
    save_csv(project, rows.drop("cat-0.png")[::-1], sep=";")
    project = Project(project.folder)
    expected = {
        "dog-0.png": "dog",
        "ant-0.png": "ant",
        "bee-0.png": None,
        "cat-0.png": None,
    }
    assert confirmed(project) == expected
    assert labels_of(project, "dog") == {"dog"}
    assert open_csv(project).label.tolist().count("cat") == 11
    assert project.undo() == "label 4 images in predictions.csv"
    assert not confirmed(Project(project.folder)) and not kept(project)


def test_an_export_has_the_saved_labels_and_the_next_step_learns(project, tmp_path):
    rows = open_csv(project)
    rows.loc["dog-0.png", "label"] = "dog"
    save_csv(project, rows)
    assert "Used 1 corrected label" in succeed(
        "export", project.folder, tmp_path / "sorted"
    )
    assert labels(project) == rows.label.to_dict()
    project.label({"ant-0.png": "ant"})
    assert labels_of(project, "dog") == {"dog"}


@pytest.mark.parametrize("names", [("1.1", "1.10"), ("1.10", "1.1"), ("Aa", "AA")])
def test_rows_move_between_classes_that_are_spelt_alike(project, names):
    project.rename("ant", names[0]), project.rename("bee", names[1])
    rows, moved = open_csv(project), [f"ant-{n}.png" for n in range(10)]
    rows.loc[moved, "label"] = names[1]
    save_csv(project, rows)
    assert confirmed(project) == dict.fromkeys(moved, names[1])


def test_a_spreadsheet_that_drops_a_zero_merges_nothing(project, caplog):
    project.rename("ant", "1.1"), project.rename("bee", "1.10")
    rows = open_csv(project).replace({"label": {"1.10": "1.1"}})
    rows.loc["bee-0.png", "label"] = "cat"
    save_csv(project, rows)
    assert confirmed(project) == {"bee-0.png": "cat"} and len(kept(project)) == 1
    assert 'all of "1.10" became "1.1"' in caplog.text


def test_names_that_a_spreadsheet_retypes_are_left_and_the_rest_taken(project, caplog):
    caplog.set_level("INFO")
    saved_as = {"3-5": "05-Mar", "1E3": "1000", "räv": "rÃ¤v"}
    saved_as |= dict.fromkeys(["7310865004703", "7310865004710"], "7.31087E+12")
    for old, new in zip(list(project.classes().name), saved_as, strict=False):
        project.rename(old, new)
    rows = open_csv(project)
    last = rows.label.iloc[rows.label.str.startswith("novel").argmax()]
    unnamed = list(rows.index[rows.label == last])
    rows.loc[["bee-0.png", "bee-1.png"], "label"] = "3-5", "7310865004703"
    rows.loc["ant-0.png", "label"] = "wasp"
    rows.loc["cat-0.png", "confirmed"] = "TRUE"
    save_csv(project, rows.replace({"label": saved_as | {last: "moth"}}))
    expected = {"ant-0.png": "wasp", "bee-0.png": "3-5", "cat-0.png": "räv"}
    assert confirmed(project) == expected | dict.fromkeys(unnamed, "moth")
    assert set(project.classes().name) == {*saved_as, "wasp", "moth"}
    assert '"3-5" became "05-Mar"' in caplog.text and "rename" in caplog.text
    assert "Took in 15 edited labels" in caplog.text and len(kept(project)) == 1


def test_a_whole_class_can_be_cleared_or_given_to_another(project):
    save_csv(project, open_csv(project).replace({"label": {"ant": "", "bee": "cat"}}))
    assert (labels_of(project, "ant"), labels_of(project, "bee")) == ({None}, {"cat"})
    assert len(confirmed(project)) == 24 and not kept(project)


def test_an_unknown_word_under_confirmed_is_counted(project, caplog):
    project.label({"ant-0.png": "ant"})
    rows = open_csv(project).replace({"confirmed": {"true": "SANT", "false": "FALSKT"}})
    rows.loc["bee-0.png", "label"] = "cat"
    save_csv(project, rows)
    assert confirmed(project) == {"ant-0.png": "ant", "bee-0.png": "cat"}
    assert "72 cells such as 'SANT'" in caplog.text


@pytest.mark.parametrize("order", ["path", "label", "novelty"])
def test_rows_missing_from_the_end_change_nothing(project, order, caplog):
    rows = open_csv(project)
    rows = rows if order == "path" else rows.sort_values(order, ascending=False)
    save_csv(project, rows.drop(rows.index[3])[:40])
    assert confirmed(project) == {rows.index[3]: None}
    assert "its end lacks 31 rows" in caplog.text and len(open_csv(project)) == 72


@pytest.mark.parametrize("length", [3, 12, 20])
def test_a_file_that_stops_within_a_row_changes_nothing(project, length):
    file = project.folder / "predictions.csv"
    text = file.read_text()
    file.write_text(text[: text.index("bee-3.png") + length])
    assert not confirmed(project) and file.read_text() == text


def test_saving_again_from_an_open_window_overrules_no_later_step(project):
    rows = open_csv(project)
    rows.loc[["dog-0.png", "dog-1.png"], "label"] = "dgo"
    rows.loc["ant-0.png", "label"] = "bee"
    save_csv(project, rows)
    project.rename("dgo", "dog")
    project.label({"ant-0.png": "cat"})
    before = confirmed(project)
    rows.loc["bee-0.png", "confirmed"] = "true"
    save_csv(project, rows)
    assert confirmed(project) == before | {"bee-0.png": "bee"}
    assert "dgo" not in set(project.classes().name) and len(kept(project)) == 1


def test_an_edit_typed_back_in_an_open_window_is_not_dropped_silently(project, caplog):
    rows = open_csv(project)
    for label in ("bee", "ant"):
        rows.loc["ant-0.png", "label"] = label
        save_csv(project, rows)
        assert confirmed(project) == {"ant-0.png": "bee"}
    assert "open the file again" in caplog.text and len(kept(project)) == 1


def test_an_older_database_keeps_a_copy_of_an_answer_that_it_once_had(
    project, tmp_path
):
    project.label({"ant-0.png": "ant"}), project.label({"ant-0.png": "bee"})
    older = shutil.copy(project.folder / "project.db", tmp_path)
    project.label({"ant-0.png": "ant"})
    text = (project.folder / "predictions.csv").read_text()
    shutil.copy(older, project.folder)
    assert kept(Project(project.folder)) == [text]


def test_a_repair_keeps_names_that_are_spelt_alike_apart(project):
    names = {"dog": "1.1", "eel": "1.10", "fox": "Ant"}
    project.label({p: names[truth(p)] for p in labels(project) if truth(p) in names})
    before = labels(project)
    (project.folder / "project.db").unlink()
    assert labels(Project(project.folder)) == before


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: (
            text.replace("\n", ",\n").replace(",\n", ",?\n", 2).replace("p,?", "p,")
        ),
        lambda text: text.replace("stamp\n", "stamp,note\n").replace(
            "\nbee-0", ",mine\nbee-0"
        ),
        lambda text: "Checked on Monday\n" + text,
        lambda text: text + ",,,,,,,ask Kim,\n",
        lambda text: text.replace(",1,,,,u", ",1,blurred,,,u", 1),
        lambda text: text.replace(",ant,false", ",ant,true", 1),
    ],
)
def test_a_typed_cell_is_never_dropped_without_a_copy(project, edit):
    file = project.folder / "predictions.csv"
    file.write_text(text := edit(file.read_text()))
    project.label({"ant-0.png": "ant"})
    assert kept(project) == [text]


def test_saving_an_outdated_copy_takes_back_nothing(project):
    project.label({"bee-0.png": "bee"})
    rows = open_csv(project)
    project.undo()
    project.label({"dog-0.png": "dog"})
    project.rename(fox := rows.label["fox-0.png"], "fox")
    rows.loc["ant-0.png", "label"] = fox
    save_csv(project, rows)
    assert confirmed(project) == {"ant-0.png": "fox", "dog-0.png": "dog"}
    assert labels_of(project, "dog") == {"dog"}


@pytest.mark.parametrize("columns", [slice(-1), slice(1)])
def test_an_old_copy_without_stamps_gives_only_its_own_edits(project, columns):
    project.label({"ant-0.png": "ant"})
    rows = open_csv(project).iloc[:, columns]
    for kind in ("dog", "eel", "fox"):
        project.label({f"{kind}-{n}.png": kind for n in range(3)})
    before = confirmed(project)
    rows.loc["cat-0.png", "label"] = "kitten"
    save_csv(project, rows)
    assert confirmed(project) == before | {"cat-0.png": "kitten"}
    assert labels_of(project, "fox") == {"fox"} and len(kept(project)) == 1


def test_a_copy_that_fits_two_versions_gives_nothing(project, caplog):
    rows = open_csv(project)[["label"]]
    project.rename("ant", "emmet")
    rows.loc[[f"ant-{n}.png" for n in range(6)], "label"] = "emmet"
    save_csv(project, rows)
    assert not confirmed(project) and labels_of(project, "ant") == {"emmet"}
    assert "cannot tell which version" in caplog.text and len(kept(project)) == 1


def test_the_file_of_an_undone_batch_blocks_nothing(project, tmp_path):
    before = labels(project)
    project.add(save_features(tmp_path / "later/b.npz", ["ant", "gnu"], 8, 50))
    rows = open_csv(project)
    project.undo()
    save_csv(project, rows)  # As a kill leaves it.
    succeed("export", project.folder, tmp_path / "sorted")
    assert labels(project) == before == open_csv(project).label.to_dict()
    project.redo()
    assert len(labels(project)) == 88 and not kept(project)


def test_a_copy_from_before_a_batch_sets_nothing_aside(project, tmp_path):
    rows = open_csv(project)
    project.add(save_features(tmp_path / "later/b.npz", ["ant"], 8, 50))
    save_csv(project, rows.drop("bee-0.png"))
    assert confirmed(project) == {"bee-0.png": None}


def test_an_older_database_takes_the_newer_files_answers(project, tmp_path):
    project.label({"ant-0.png": "bee"})
    older = shutil.copy(project.folder / "project.db", tmp_path)
    answers = {path: truth(path) for path in ("ant-0.png", "dog-0.png", "eel-0.png")}
    project.label(answers | {"cat-0.png": None})
    project.add(save_features(tmp_path / "later/b.npz", ["ant"], 8, 50))
    project.label({"ant-50.png": "ant"})
    text = (project.folder / "predictions.csv").read_text()
    shutil.copy(older, project.folder)
    assert confirmed(Project(project.folder)) == answers | {"cat-0.png": None}
    assert kept(project) == [text]


def test_a_bad_edit_stops_steps_and_exports_but_not_reading(project, tmp_path, caplog):
    file = project.folder / "predictions.csv"
    file.write_text(text := file.read_text().replace("ant-1.png", "ant-one.png"))
    project = Project(project.folder)
    assert len(project.similar(["ant-0.png"])) == 20 and not confirmed(project)
    assert "line 3: 'ant-one.png' is not one of" in caplog.text
    with pytest.raises(CrowError, match=r"line 3: 'ant-one\.png' is not one of"):
        project.label({"ant-0.png": "bee"})
    assert "line 3" in fail("export", project.folder, tmp_path / "sorted")
    assert file.read_text() == text
    file.unlink()
    assert not confirmed(project) and len(open_csv(project)) == 72


def test_the_only_image_of_a_class_can_be_given_a_new_name(project):
    answers = labels(project) | {"ant-0.png": "3-5", "bee-0.png": "wasp"}
    project.label(answers)
    rows = open_csv(project)
    rows.loc[["ant-0.png", "bee-0.png"], "label"] = "05-Mar", "hornet"
    save_csv(project, rows)
    assert confirmed(project) == answers | {"bee-0.png": "hornet"}


@pytest.mark.parametrize("edit", ["lynx", "bee"])
def test_real_edits_may_outnumber_a_retyped_name(project, edit):
    answers = labels(project) | {f"ant-{n}.png": "3-5" for n in range(3)}
    project.label(answers)
    rows = open_csv(project)
    rows.loc[["ant-0.png", "ant-1.png", "ant-2.png"], "label"] = edit, edit, "05-Mar"
    save_csv(project, rows)
    assert confirmed(project) == answers | {"ant-0.png": edit, "ant-1.png": edit}


def test_a_file_in_no_order_is_not_trusted_to_lack_many_rows(project):
    save_csv(project, open_csv(project).sample(40, random_state=0))
    assert not confirmed(project) and len(kept(project)) == 1


def test_paths_and_names_read_in_another_encoding_are_recognised(project, tmp_path):
    file = save_features(tmp_path / "later/b.npz", ["ant"], 8, 50)
    paths = [f"skåne-{n}.png" for n in range(8)]
    np.savez(file, features=np.load(file)["features"], paths=paths)
    project.add(file), project.rename("ant", "räv")
    rows = open_csv(project)
    rows.loc[paths[0], "label"] = "bee"
    misread = rows.to_csv().encode().decode("cp1252")
    (project.folder / "predictions.csv").write_text(misread)
    assert confirmed(project) == {paths[0]: "bee"}
