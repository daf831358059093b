"""SOURCE as class folders, and as a CSV file that a person or a spreadsheet saved."""

import os
import unicodedata

import pytest

from crowlib.core.errors import CrowError
from crowlib.project.inputs.source import read_source

LABELS = {"a/1.png": "007", "a/café, (2).png": "NA", "b/3.png": "=1+1"}
CLEAN = 'path,label\na/1.png,007\n"a/café, (2).png",NA\nb/3.png,\'=1+1\n'
SEMICOLONS = "path;label\na/1.png;007\na/café, (2).png;NA\nb/3.png;=1+1\n"


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def read(folder, text, encoding="utf-8"):
    touch(folder, *LABELS)
    (folder / "list.csv").write_bytes(text.encode(encoding, "surrogateescape"))
    return read_source(folder / "list.csv")


def labels(source):
    return dict(zip(source.files.paths, source.labels, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        SEMICOLONS.replace(";", " ; "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("path,label", "Path, LABEL"),
        CLEAN.replace("path,label", "file_name,label"),
        CLEAN.replace("path,label", "Filename,class"),
        CLEAN.replace("path,label", "path,label,image"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("b/", "./b/"),
        CLEAN.removeprefix("path,label\n"),
        CLEAN + CLEAN,
        CLEAN + "# checked in May\n",
        unicodedata.normalize("NFD", CLEAN),
        'My "best" photos, May\n\n' + SEMICOLONS,
        '"Best" photos\n' + CLEAN,
        "sep=;\n" + SEMICOLONS,
        ";label;note;path\n0;007;x;a/1.png\n1;NA;;a/café, (2).png\n2;=1+1;;b/3.png",
    ],
)
def test_saved_forms_give_the_same_labels(tmp_path, text):
    source = read(tmp_path, text)
    assert (labels(source), source.unlabelled) == (LABELS, {})


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("", "utf-8", "it is empty"),
        ("path,label\n", "utf-8", "no row with both"),
        ("file,kind\na/1.png,x\n", "utf-8", "'path' and 'label'.*'file,kind'"),
        ("path,label,Label\na/1.png,x,y\n", "utf-8", "more than one column"),
        (CLEAN.replace('"', ""), "utf-8", "line 3 has 3 values.*double quotes"),
        (CLEAN.replace('png"', "png"), "utf-8", "line 3.*not closed"),
        (CLEAN + "a/1.png,cat\n", "utf-8", "line 5.*'cat' here and '007' above"),
        (CLEAN.replace("NA", "\x1b[1mNA"), "utf-8", "line 3.*control character"),
        (CLEAN + ",cat\n", "utf-8", "line 5.*has no path"),
        ("path,label\nx.png,cat\n", "utf-8", "relative to the folder that holds"),
        (CLEAN, "utf-16", "CSV UTF-8"),
        (CLEAN, "cp1252", "line 3.*CSV UTF-8"),
    ],
)
def test_doubtful_forms_name_the_cause(tmp_path, text, encoding, cause):
    with pytest.raises(CrowError, match=cause):
        read(tmp_path, text, encoding)


def test_rows_without_a_label_are_reported(tmp_path):
    source = read(tmp_path, "path,label\na/1.png,x\nb/3.png,\n")
    assert labels(source) == {"a/1.png": "x"}
    assert list(source.unlabelled) == ["b/3.png"]


def test_absolute_paths_and_names_that_are_not_utf8(tmp_path):
    odd = os.fsdecode(b"caf\xe9.png")
    touch(tmp_path, odd)
    source = read(tmp_path, f"path,label\n{tmp_path}/a/1.png,x\n{odd},y\n")
    assert labels(source) == {f"{tmp_path}/a/1.png": "x", odd: "y"}


def test_class_folders(tmp_path):
    touch(tmp_path, "007/1.png", "NA/deep/2.png", "loose.png", "empty/notes.txt")
    source = read_source(tmp_path)
    assert labels(source) == {"007/1.png": "007", "NA/deep/2.png": "NA"}
    assert source.unlabelled == {"loose.png": "not inside a class folder"}
    assert "empty" in source.class_folders


def test_a_lone_images_folder_is_no_class(tmp_path):
    touch(tmp_path, "images/cat/1.png", "images/dog/1.png")
    assert read_source(tmp_path).labels == ["cat", "dog"]


def test_a_target_inside_the_source_is_no_class(tmp_path):
    touch(tmp_path, "cat/1.png", "unsorted/1.png", "unsorted too/1.png")
    source = read_source(tmp_path, leave_out=(tmp_path / "unsorted",))
    assert source.labels == sorted(source.class_folders) == ["cat", "unsorted too"]


@pytest.mark.parametrize(
    ("names", "cause"), [([], "holds no images"), (["1.png"], "but no class folders")]
)
def test_a_folder_without_classes_says_what_is_needed(tmp_path, names, cause):
    with pytest.raises(CrowError, match=f"{cause}.*one folder per class"):
        read_source(touch(tmp_path, *names))


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_folder_and_its_file_may_differ_in_normal_form(tmp_path, form):
    names = ["caf\xe9/cre\u0300me.png", "the\u0301/cr\xe8me.png"]
    rows = f"path,label\n{names[0]},a\n{names[1]},b\n"
    source = read(touch(tmp_path, *names), unicodedata.normalize(form, rows))
    assert labels(source) == dict(zip(names, "ab", strict=True))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file_name,image,label\na/1.png,b/3.png,x\n", "more than one column"),
        (CLEAN[:20] + "\0" * 24 + CLEAN[44:], "line 2: the file is damaged"),
        (CLEAN[:20] + "\0" + CLEAN[21:], "line 2: the file is damaged"),
    ],
)
def test_unclear_columns_and_zeroed_text_are_refused(tmp_path, text, message):
    with pytest.raises(CrowError, match=message):
        read(tmp_path, text)
