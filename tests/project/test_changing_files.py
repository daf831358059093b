"""A label stays with its picture while files are overwritten, tagged and copied."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from pictures import draw, draw_source, fail, succeed
from PIL import Image, PngImagePlugin
from projects import confirmed, labels
from tiny_models import write_tiny_dinov2

from crowlib import Project
from crowlib.data.images import UnreadableImage, pixel_digests

NAMES = [f"{colour}-{n}.jpg" for colour in ("green", "red") for n in range(3)]
ANSWERS = {"red-0.jpg": "fox", "green-0.jpg": "frog"}


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return write_tiny_dinov2(tmp_path_factory.mktemp("weights"))


class Card:
    """A camera's card and its project, from either images or features beside them."""

    def __init__(self, weights, given):
        self.given, self.options = given, ("--cache", "cache")
        draw_source(Path("source"), {"a": "red", "b": "green"}, per_class=2)
        for seed, name in enumerate(NAMES):
            draw(file := Path("card", name), name.partition("-")[0], seed)
            Image.open(file).convert("RGB").save(file, "JPEG")
        if not given:
            self.options += ("--weights", weights, "--backbone", "dinov2-small")
        self.discover()
        self.project = Project("found", cache="cache")
        self.project.label(ANSWERS)

    def images(self, folder):
        if not self.given:
            return folder
        paths = sorted(p.relative_to(folder) for p in Path(folder).rglob("*.*g"))
        small = [Image.open(folder / p).resize((3, 3)) for p in paths]
        features = np.array(small, float).reshape(len(paths), -1)
        owners = [path.parent.name for path in paths]
        file = Path(folder, "features.npz")
        np.savez(file, features=features, paths=[*map(str, paths)], labels=owners)
        return file

    def discover(self):
        sides = self.images(Path("source")), self.images(Path("card"))
        succeed("discover", *sides, "--out", "found", *self.options)

    def add(self, folder="card"):
        return self.project.add(self.images(Path(folder)))


