"""Scores against labels that the user holds, and counts corrected by a spot check."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from pictures import draw_target, fail, succeed
from projects import labels, labels_of, truth

from crowlib import CrowError, Project, discover
from crowlib.cli import main
from crowlib.evaluation import sampling
from crowlib.evaluation.counts import Checked, corrected_counts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_scores_by_hand(project):
    """Of four ants, one is said to be a bee; of three dogs, one is an ant."""
    held = {f"ant-{n}.png": "ant" for n in range(3)} | {"bee-0.png": "ant"}
    held |= {
        "dog-0.png": "dog",
        "dog-1.png": "dog",
        "ant-9.png": "dog",
        "cat-0.png": None,
    }
    before = (project.folder / "project.db").read_bytes()
    found = project.evaluate(held)
    assert (project.folder / "project.db").read_bytes() == before
    assert (found.accuracy, found.known, found.new) == pytest.approx(
        (5 / 7, 3 / 4, 2 / 3)
    )
    assert found.h_score == pytest.approx(12 / 17)
    assert found.classes.to_numpy().tolist() == [
        ["ant", 4, 3 / 4, 3 / 4, None],
        ["dog", 3, 1, 2 / 3, *labels_of(project, "dog")],
    ]
    assert found.confusions.to_numpy().tolist() == [
        ["ant", "bee", 1],
        ["dog", "ant", 1],
    ]


def test_a_name_must_be_right_but_the_h_score_matches_it(project):
    project.rename(*labels_of(project, "dog"), "wolf")
    project.rename("ant", "Formica")
    project.label({"eel-0.png": None})
    found = project.evaluate(pd.Series({path: truth(path) for path in labels(project)}))
    assert found.accuracy == pytest.approx(59 / 72) and found.confirmed == 1
    assert (found.known, found.new) == pytest.approx((1, 35 / 36))
    assert found.confusions.to_numpy().tolist() == [
        ["dog", "wolf", 12],
        ["eel", None, 1],
    ]


def test_truth_files(project, tmp_path):
    (file := tmp_path / "elsewhere/truth.csv").parent.mkdir()
    file.write_text("Label;Path\nAnt;./ant-0.png\nAnt;bee-0.png\nAnt;other.png\n")
    text = succeed("evaluate", project.folder, file)
    assert "Accuracy 50.0% on 2 images" in text and "Passed over 1 image" in text
    assert project.evaluate(tmp_path / "photos/target.npz").accuracy == 1
    file.write_text("path,label\nother.png,ant\n")
    assert "no image in common" in fail("evaluate", project.folder, file)
    assert "does not exist" in fail("evaluate", project.folder, tmp_path / "gone")
    for bad, words in [
        ({"x": "ant"}, "unknown image"),
        ({}, "no image"),
        ([], "not list"),
    ]:
        with pytest.raises(CrowError, match=words):
            project.evaluate(bad)


def test_class_folders_of_copies_go_by_their_pictures(tmp_path):
    files = sorted(draw_target(tmp_path / "new", {"red": 6, "blue": 6}).iterdir())
    kinds = [truth(file.name) for file in files]
    rows = np.eye(8)[[0] * 6 + [1] * 6] + np.random.default_rng(0).normal(
        0, 0.02, (12, 8)
    )
    frame = pd.DataFrame({"path": files, "features": [*rows]})
    project = discover(frame, out=tmp_path / "found", classes=2, cache=tmp_path)
    for row, kind in [(0, kinds[0]), (1, kinds[1]), (2, kinds[-1]), (7, kinds[7])]:
        (folder := tmp_path / "truth" / kind).mkdir(parents=True, exist_ok=True)
        shutil.copy(files[row], folder / f"{row}.png")
    draw_target(folder, {"green": 1})
    found = project.evaluate(tmp_path / "truth")
    assert (found.images, found.not_found, found.accuracy) == (4, 1, 0.75)


def test_equal_weights_give_the_usual_interval():
    weights = sampling.stands_for(np.ones(50), 10**7)
    assert weights == pytest.approx(np.full(50, 10**7 / 50))
    found = sampling.weighted_share(weights, np.arange(50) < 45)
    assert found == pytest.approx((0.9, 0.7819, 0.9667), abs=1e-4)


def test_weights_undo_the_unequal_chances():
    """A tenth of 1,000 images are wrong, and those are drawn three times as often."""
    rng, right, shares = np.random.default_rng(0), np.arange(1000) >= 100, []
    chance = np.where(right, 1.0, 3.0)
    for _ in range(200):
        drawn, others = np.split(np.argsort(rng.exponential(1 / chance)), [150])
        weights = sampling.stands_for(chance[drawn], 850)
        share, low, high = sampling.weighted_share(weights, right[drawn])
        true = right[others].mean()
        shares.append([right[drawn].mean(), share - true, low <= true <= high])
    unweighted, error, covered = np.mean(shares, axis=0)
    assert unweighted < 0.8 and abs(error) < 0.005 and covered >= 0.93


@pytest.fixture(scope="module")
def overlapping(tmp_path_factory):
    """Four classes of 400 to 15 images, of which about a seventh are labelled wrongly."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("counts")
    names, sizes = np.array(["deer", "boar", "fox", "lynx"]), [400, 130, 55, 15]

    def frame(codes):
        features = np.eye(16)[codes] + 0.38 * rng.standard_normal((len(codes), 16))
        sites = rng.choice(["north", "south"], len(codes))
        return pd.DataFrame(
            {"features": [*features], "label": names[codes], "site": sites}
        )

    source, target = frame(np.arange(40) % 4), frame(np.repeat(range(4), sizes))
    return discover(source, target, folder, known_only=True, cache=folder).folder


