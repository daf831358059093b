"""The project owns each image's side, and an export survives a move."""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pictures import fail, succeed
from PIL import Image, ImageOps
from projects import CENTRES, WIDTH, discover, labels, save_features

from crowlib import CrowError, Project

SHOPS = Path(__file__).parents[3] / "shared/data/grocery/shops-a"


def sides(project, split="50/25/25", **options):
    """Export to a new file, and return each image's side."""
    home = project.folder.parent
    file = home / f"{len([*home.iterdir()])}.csv"
    project.export(file, "csv", split=split, **options)
    rows = pd.read_csv(file)
    return dict(zip((Path(path).name for path in rows.path), rows.split, strict=True))


def train(found):
    return {name for name, side in found.items() if side == "train"}


def test_a_split_is_even_in_each_class_and_lasts(project, tmp_path):
    first = sides(project)
    counts = Counter(side for name, side in first.items() if name.startswith("eel"))
    assert counts == {"train": 6, "val": 3, "test": 3}
    project.label({"ant-0.png": "bee", "eel-0.png": "eel", "dog-1.png": "cat"})
    assert sides(project) == first
    project.undo()
    discover(tmp_path, "--classes", 5)
    project.add(save_features(tmp_path / "later/b.npz", ["ant", "gnu"], 8, start=50))
    later = sides(project)
    assert first.items() < later.items()
    counts = Counter(side for name, side in later.items() if name.startswith("gnu"))
    assert counts == {"train": 4, "val": 2, "test": 2}


def test_other_percentages_take_nothing_from_train(project):
    first = sides(project)
    two = sides(project, "25/75")
    assert train(two) == train(first) and set(two.values()) == {"train", "val"}
    assert sides(project) == first
    more = sides(project, "75/25")
    assert train(first) < train(more) and len(train(more)) == 54
    assert train(sides(project)) == train(more)


def test_only_a_new_draw_does(project, tmp_path):
    project.export(out := tmp_path / "out", split="50/25/25")
    first = sides(project)
    with pytest.raises(CrowError, match="would remove"):
        project.export(out, split="50/25/25", redraw=True, may_remove=False)
    assert sides(project) == first
    succeed("export", project.folder, out, "--split", "50/25/25", "--redraw")
    second = {file.name: file.parts[-3] for file in out.glob("*/*/*.png")}
    assert train(second) != train(first) and len(train(second)) == 36
    assert sides(project) == second != sides(project, redraw=True)


def test_a_damaged_side_is_reported(project):
    sides(project)
    with closing(sqlite3.connect(project.folder / "project.db")) as sql, sql:
        sql.execute("update sides set side = 'trair' where side = 'train'")
    with pytest.raises(CrowError, match="is damaged"):
        sides(project)


def test_the_summary_counts_confirmed_labels(project, tmp_path):
    first, now = sides(project), labels(project)
    tested = [name for name, side in first.items() if side == "test"]
    project.label({name: now[name] for name in tested[:2]})
    text = succeed("export", project.folder, tmp_path / "out", "--split", "50/25/25")
    assert "36 train (0 confirmed), 18 val (0 confirmed)" in text
    assert "18 test (2 confirmed)" in text and "crow's guesses" in text


def test_a_rare_class_has_a_folder_and_if_possible_an_image_on_every_side(
    project, tmp_path
):
    sizes = {"ant": 12, "bee": 3, "cat": 2, "dog": 1}
    project.label({f"{k}-{n}.png": k for k, size in sizes.items() for n in range(size)})
    out = tmp_path / "out"
    text = succeed("export", project.folder, out, "--split", "80/10/10", "--confirmed")
    counts = {
        side: [len([*(out / side / kind).iterdir()]) for kind in sizes]
        for side in ("train", "val", "test")
    }
    assert counts == {"train": [10, 1, 1, 1], "val": [1, 1, 1, 0], "test": [1, 1, 0, 0]}
    assert "No image in test for 2 classes: cat" in text and "allow_empty" in text


