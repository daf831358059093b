"""`crowlib.discover` from Python, and the user's own columns."""

import numpy as np
import pandas as pd
import pytest
from pictures import fail, succeed
from PIL import ExifTags, Image
from projects import CENTRES, KINDS, open_csv, save_csv

import crowlib
from crowlib import CrowError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

OWN = "path label novel confidence novelty confirmed batch duplicate_of folder taken"
AWKWARD = [
    "007",
    "NA",
    "=1+1",
    "a;b",
    'say "x"',
    "räv",
    "",
    " 1.10 ",
    "two\nlines",
    "-1",
]


def frame_of(kinds, size, seed=0):
    labels = np.repeat(kinds, size)
    noise = 0.07 * np.random.default_rng(seed).standard_normal((len(labels), 32))
    features = CENTRES[[KINDS.index(kind) for kind in labels]] + noise
    return pd.DataFrame({"features": list(features), "label": labels})


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def discover(target, source=None, **options):
        source = frame_of(KINDS[:3], 5, 9) if source is None else source
        return crowlib.discover(source, target, out="found", cache="cache", **options)

    return discover


def test_frames_give_what_the_command_gives_from_files(start):
    source, target = frame_of(KINDS[:3], 5, 9), frame_of(KINDS[:6], 10)
    project = start(target.set_axis(range(100, 160)))
    np.savez("s.npz", features=np.stack(source.features), labels=[*source.label])
    np.savez("t.npz", features=np.stack(target.features))
    succeed("discover", "s.npz", "t.npz", "--out", "other", "--cache", "cache")
    table, other = project.table(), crowlib.Project("other").table()
    assert " ".join(table) == f"{OWN} given_label"
    assert table.path.tolist() == [*map(str, range(60))]
    assert table.label.tolist() == other.label.tolist()
    assert table.given_label.tolist() == target.label.tolist()
    rows = np.stack(target.features)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    project.features()[:] = 0
    np.testing.assert_allclose(project.features(), rows, atol=1e-6)


def test_an_array_alone_is_grouped(tmp_path):
    rows = np.stack(frame_of(KINDS[:3], 12).features)
    project = crowlib.discover(rows, out=tmp_path / "found", classes=3, cache=tmp_path)
    assert project.classes().images.tolist() == [12, 12, 12]


def test_doubts_become_warnings(start):
    with pytest.warns(crowlib.UnsureWarning, match="images"):
        start(frame_of(KINDS[:4], 3))


def test_columns_stay_text_through_edits_batches_reruns_and_exports(start, caplog):
    target = frame_of(KINDS[:6], 10).assign(Site=AWKWARD * 6, Batch=7, split=None)
    project = start(target)
    project.add(frame_of(KINDS[:2], 3, 5).assign(camera="c1").drop(columns="label"))
    rows = open_csv(project)
    rows.loc["0", "label"] = "bee"
    save_csv(project, rows)
    table = project.table()
    assert table.label[0] == "bee" and "WARNING" not in caplog.text
    assert not list(project.folder.glob("earlier-*"))
    assert " ".join(table) == f"{OWN} given_label Site given_Batch split camera"
    assert table.Site.tolist() == AWKWARD * 6 + [""] * 6
    assert table.camera.tolist() == [""] * 60 + ["c1"] * 6
    assert set(table.given_Batch[:60]) == {"7"} and set(table.split) == {""}
    assert start(np.stack(target.features)).table().Site.tolist() == table.Site.tolist()
    project.export("list.csv", "csv", split="50/50")
    exported = pd.read_csv("list.csv", dtype=str, keep_default_na=False)
    assert exported.Site.str.removeprefix("'").tolist() == table.Site.tolist()
    assert set(exported.split) == {"train", "val"} and "given_split" in exported


def test_numbers_read_as_they_were_typed(start):
    gaps, small = [7, None] * 12, np.full(24, 0.1, np.float32)
    target = frame_of(KINDS[:3], 8).assign(
        a=gaps, b=small, c=pd.array(gaps, "Float32"), d=7.0
    )
    assert start(target).table().loc[:1, "a":].to_numpy().tolist() == [
        ["7", "0.1", "7", "7.0"],
        ["", "0.1", "", "7.0"],
    ]


def test_an_edit_to_a_given_column_is_kept_in_a_copy(start, caplog):
    project = start(frame_of(KINDS[:6], 10).assign(Site="north"))
    save_csv(project, open_csv(project).replace("north", "south"))
    assert set(project.table().Site) == {"north"}
    assert "changes under Site" in caplog.text
    assert "south" in (project.folder / "earlier-1/predictions.csv").read_text()


def test_adding_the_same_images_only_updates_their_columns(start):
    target = frame_of(KINDS[:6], 10)
    project = start(target.assign(site="a"))
    added = project.add(target.assign(site="b", plot="p"))
    table = project.table()
    assert (added.paths, added.n_updated, len(table)) == ([], 60, 60)
    assert set(zip(table.site, table["plot"], strict=True)) == {("b", "p")}
    project.undo()
    assert set(project.table().site) == {"a"} and "plot" not in project.table()