@pytest.fixture
def wild(overlapping, tmp_path):
    return Project(shutil.copytree(overlapping, tmp_path / "wild"))


def check(project, n, seed=0):
    held = project.table().set_index("path").given_label
    project.label(held[project.audit(n, seed=seed)])
    return held.value_counts()


def test_the_intervals_cover_the_truth_and_the_estimates_beat_the_labels(wild):
    table, plain = wild.table(), wild.counts().set_index("label")
    assert " ".join(plain) == "images estimate low high" and plain.low.isna().all()
    true, accuracy = (
        table.given_label.value_counts(),
        (table.label == table.given_label),
    )
    by_site = (
        table.groupby(["site", "given_label"]).size().rename_axis(["site", "label"])
    )
    covered, errors = [], []
    for seed in range(20):
        wild.rename("fox", "fox")  # Undoing this also drops the sample.
        check(wild, 100, seed)
        whole, parts = wild.counts().set_index("label"), wild.counts("site")
        parts = parts.set_index(["site", "label"])
        covered += [*true[whole.index].between(whole.low, whole.high)]
        covered += [*by_site[parts.index].between(parts.low, parts.high)]
        errors.append((whole.estimate - true).abs().mean())
        assert whole.estimate.sum() == pytest.approx(600, abs=1)
        wild.undo()
        wild.undo()
    assert accuracy.mean() < 0.93 and np.mean(covered) >= 0.9
    assert np.mean(errors) < 0.6 * (plain.images - true).abs().mean()


def test_a_check_asks_more_about_doubtful_images(wild):
    confidence = wild.table().set_index("path").confidence
    assert confidence[wild.audit(100, seed=0)].mean() < confidence.mean() - 0.02


def test_later_steps_keep_the_estimates_unless_they_change_what_is_counted(wild):
    true = check(wild, 100)
    before = wild.counts().set_index("label")
    wild.label(wild.table().set_index("path").given_label[wild.ask(5)])
    after = wild.counts().set_index("label")
    assert after.estimate.equals(before.estimate) and not after.images.equals(
        before.images
    )
    wild.merge(["lynx"], into="fox")
    merged = wild.counts().set_index("label")
    assert merged.low["fox"] <= true[["fox", "lynx"]].sum() <= merged.high["fox"]
    for step, words in [
        (wild.split, "split"),
        (lambda _: wild.add(np.eye(16)), "added"),
    ]:
        step("deer")
        assert wild.counts().estimate.isna().all()
        assert words in wild.counts().attrs["uncorrected"]
        wild.undo()
    wild.label(wild.table().set_index("path").given_label)
    exact = wild.counts().set_index("label")
    assert exact.low.equals(exact.high) and exact.low.to_dict() == true.to_dict()


def test_a_check_without_errors_still_allows_for_some():
    """No image of 150 is wrong, which happens about one time in four with 20 wrong."""
    labelled, none = np.full((1, 8), 231), np.zeros(150, int)
    labels, weights = np.arange(150) % 8, np.full(150, 1848 / 150)
    found = corrected_counts(
        labelled, labelled / 300, Checked(none, labels, labels, weights)
    )
    assert found.estimate == pytest.approx(labelled, abs=1)
    assert (found.low <= 211).all() and (found.high >= 251).all()


def test_withdrawn_and_missing_answers_are_not_taken_for_certain(wild):
    aside = wild.table().query("given_label == 'deer'").path[:100]
    wild.label(dict.fromkeys(aside))
    sample, held = wild.audit(100, seed=0), wild.table().set_index("path").given_label
    wild.label(held[sample[:3]])
    assert "only 3 of" in wild.counts().attrs["uncorrected"]
    wild.label(held[sample[3:90]])
    wild.put_back(aside)
    found = wild.counts().set_index("label")
    assert (
        found.low["deer"] <= 400 <= found.high["deer"]
        and found.attrs["unanswered"] == 10
    )


def test_a_series_with_a_shuffled_index_is_not_taken_for_paths(wild):
    held = wild.table().given_label
    assert wild.evaluate(held).accuracy == (held == wild.table().label).mean()
    with pytest.raises(CrowError, match="may not be paths"):
        wild.evaluate(held.sample(frac=1, random_state=0))


def test_the_command_writes_csv_into_a_pipe(wild, capsys):
    assert main(["counts", str(wild.folder)]) == 0
    assert "no spot check" in capsys.readouterr().err
    check(wild, 30)
    assert main(["counts", str(wild.folder), "--by", "site", "--by", "batch"]) == 0
    written = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert " ".join(written) == "site batch label images estimate low high"
    assert written.high.tolist() == wild.counts(["site", "batch"]).high.tolist()
    assert "unknown column 'place'" in fail("counts", wild.folder, "--by", "place")
