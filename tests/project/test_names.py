"""Suggested names, names as SOURCE, and search.

The backbone is a stand-in that puts each animal's name near that animal's features, and,
like a real one, far from all images.
"""

import shutil

import numpy as np
import pytest
from painted import wait_until
from pictures import draw_source, draw_target, fail, succeed
from projects import CENTRES, KINDS, labels_of, save_features, truth
from tiny_models import write_tiny_dinov2
from workflow import REPOSITORY

from crowlib import Project
from crowlib.core.arrays import unit_rows
from crowlib.core.defaults import DISCOVER_BACKBONE
from crowlib.core.errors import CrowError
from crowlib.core.vocabulary import Vocabulary
from crowlib.data.name_lists import is_name_list, read_names
from crowlib.features import nouns, text
from crowlib.project.inputs.backbone import choose_backbone

RELEASED = REPOSITORY / "tests/released"


class Reader:
    def __init__(self, spec, device):
        self.spec = spec

    def __call__(self, texts):
        meanings = {kind: 0.3 * CENTRES[n] for n, kind in enumerate(KINDS)}
        meanings["object"] = 0.1 * CENTRES[: len(KINDS)].sum(axis=0)
        return unit_rows([CENTRES[-1] + meanings.get(t.lower(), 0) for t in texts])

    def names(self, names):
        yield self(names)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Ants, bees and cats are known; dogs, eels and foxes are new."""
    monkeypatch.setattr(text, "TextEncoder", Reader)
    words = ["dog", "eel", "gnu", "teapot"]
    rows = Reader(None, None)([*words, "object"])
    monkeypatch.setattr(nouns, "english_names", lambda: words)
    monkeypatch.setattr(
        nouns, "shipped", lambda: Vocabulary(words, rows[:-1], rows[-1])
    )
    monkeypatch.setattr(
        "huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path / "assets"
    )
    monkeypatch.chdir(tmp_path)
    save_features(tmp_path / "source.npz", KINDS[:3], 5, start=900)
    save_features(tmp_path / "target.npz", KINDS[:6], 12)
    (tmp_path / "names.txt").write_text("ant\nbee\ncat\n")
    return tmp_path


def command(source="source.npz", *options, backbone="siglip-base"):
    chosen = ("--backbone", backbone) if backbone else ()
    usual = "--out", "found", "--cache", "cache", "--classes", 6
    return "discover", source, "target.npz", *usual, *chosen, *options


def suggested(project, kind):
    (label,) = labels_of(project, kind)
    return project.classes().set_index("name").suggested[label]


def test_new_classes_get_the_names_that_suit_them_and_keep_their_labels(
    home, monkeypatch
):
    said = succeed(*command())
    assert "12 images dog" in said
    assert "12 images (no name suits it)" in said
    assert "eel" in (home / "found/report.html").read_text()
    monkeypatch.delattr(text, "TextEncoder")  # No model is needed from here on.
    project = Project("found")
    found = [suggested(project, kind) for kind in ("ant", "dog", "eel", "fox")]
    assert found == [(), ("dog",), ("eel",), ()]
    (label,) = labels_of(project, "dog")
    assert label.startswith("novel_")
    project.rename(label, "dog")
    project.add(save_features(home / "later/more.npz", ["gnu"], 12, start=100))
    assert [suggested(project, kind) for kind in ("dog", "gnu")] == [(), ("gnu",)]
    assert "images dog" not in succeed(*command())  # A second run knows it is named.


def test_on_another_backbone_the_result_does_not_wait_for_the_nouns():
    assert "review will suggest" in succeed(*command(backbone="clip-vit-b16"))
    project = Project("found", cache="cache")
    assert suggested(project, "dog") == ()
    with project.background():
        wait_until(lambda: (work := project.status.work) and work.outcome is not None)
    assert (
        suggested(Project("found"), "dog") == ("dog",) and len(project.history()) == 1
    )
    assert "12 images dog" in succeed(*command(backbone="clip-vit-b16"))


def test_the_users_vocabulary_takes_the_general_ones_place(home):
    (home / "words.txt").write_text("Fox\nAnt\nEel\n")
    succeed(*command("source.npz", "--vocabulary", "words.txt"))
    project = Project("found")
    assert [suggested(project, kind) for kind in ("dog", "fox")] == [(), ("Fox",)]
    assert "Suggested" not in succeed(*command("source.npz", "--no-suggestions"))
    assert not Project("found").classes().suggested.any()


def test_a_name_that_no_image_has_gets_a_question(home):
    (home / "words.txt").write_text("Ant\nDog\nHen\n")
    succeed(*command("source.npz", "--vocabulary", "words.txt"))
    project = Project("found")
    project.merge(
        [*labels_of(project, "dog"), "ant"]
    )  # Now nothing else points to them.
    project.rename("bee", "wasp")
    now = project.snapshot()
    asked = {truth(now.paths(q.images)[0]): q.names for q in now.questions(4)[::-1]}
    assert asked["dog"] == ["Dog"]
    assert truth(project.ask(4)[3]) == "dog"
    assert sorted(project.ask(100)) == sorted(project.table().path)


def test_names_alone_give_the_known_classes_and_the_others_are_still_found(home):
    (home / "names.txt").write_text("cat\nant\nhen\nbee\n")
    said = succeed(*command("names.txt"))
    assert 'No image suits "hen"' in said
    project = Project("found")
    assert [labels_of(project, kind) for kind in KINDS[:3]] == [
        {"ant"},
        {"bee"},
        {"cat"},
    ]
    new = [labels_of(project, kind) for kind in KINDS[3:6]]
    assert set.union(*new) == {"novel_1", "novel_2", "novel_3"}
    project.label({"ant-0.png": "bee"})
    assert labels_of(project, "ant") >= {"bee"}


def test_names_help_classes_with_few_images_and_numbers_change_nothing(home):
    rows = np.load(save_features(home / "one/source.npz", KINDS[:3], 1, 900))[
        "features"
    ]
    np.savez("named.npz", features=rows, labels=["ant", "bee", "007"])
    assert 'went by the names "ant", "bee".' in succeed(*command("named.npz"))
    np.savez("numbered.npz", features=rows, labels=["005", "006", "007"])
    tables = []
    for backbone in ("siglip-base", "dinov2-small"):
        shutil.rmtree("found")
        succeed(*command("numbered.npz", backbone=backbone))
        tables.append(Project("found").table())
    assert tables[0].equals(tables[1])


def test_search():
    succeed(*command())
    project = Project("found")
    assert project.reads_text
    assert {truth(path) for path in project.search("eel", n=12)} == {"eel"}
    assert len(project.search("eel", n=1000)) == 72
    assert succeed("search", "found", "eel", "-n", 3).split() == project.search(
        "eel", 3
    )
    assert "needs some words" in fail("search", "found", " ")


def test_what_needs_text_says_so_before_any_work(home):
    plain = {"backbone": "dinov2-small"}
    for arguments in (
        command("names.txt", **plain),
        command("source.npz", "--vocabulary", "names.txt", **plain),
    ):
        assert "needs a backbone that reads text" in fail(*arguments)
    succeed(*command(backbone=None))
    assert not Project("found").reads_text
    assert "made from precomputed features" in fail("search", "found", "eel")
    old = shutil.copytree(RELEASED / "v1-output", home / "old") / "found"
    with pytest.raises(CrowError, match="dinov2-small does not"):
        Project(old).search("eel")


def test_features_of_another_width_are_refused():
    np.savez("target.npz", features=np.eye(8))
    assert "siglip-base has 32 features per image" in fail(*command("names.txt"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n \n", "is empty"),
        (b"ant\n--\n", "line 2: the name '--' is empty"),
        (b"sea lion\nant\nSea_Lion", "line 3: the name 'Sea_Lion' is repeated; line 1"),
        ("crème".encode("latin-1"), "not UTF-8"),
    ],
)
def test_bad_lists_of_names(home, content, cause):
    (home / "names.txt").write_bytes(content)
    assert cause in fail(*command("names.txt"))
    assert cause in fail(*command("source.npz", "--vocabulary", "names.txt"))


def test_names_as_people_save_them(home):
    file = home / "names.txt"
    file.write_bytes("\ufeff007\r\n\r\n  sea\u00a0lion \r\ncre\u0300me, sour".encode())
    assert is_name_list(file)
    assert read_names(file) == ["007", "sea lion", "crème, sour"]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("road\nbike path, paved", True),
        ("bike path, paved\nbike path, gravel", True),
        ("path, paved\nroad", True),
        ("road, wet\ntrail; path", True),
        ("path\nlabel", True),
        ("# path, label and so on, as in a.jpg\nroad", True),
        ("path;label\nscan;cat", False),
        ('My scans\n"Class", "File name"\ncat, scan', False),
        ("path\tkind\nscan\tcat", False),
        ("a b.JPG,cat", False),
    ],
)
def test_names_are_told_from_a_list_of_images(home, content, names):
    (home / "names.txt").write_text(content)
    assert is_name_list(home / "names.txt") == names


def test_no_backbone_is_guessed(home):
    draw_source(home / "a", {"disc": "red", "square": "green"}, per_class=2)
    draw_target(home / "b", {"red": 3, "green": 3})
    usual = "--out", "out", "--cache", "cache"
    for given in (
        ("names.txt", "target.npz"),
        ("a", "target.npz"),
        ("source.npz", "b"),
        ("source.npz", "target.npz", "--vocabulary", "names.txt"),
    ):
        assert "need --backbone" in fail("discover", *given, *usual)
    chosen = choose_backbone(None, None, None, has_features=False, needs_backbone=True)
    assert chosen.name == DISCOVER_BACKBONE


def test_a_project_keeps_its_backbone(home):
    weights = write_tiny_dinov2(home / "weights")
    draw_source(home / "a", {"disc": "red", "square": "green"}, per_class=2)
    draw_target(home / "b", {"red": 3, "green": 3})
    again = "discover", "a", "b", "--out", "out", "--cache", "cache"
    succeed(*again, "--backbone", "dinov2-small", "--weights", weights)
    (home / "out/model.h5").unlink()
    succeed(*again)
    assert "backbone: dinov2-small" in succeed("inspect", "out/model.h5")
    succeed("predict", "out/model.h5", "b", "--out", "b.csv", "--cache", "cache")
    shutil.rmtree(weights)
    assert "give their new place with --weights" in fail(*again)


def test_a_released_project_with_a_vocabulary(home):
    project = Project(shutil.copytree(RELEASED / "vocabulary", home / "old"))
    assert suggested(project, "dog") == ("dog",)
    assert "vocabulary/" in succeed("inspect", home / "old/model.h5")


@pytest.mark.parametrize(("known", "size"), [("ant", 12), ("ant\nbee", 1), ("hen", 12)])
def test_one_name_one_image_and_no_name_present(home, known, size):
    (home / "names.txt").write_text(known)
    save_features(home / "target.npz", ["ant"] if size == 1 else KINDS[:3], size)
    options = "--out", "found", "--cache", "c", "--backbone", "siglip-base"
    said = succeed("discover", "names.txt", "target.npz", *options)
    assert "Taking the features to be those of siglip-base" in said
    found = labels_of(Project("found"), "ant")
    assert (found == {"ant"}) == ("ant" in known)
