"""``crow export`` on a run written by hand, so that no backbone is needed."""

import errno
import os
import shutil

import numpy as np
import pytest
from pictures import fail, succeed

from crowlib.artifacts.model import Backbone, Model, Target, write_discovery
from crowlib.classifier import Classifier
from crowlib.data.csvfiles import write_csv
from crowlib.data.safe_names import file_names, folder_names
from crowlib.outliers import OutlierDetector
from crowlib.project.inputs.source import read_source

CLASSES = ["007", "&b;", "=1+1", "NA", "novel_1", "novel_2"]
ODD = os.fsdecode(b"caf\xe9.jpg")
GIVEN = {
    "a.jpg": "007",
    "-b, (1).jpg": "&b;",
    ODD: "=1+1",
    "d.jpg": "NA",
    "x/e.jpg": "novel_1",
    "y/e.jpg": "novel_1",
    "f.jpg": "novel_2",
}


class Run:
    def __init__(self, folder):
        self.folder, self.target = folder / "work/run", folder / "work/photos"
        self.out, self.names = folder / "sorted", folder / "names.csv"
        self.csv = self.folder / "predictions.csv"
        for path in GIVEN:  # Each file holds its own path.
            (self.target / path).parent.mkdir(parents=True, exist_ok=True)
            (self.target / path).write_bytes(os.fsencode(path))
        codes = np.array([CLASSES.index(label) for label in GIVEN.values()])
        model = Model(
            CLASSES,
            Classifier(np.eye(6), np.arange(6), 4, 20.0),
            OutlierDetector(np.eye(6), np.zeros(6)),
            Backbone("dinov2-small", ""),
        )
        target = Target("../photos", list(GIVEN), codes, str(self.target))
        write_discovery(self.folder / "model.h5", model, target, {}, {})
        self.relabel({})

    def relabel(self, changes):
        write_csv(self.csv, ["path", "label"], (GIVEN | changes).items())

    def command(self, names=None):
        if names is None:
            return "export", self.folder, self.out
        self.names.write_text(names)
        return "export", self.folder, self.out, "--names", self.names

    def exported(self):
        """Each original path's label, as the next ``crow discover`` would read it."""
        source = read_source(self.out)
        held = [os.fsdecode((self.out / p).read_bytes()) for p in source.files.paths]
        assert len(set(held)) == len(held)
        return dict(zip(held, source.labels, strict=True))


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path)


def test_the_result_is_a_source_with_the_same_labels(run):
    assert "Copied 7 images into 6 class folders" in succeed(*run.command())
    assert run.exported() == GIVEN
    assert sorted(p.name for p in (run.out / "novel_1").iterdir()) == [
        "x_e.jpg",
        "y_e.jpg",
    ]
    assert all((run.target / path).is_file() for path in GIVEN)


def test_corrections_then_renames_and_merges(run):
    run.relabel({"a.jpg": "novel_2", "d.jpg": "owl"})
    text = succeed(*run.command("old,new\nnovel_1,bike\nnovel_2,bike\n007,\n"))
    bikes = dict.fromkeys(["a.jpg", "x/e.jpg", "y/e.jpg", "f.jpg"], "bike")
    assert run.exported() == GIVEN | bikes | {"d.jpg": "owl"}
    assert "2 corrected labels" in text


def test_a_spreadsheet_round_trip_changes_nothing(run):
    text = run.csv.read_bytes().decode(errors="replace").replace("007", "7")
    text = text.replace("x/e", "x\\e").replace("NA", "Na ").replace("'=", "=")
    run.csv.write_text("\ufeff" + text, newline="\r\n")
    said = succeed(*run.command())
    assert run.exported() == GIVEN
    assert 'Read the label "7" as the class "007"' in said
    assert "corrected" not in said


@pytest.mark.parametrize(
    ("names", "changed"),
    [
        ("novel_2,owl\n", {"f.jpg": "owl"}),
        ("\ufeffOld;New\r\n\r\nNovel_2; owl\r\n", {"f.jpg": "owl"}),
        ("old,new\nnovel_2,barn\xa0owl \n", {"f.jpg": "barn owl"}),
        ("old,new\nNA,Na\n", {"d.jpg": "Na"}),
        ("old,new\nnovel_2,na\n", {"f.jpg": "NA"}),
        ("old,new\nNA,007\n7,NA\n", {"a.jpg": "NA", "d.jpg": "007"}),
    ],
)
def test_forms_of_the_names_file(run, names, changed):
    succeed(*run.command(names))
    assert run.exported() == GIVEN | changed


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("old,new\nnovel_9,owl\n", "line 2: unknown class 'novel_9'"),
        ("old,new\nnovel_1,owl\nnovel_1,bat\n", "line 3: 'novel_1' is renamed"),
        ("old,new\nnovel_1,novel_2\nnovel_2,owl\n", "rename both to 'owl'"),
        ("from,to\nnovel_1,owl\n", "columns 'old' and 'new'"),
    ],
)
def test_doubtful_renames_copy_nothing(run, names, cause):
    assert cause in fail(*run.command(names))
    assert not run.out.exists()


