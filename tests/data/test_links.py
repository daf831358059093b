"""Links between folders, and the folders that a scan passes over."""

import itertools

import pytest
from pictures import draw_source, draw_target, succeed
from tiny_models import write_tiny_dinov2

import crowlib
from crowlib.core.errors import CrowError
from crowlib.data.csvfiles import read_own_csv
from crowlib.data.files import find_images, require_images, without
from crowlib.data.labelled import list_domain


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Make empty files, and links from ``name -> place``."""
    monkeypatch.chdir(tmp_path)

    def make(*entries):
        for name, _, place in (entry.partition(" -> ") for entry in entries):
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(place) if place else path.touch()
        return tmp_path

    return make


@pytest.mark.parametrize("place", ["..", "../..", "/", ".", "../in/.."])
def test_a_link_to_a_folder_above_is_reported_and_not_followed(make, place):
    home = make("in/a.png", "private/b.png", f"in/up -> {place}")
    files = find_images(home / "in")
    assert (files.paths, [*files.ignored]) == (["a.png"], ["up/"])


def test_nor_above_a_linked_folder_or_a_linked_root(make):
    home = make(
        *("disk/in/a.png", "far/away/b.png", "far/private/c.png", "me/private/d.png"),
        *("me/in -> ../disk/in", "disk/in/home -> ../../me"),
        *("disk/in/more -> ../../far/away", "far/away/up -> .."),
    )
    files = find_images(home / "me/in")
    assert files.paths == ["a.png", "more/b.png"]
    assert [*files.ignored] == ["home/", "more/up/"]


def test_folders_that_link_to_each_other_are_each_read_once(make):
    links = (f"{a}/0to{b} -> ../{b}" for a, b in itertools.permutations(range(12), 2))
    files = find_images(make(*(f"{n}/a.png" for n in range(12)), *links))
    assert files.paths == sorted(f"{n}/a.png" for n in range(12))
    assert len(files.ignored) == 132
    assert files.ignored["3/0to7/"] == "the same folder as 7/"


def test_only_ignored_folders_that_hold_images_are_listed(make):
    home = make(
        *("cat/1.png", "Recycler/1.png", "cat/.old/deep/1.png", ".git/config"),
        *("__MACOSX/cat/._1.png", ".crow-unfinished1/1.png", "@eaDir/notes.txt"),
        *(".store/1.png", "dog -> .store", "a.photoslibrary/resources/1.png"),
    )
    files = find_images(home)
    assert files.paths == ["cat/1.png", "dog/1.png"]
    assert [*files.ignored] == ["Recycler/", "a.photoslibrary/resources/", "cat/.old/"]


def test_an_empty_result_names_what_was_ignored(make):
    with pytest.raises(
        CrowError, match=r"holds no images.*Ignored 1 folder: Recycler/"
    ):
        require_images(find_images(make("Recycler/1.png")))


@pytest.mark.parametrize(
    ("leave_out", "gone"),
    [
        (["known"], {"cat/1.png", "one.png", "cat/.old/"}),
        (["alias/"], {"cat/1.png", "one.png", "cat/.old/"}),
        (["in/a.png", "alias/dog/1.png"], {"a.png", "one.png"}),
        (["in/sub"], {"sub/b.png"}),
        ([".", "in", "nowhere"], set()),
        (["in/a.png", "in/sub/b.png", "in/cat/1.png", "in/one.png"], set()),
    ],
)
def test_files_and_folders_are_left_out_by_their_real_paths(make, leave_out, gone):
    home = make(
        *("known/cat/1.png", "known/cat/.old/1.png", "known/dog/1.png"),
        *("in/a.png", "in/sub/b.png", "alias -> known"),
        *("in/cat -> ../known/cat", "in/one.png -> ../alias/dog/1.png"),
    )
    files = find_images(home / "in")
    left = without(files, leave_out)
    assert {*files.paths, *files.ignored} - {*left.paths, *left.ignored} == gone


def test_a_domain_takes_in_no_other_and_warns_of_what_it_ignores(make):
    home = make(
        *("lab/cat/1.png", "field/cat/2.png", "field/Recycler/3.png"),
        *("field/up -> ..", "field/lab -> ../lab"),
    )
    found = list_domain(home, "field", None, ["lab", "field"])
    assert found.files.paths == ["cat/2.png"]
    (warning,) = found.warnings
    assert "Ignored 2 folders: Recycler/" in warning and "up/" in warning


def test_every_command_goes_by_these_rules(make):
    home = make("in/up -> ..", "in/known -> ../source", "more/red -> ../source/red")
    weights = write_tiny_dinov2(home / "weights")
    draw_source(home / "source", {"red": "red", "blue": "blue", "Recycler": "green"})
    for folder, kind in ("in", "red"), ("in/.old", "blue"), ("more/.old", "blue"):
        draw_target(home / folder, {kind: 4})
    draw_target(home / "more", {"green": 2})
    shared = "--weights", weights, "--cache", "cache"
    options = *shared, "--backbone", "dinov2-small", "--classes", 2

    def paths(file):
        return [row["path"] for row in read_own_csv(home / file)]

    said = succeed("discover", "source", "in", "--out", "out", *options)
    assert "Ignored 3 folders" in said and "Recycler/" in said
    own = paths("out/predictions.csv")
    assert len(own) == 4
    assert paths("out/skipped.csv") == [".old/", "up/", f"{home}/source/Recycler/"]

    said = succeed("add", "out", "more", *shared)
    assert "Added 2 images" in said and "Ignored 1 folder: .old/" in said

    assert "up/" in succeed("predict", "out", "in", "--out", "a.csv", *shared)
    assert paths("a.skipped.csv") == [".old/", "known/Recycler/", "up/"]

    (home / "list.csv").write_text(f"path,label\nin/{own[0]},red\n")
    (home / "in/known").unlink()
    succeed("discover", "list.csv", "in", "--out", "listed", *options)
    assert paths("listed/predictions.csv") == own[1:]

    with pytest.warns(UserWarning, match="Recycler/"):
        found = crowlib.embed_folder(
            "source", backbone="dinov2-small", weights=weights, cache="cache"
        )
    assert [*found.skipped] == ["Recycler/"]