@pytest.fixture(params=[False, True], ids=["images", "features"])
def card(request, weights, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Card(weights, request.param)


def exported(*options):
    said = succeed("export", "found", "sorted", "--confirmed", *options)
    return {f.parent.name: f.read_bytes() for f in Path("sorted").glob("[!.]*/*")}, said


def tag(file):
    data, note = file.read_bytes(), b"rating=5"
    file.write_bytes(
        data[:2] + b"\xff\xfe\0" + bytes([len(note) + 2]) + note + data[2:]
    )


def test_an_overwritten_file_does_not_inherit_the_label(card):
    frog = Path("card/green-0.jpg").read_bytes()
    draw(Path("card/red-0.jpg"), "blue", 9)
    copies, said = exported()
    assert copies == {"frog": frog} and "now holds another picture: red-0.jpg" in said
    succeed("export", "found", "list.csv", "--format", "csv")
    assert "red-0" not in Path("list.csv").read_text()
    assert "red-0.jpg" not in card.project.files()
    now = card.project.snapshot()
    with pytest.raises(UnreadableImage, match="another picture"):
        now.pictures.image(now.rows(["red-0.jpg"])[0], "small")
    (deer,) = card.add().paths
    assert confirmed(card.project) == ANSWERS and deer not in ANSWERS
    assert card.project.files()[deer] == Path("card/red-0.jpg").resolve()


def test_the_last_copy_of_an_overwritten_picture_stays_in_its_export(card):
    before, _ = exported()
    draw(Path("card/red-0.jpg"), "blue", 9)
    assert exported()[0] == before
    draw(Path("card/green-0.jpg"), "blue", 8)
    assert "hold other pictures" in fail("export", "found", "new", "--confirmed")


@pytest.mark.parametrize("step", [Card.add, Card.discover])
def test_files_that_trade_names_take_their_labels_along(card, step):
    one, other = (Path("card", name) for name in ANSWERS)
    pictures = {"fox": one.read_bytes(), "frog": other.read_bytes()}
    one.write_bytes(pictures["frog"]), other.write_bytes(pictures["fox"])
    assert exported()[0] == pictures
    step(card)
    assert confirmed(card.project) == {"green-0.jpg": "fox", "red-0.jpg": "frog"}
    assert len(labels(card.project)) == 6 and exported()[0] == pictures


@pytest.mark.parametrize("step", [Card.add, Card.discover])
def test_a_rating_or_a_lossless_format_changes_nothing(card, step):
    for name in NAMES:
        tag(Path("card", name))
    assert set(exported()[0]) == {"fox", "frog"}
    Image.open("card/red-0.jpg").save("card/red-0.png")
    Path("card/red-0.jpg").unlink()
    step(card)
    assert confirmed(card.project) == {"red-0.png": "fox", "green-0.jpg": "frog"}
    assert len(labels(card.project)) == 6


def test_an_answer_waits_for_a_picture_that_returns_with_a_rating(card):
    shutil.move("card/red-0.jpg", "away.jpg")
    draw(Path("card/red-0.jpg"), "blue", 9)
    card.discover()
    assert confirmed(card.project) == {"green-0.jpg": "frog"}
    tag(shutil.move("away.jpg", Path("card/back.jpg")))
    card.discover()
    assert confirmed(card.project) == {"green-0.jpg": "frog", "back.jpg": "fox"}


@pytest.mark.parametrize("inside", ["", "2024/"])
def test_images_copied_to_a_new_drive_are_the_same_rows(card, inside):
    shutil.copytree("card", f"drive/{inside}")
    shutil.copy("card/red-1.jpg", "drive/second copy.jpg")
    added = card.add("drive")
    assert added.paths == ["second copy.jpg"] and len(added.moved) == 6
    shutil.rmtree("card")
    assert confirmed(card.project) == {inside + p: name for p, name in ANSWERS.items()}
    assert set(exported()[0]) == {"fox", "frog"}
    card.project.undo()
    assert confirmed(card.project) == ANSWERS


def test_what_counts_as_the_same_pixels(tmp_path):
    values = np.random.default_rng(0).integers(0, 200, (20, 30))
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Keywords", "fox")
    plain = Image.fromarray(values.astype(np.uint8))
    plain.save(tmp_path / "a.png"), plain.save(tmp_path / "b.png", pnginfo=notes)
    plain.save(tmp_path / "c.tif"), plain.save(tmp_path / "d.jpg", quality=100)
    plain.putpixel((0, 0), 255), plain.save(tmp_path / "e.png")
    for name, level in (("f.png", 7000), ("g.png", 12000)):
        Image.fromarray((values + level).astype(np.uint16)).save(tmp_path / name)
    digests = pixel_digests(sorted(tmp_path.iterdir()))
    assert len(set(digests[:3])) == 1 and len(set(digests)) == 5


@pytest.mark.parametrize("copy", ["sorted", "mail"])
def test_deleting_a_copy_that_was_added_loses_no_image(card, copy):
    before, _ = exported()
    shutil.copytree("card", "mail")
    assert not card.add(copy).paths
    shutil.rmtree(copy)
    assert all(file.exists() for file in card.project.files().values())
    assert exported()[0] == before and card.project.snapshot().pictures.image(
        0, "small"
    )


def test_a_training_export_moves_a_last_copy_out_of_the_loaders_way(card):
    exported("--format", "huggingface")
    fox = Path("sorted/train/red-0.jpg").read_bytes()
    draw(Path("card/red-0.jpg"), "blue", 9)
    card.discover()
    card.project.label({"red-0.jpg": "deer"})
    assert "original is gone" in exported("--format", "huggingface")[1]
    assert Path("sorted/.last-copies/train/red-0.jpg").read_bytes() == fox
    assert Path("sorted/train/red-0.png").exists()


def test_a_new_folder_under_the_old_name_does_not_mislead(card, tmp_path):
    before, _ = exported()
    for name in ("card", "found"):
        shutil.move(name, Path("2023", name))
    draw(Path("card/red-0.jpg"), "blue", 9)
    files = Project("2023/found").files()
    assert files["red-0.jpg"].read_bytes() == before["fox"] and len(files) == 6


@pytest.mark.parametrize("card", [False], indirect=True)
def test_a_class_stays_one_when_its_folder_in_the_source_is_spelt_otherwise(card):
    card.project.rename("fox", "Vulpes sp.")
    succeed("export", "found", "source", "--confirmed")
    card.discover()
    succeed("export", "found", "source", "--confirmed")
    assert {f.name for f in Path("source").iterdir()} == {
        "a",
        "b",
        "frog",
        "Vulpes sp_",
    }
    assert "Vulpes sp_" not in set(card.project.classes().name)