@pytest.mark.parametrize(
    "label",
    ["..", ".", "../up", "/abs", "a/b", "..\\up", ".hid", "__MACOSX", "é" * 300],
)
def test_no_label_leads_outside_or_hides_a_class(run, tmp_path, label):
    run.relabel({"a.jpg": label})
    before = set(tmp_path.rglob("*"))
    assert "cannot be the name of a class folder" in succeed(*run.command())
    created = set(tmp_path.rglob("*")) - before - {run.out}
    created -= set(run.folder.iterdir())
    assert all(run.out in (path.parent, path.parent.parent) for path in created)
    assert len(set(run.exported().values())) == 6


def test_altered_labels_stay_distinct():
    assert folder_names(["a/b", "a_b", "A_b"]) == {
        "A_b": "A_b",
        "a_b": "a_b (2)",
        "a/b": "a_b (3)",
    }


def test_names_can_be_copied_to_windows_and_exfat():
    folders = {"x: y?": "x_ y_", "CON": "_CON", "nul.b": "_nul.b", "com1": "_com1"}
    folders |= {"Apis sp.": "Apis sp_", "Cat": "Cat", "cat": "cat (2)", "cone": "cone"}
    folders |= {
        "e\u0301": "e\u0301",
        "\xe9": "\xe9 (2)",
        "a" * 199 + ".b": "a" * 199 + "_",
    }
    assert folder_names(folders) == folders
    files = {"a::b.jpg": "a__b.jpg", "c\\d.jpg": "c_d.jpg", "aux.png": "_aux.png"}
    files |= {ODD: "caf_.jpg", "e.": "e_", "f/G.jpg": "f_G.jpg", "g.JPG": "g.JPG"}
    files |= {"h?.jpg": "h_.jpg", "h*.jpg": "h_ (2).jpg"}
    assert file_names([*files]) == [*files.values()]


def test_only_the_runs_own_images_can_be_copied(run):
    run.relabel({"../run/model.h5": "NA"})
    assert "line 9: '../run/model.h5' is not one of the images" in fail(*run.command())


def test_a_linked_class_folder_is_refused(run, tmp_path):
    run.out.mkdir()
    (tmp_path / "elsewhere").mkdir()
    (run.out / "NA").symlink_to(tmp_path / "elsewhere")
    assert "is a link" in fail(*run.command())
    assert not any((tmp_path / "elsewhere").iterdir())


def test_existing_files_are_kept_and_a_second_export_adds_nothing(run):
    (run.out / "NA").mkdir(parents=True)
    (run.out / "NA/d.jpg").write_text("mine")
    succeed(*run.command())
    assert "Found 7 images there already" in succeed(*run.command())
    assert (run.out / "NA/d.jpg").read_text() == "mine"
    assert run.exported() == GIVEN | {"mine": "NA"}


def test_a_second_export_never_gives_an_image_two_labels(run):
    succeed(*run.command())
    run.relabel({"a.jpg": "NA"})
    assert "Removed 1 outdated file" in succeed(*run.command())
    assert run.exported() == GIVEN | {"a.jpg": "NA"}
    assert not (run.out / "007").exists()


def test_a_copy_that_crow_did_not_make_is_never_removed(run):
    (run.out / "NA").mkdir(parents=True)
    shutil.copy(run.target / "a.jpg", run.out / "NA")
    assert "under another label" in fail(*run.command())
    assert run.exported() == {"a.jpg": "NA"}


def test_cleared_labels_and_deleted_images_are_left_out(run):
    run.relabel({"a.jpg": ""})
    (run.target / "d.jpg").unlink()
    text = succeed(*run.command())
    assert set(GIVEN) - set(run.exported()) == {"a.jpg", "d.jpg"}
    assert "Left out 1 image" in text
    assert "Could not find 1 image in the target folder: d.jpg" in text


def test_folders_that_moved_together(run, tmp_path):
    (tmp_path / "work").rename(tmp_path / "moved")
    succeed("export", tmp_path / "moved/run", run.out)
    assert run.exported() == GIVEN


def test_a_target_that_moved_alone(run, tmp_path):
    run.target.rename(tmp_path / "moved")
    assert "--target" in fail(*run.command())
    succeed(*run.command(), "--target", tmp_path / "moved")
    assert run.exported() == GIVEN


def test_a_full_disk_leaves_no_half_image(run, monkeypatch):
    def overflow(original, copy):
        copy.write(original.read(1))
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfileobj", overflow)
        assert "the disk is full" in fail(*run.command())
    succeed(*run.command())
    assert run.exported() == GIVEN


def test_copies_keep_their_modification_times(run):
    os.utime(run.target / "a.jpg", (1e9, 1.2e9))
    succeed(*run.command())
    assert (run.out / "007/a.jpg").stat().st_mtime == 1.2e9


def test_a_read_only_folder_can_be_exported(run, monkeypatch):
    run.relabel({"d.jpg": "owl"})
    before, access = sorted(run.folder.iterdir()), os.access
    monkeypatch.setattr(
        os, "access", lambda p, *a, **k: p != run.folder and access(p, *a, **k)
    )
    succeed(*run.command())
    assert run.exported() == GIVEN | {"d.jpg": "owl"}
    assert sorted(run.folder.iterdir()) == before