def test_a_list_of_photographs_has_folders_times_and_its_own_columns(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    times = {"a/1.jpg": "2024:05:01 13:02:11", "a/b/2.png": "2024:05:02 00:00:00"}
    times |= {"3.jpg": "0000:00:00 00:00:00", "4.webp": "2024:05:01 23:59:59"}
    for number, (path, time) in enumerate(times.items()):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = time
        (tmp_path / path).parent.mkdir(exist_ok=True)
        Image.new("RGB", (40, 40), (60 * number, 0, 0)).save(path, exif=exif.tobytes())
    lines = [
        "Camera;File;Label",
        "07;a/1.jpg;x",
        "08;a/b/2.png",
        "09;3.jpg;z",
        ";4.webp;",
    ]
    (tmp_path / "list.csv").write_text("\n".join(lines))
    options = {"backbone": "timm:resnet18.a1_in1k", "cache": "cache"}
    project = crowlib.discover("list.csv", out="found", **options)
    table = project.table().set_index("path").loc[[*times]]
    assert table.folder.tolist() == ["a", "a/b", "", ""]
    assert table.taken.tolist()[1:3] == ["2024-05-02 00:00:00", None]
    assert table.Camera.tolist() == ["07", "08", "09", ""]
    assert table.given_Label.tolist() == ["x", "", "z", ""]
    days = project.counts(by="taken").groupby("taken").images.sum()
    assert days.to_dict() == {"": 1, "2024-05-01": 2, "2024-05-02": 1}
    project.rename(table.label.iloc[0], "<b>&")
    pages = project._repr_html_(), project.show("<b>&")._repr_html_()
    for page in map(str, pages):
        assert "&lt;b&gt;&amp;" in page and "<b>&" not in page.replace("<b>&lt;", "")
        assert 'src="data:image/jpeg' in page
    again = crowlib.discover([*times], out="again", **options)
    assert again.table().path.tolist() == [*times]


def test_a_split_by_a_column_keeps_each_value_on_one_side(start):
    cameras = [f"camera {n}" for n in np.random.default_rng(0).integers(10, size=120)]
    project = start(frame_of(KINDS[:6], 20).assign(camera=cameras, site="one"))
    export = "export", "found", "list.csv", "--format=csv", "--split=60/20/20"
    assert "only 1 value" in fail(*export, "--split-by", "site")
    assert "did you mean 'camera'" in fail(*export, "--split-by", "cameras")
    succeed(*export)
    assert "--redraw" in fail(*export, "--split-by", "camera")
    succeed(*export, "--split-by", "camera", "--redraw")
    rows = pd.read_csv("list.csv")
    assert rows.groupby("camera").split.nunique().max() == 1
    shares = rows.split.value_counts(normalize=True)[["train", "val", "test"]]
    assert shares.tolist() == pytest.approx([0.6, 0.2, 0.2], abs=0.08)
    side = rows.split[rows.camera == "camera 3"].iloc[0]
    project.add(frame_of(KINDS[:2], 3, 5).assign(camera="camera 3"))
    succeed(*export, "--split-by", "camera")
    assert set(pd.read_csv("list.csv").query("camera == 'camera 3'").split) == {side}


def test_copies_that_would_tie_all_groups_together_are_left_out(start):
    """Every camera has the same blank frame."""
    target = frame_of(KINDS[:4], 15).assign(camera=[*"abc"] * 20)
    target["features"] = [*target.features[:57], *[CENTRES[-1]] * 3]
    project = start(target)
    for _ in range(2):
        done = project.export("list.csv", "csv", split="60/20/20", split_by="camera")
        assert (done.sides, done.n_tied) == ({"train": 20, "val": 19, "test": 19}, 2)
        assert pd.read_csv("list.csv").groupby("camera").split.nunique().max() == 1


def with_cell(column, cell):
    frame = frame_of(KINDS[:6], 4).assign(path=[f"{n}.jpg" for n in range(24)])
    frame[column] = [*frame.get(column, pd.Series([""] * 24))[:-1], cell]
    return frame


@pytest.mark.parametrize(
    ("target", "options", "words"),
    [
        (
            with_cell("features", [1.0, 2.0]),
            {},
            "row 23 has 2 values, and row 0 has 32",
        ),
        (with_cell("features", "[1, 2]"), {}, "not a vector"),
        (with_cell("features", None), {}, "not a vector"),
        (with_cell("features", [np.nan] * 32), {}, "row 23 has non-finite"),
        (with_cell("features", ["a"] * 32), {}, "vectors of numbers"),
        (with_cell("path", "0.jpg"), {}, "'0.jpg' in 2 rows"),
        (with_cell("path", None), {}, "row 23 of the target has no path"),
        (with_cell("boxes", [1, 2]), {}, "drop that column"),
        (pd.DataFrame(np.eye(3)), {}, "needs a column 'path', or 'features'"),
        (frame_of([], 0), {}, "no rows"),
        (["gone.jpg"], {"backbone": "dinov2-small"}, "working directory"),
        (np.array(3), {}, "a path or a pandas frame"),
        (3, {}, "a path or a pandas frame"),
        (np.eye(32), {"source": pd.DataFrame({"features": [[1]]})}, "column 'label'"),
        (np.eye(32), {"known_only": True, "classes": 3}, "cannot go with"),
        (np.eye(32), {"precision": "low"}, "unknown precision"),
        (np.eye(32), {"seed": "1"}, "--seed"),
    ],
)
def test_bad_input_is_named_and_makes_no_folder(
    start, tmp_path, target, options, words
):
    with pytest.raises(CrowError, match=words):
        start(target, **options)
    assert not (tmp_path / "found").exists()