def test_ultralytics_without_val_is_refused(project, tmp_path):
    project.label({"ant-0.png": "ant", "bee-0.png": "bee"})
    options = "--format", "ultralytics", "--confirmed"
    assert "needs images in val" in fail(
        "export", project.folder, tmp_path / "o", *options
    )
    assert not (tmp_path / "o").exists()


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("name", ["folders", "huggingface", "csv"])
def test_an_export_moves_with_its_project(
    project, tmp_path, tmp_path_factory, move, name
):
    project.export(tmp_path / "out", name, split="50/25/25")
    first, home = sides(project), tmp_path_factory.mktemp("moved") / "home"
    move(tmp_path, home)
    moved = Project(home / "found")
    assert moved.last_export()["out"].startswith(str(home))
    moved.rename("ant", "emmet")
    done = moved.export(home / "out", name, split="50/25/25")
    assert done.n_removed == done.n_copied == 12 * (name == "folders")
    assert sides(moved) == first


def textures(count):
    for seed in range(count):
        noise = np.random.default_rng(seed).integers(0, 256, (9, 12, 3), np.uint8)
        yield Image.fromarray(noise).resize((240, 180), Image.Resampling.BICUBIC)


def photographs(count):
    if not SHOPS.exists():
        pytest.skip("needs the grocery photographs")
    return [Image.open(file) for file in sorted(SHOPS.rglob("*.jpg"))[::40][:count]]


def write_batch(folder, pictures, seed):
    """By the features, a picture is as near to one other as to its own copies."""
    folder.mkdir()
    for name, picture in pictures.items():
        picture.save(folder / name)
    groups = np.array([int(name.partition("-")[0]) // 2 for name in pictures])
    noise = np.random.default_rng(seed).standard_normal((len(groups), WIDTH))
    features = CENTRES[0] + CENTRES[1 + groups] + 0.1 * noise
    np.savez(folder / "rows.npz", features=features, paths=[*pictures])
    return folder / "rows.npz"


@pytest.mark.parametrize("source", [textures, photographs])
def test_cropped_and_mirrored_copies_stay_on_one_side(tmp_path, source):
    first, later = {}, {}
    for number, picture in enumerate(source(12)):
        width, height = picture.size
        corner = picture.crop((0, 0, 0.7 * width, 0.8 * height))
        first[f"{number}-a.jpg"] = picture
        first[f"{number}-b.jpg"] = ImageOps.mirror(corner if number % 2 else picture)
        later[f"{number}-c.jpg"] = ImageOps.crop(picture, height // 10)
    rows = write_batch(tmp_path / "first", first, 0)
    succeed(
        "discover", rows, "--out", tmp_path / "found", "--cache", tmp_path / "cache"
    )
    project = Project(tmp_path / "found")
    project.label(dict.fromkeys(first, "thing"))
    assert project.table().duplicate_of.isna().all()
    before = sides(project)
    assert Counter(before.values()) == {"train": 12, "val": 6, "test": 6}
    project.add(write_batch(tmp_path / "later", later, 1))
    for found in (sides(project), sides(project, redraw=True)):
        families = {(name.partition("-")[0], side) for name, side in found.items()}
        assert len(found) == 36 and len(families) == 12


def test_frames_of_a_fixed_camera_are_no_copies(tmp_path):
    (scene,), frames = textures(1), {}
    for number in range(12):
        frames[f"{number}-a.jpg"] = frame = scene.copy()
        frame.paste("black", (40 + 12 * number, 80, 52 + 12 * number, 92))
    rows = write_batch(tmp_path / "frames", frames, 0)
    succeed(
        "discover", rows, "--out", tmp_path / "found", "--cache", tmp_path / "cache"
    )
    (project := Project(tmp_path / "found")).label(dict.fromkeys(frames, "fox"))
    assert Counter(sides(project).values()) == {"train": 6, "val": 3, "test": 3}


def test_a_training_image_that_is_saved_again_stays_in_train(project, tmp_path):
    before, file = train(sides(project)), tmp_path / "photos/target.npz"
    saved = dict(np.load(file))
    np.savez(file, **saved | {"features": saved["features"] + 1e-3})
    discover(tmp_path)
    assert train(sides(project)) == before
