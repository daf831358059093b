"""Every format read back as a source, splits, links, and exporting again."""

import json
from functools import partial
from xml.etree import ElementTree

import pytest
from pictures import fail, succeed
from projects import labels

from crowlib import CrowError
from crowlib.core.defaults import EXPORT_FORMATS
from crowlib.project.inputs.source import read_source


def read_back(out):
    """Each image holds its own path."""
    source = read_source(out)
    held = [(source.files.root / path).read_text() for path in source.files.paths]
    assert len(set(held)) == len(held)
    return dict(zip(held, source.labels, strict=True))


@pytest.mark.parametrize("options", [[], ["--split", "50/25/25", "--link"]])
@pytest.mark.parametrize("name", [f for f in EXPORT_FORMATS if f != "onnx"])
def test_each_format_is_a_source_and_follows_corrections(
    project, tmp_path, name, options
):
    command = "export", project.folder, tmp_path / "out", "--format", name, *options
    in_folders = name in ("folders", "ultralytics")
    project.rename("ant", "='007', é" if in_folders else '=<"007">, é')
    succeed(*command)
    assert read_back(tmp_path / "out") == labels(project)
    project.label({"dog-0.png": "dog", "bee-0.png": None})
    succeed(*command)
    assert read_back(tmp_path / "out") == {
        p: v for p, v in labels(project).items() if v
    }
    links = {file.is_symlink() for file in (tmp_path / "out").rglob("*.png")}
    assert links == (set() if name == "csv" else {bool(options)})


def test_classes_that_are_dates_stay_text_for_datasets(project, tmp_path):
    export = partial(
        project.export, out := tmp_path / "out", "huggingface", confirmed=True
    )
    project.label(
        answers := {"ant-0.png": "2024-05-01", "bee-0.png": "2024-05-02 10:00"}
    )
    export()
    assert (out / "train/metadata.csv").exists() and read_back(out) == answers
    project.label({"cat-0.png": "NA"})
    export()
    assert [file.name for file in out.glob("*/meta*")] == ["metadata.jsonl"]
    project.label({"ant-1.png": "2024-05-01"})
    with pytest.raises(CrowError, match="misread the class 'NA'"):
        export(split="50/50")


def test_label_studios_own_export_is_a_source(project, tmp_path):
    project.export(out := tmp_path / "out", "label-studio")
    tasks = json.loads((out / "tasks.json").read_text())[:5]
    choice = {"type": "choices", "value": {"choices": ["emmet"]}}
    done = {"result": [{"type": "relation"}, choice], "was_cancelled": False}
    skipped = {"result": [], "was_cancelled": True}
    for task, given in zip(
        tasks, [[done], [skipped], [], [done, skipped]], strict=False
    ):
        task |= {"annotations": given, "predictions": [7]}
    tasks[4]["annotations"] = [
        skipped
    ]  # Its prediction is whole, but was not accepted.
    (file := out / "project-1.json").write_text(json.dumps(tasks))
    source = read_source(file)
    assert source.files.paths == ["images/ant-0.png", "images/ant-3.png"]
    assert (source.labels, len(source.unlabelled)) == (["emmet", "emmet"], 3)


def test_label_studio_tells_answers_from_predictions(project, tmp_path):
    project.label({"ant-0.png": 'a "<b>"'})
    project.export(tmp_path / "out", "label-studio")
    first, second, *_ = json.loads((tmp_path / "out/tasks.json").read_text())
    assert ({*first}, {*second}) == ({"data", "annotations"}, {"data", "predictions"})
    choices = ElementTree.parse(tmp_path / "out/label_config.xml").iter("Choice")
    assert 'a "<b>"' in [choice.get("value") for choice in choices]


def test_fiftyone_class_numbers_may_be_saved_as_text(project, tmp_path):
    project.export(tmp_path / "out", "fiftyone")
    tree = json.loads((file := tmp_path / "out/labels.json").read_text())
    tree["labels"] = {stem: str(code) for stem, code in tree["labels"].items()}
    file.write_text(json.dumps(tree))
    assert read_back(tmp_path / "out") == labels(project)


def test_only_confirmed_images(project, tmp_path):
    command = "export", project.folder, tmp_path / "out", "--confirmed"
    assert "has a confirmed label" in fail(*command)
    project.label({"ant-0.png": "ant", "dog-0.png": "dog"})
    succeed(*command)
    assert read_back(tmp_path / "out") == {"ant-0.png": "ant", "dog-0.png": "dog"}


def test_a_changed_copy_and_the_last_copy_are_never_removed(project, tmp_path):
    export = partial(
        project.export, out := tmp_path / "out", target=tmp_path / "photos"
    )
    export()
    (out / "ant/ant-0.png").write_text("retouched")
    project.rename("ant", "emmet")
    export()
    assert [file.read_text() for file in (out / "ant").iterdir()] == ["retouched"]
    (tmp_path / "photos/bee-0.png").unlink()
    export()
    assert (out / "bee/bee-0.png").exists()


def test_someone_elses_index_is_not_overwritten(project, tmp_path):
    (file := tmp_path / "mine.csv").write_text("mine")
    assert "is in the way" in fail("export", project.folder, file, "--format", "csv")
    assert file.read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--redraw"], "a new draw needs a split"),
        (["--format", "fifty-one"], "did you mean 'fiftyone'"),
        *(
            (["--split", text], "add up to 100")
            for text in ("80/30", "0/100", "a/b", "100")
        ),
    ],
)
def test_bad_options(project, tmp_path, options, cause):
    assert cause in fail("export", project.folder, tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not valid JSON"),
        ("{}", "lacks 'labels'"),
        ("[5]", "one class for each image"),
    ],
)
def test_json_that_holds_no_labels(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    assert cause in fail(
        "discover", tmp_path / "a.json", tmp_path, "--out", tmp_path / "o"
    )
