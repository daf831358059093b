"""From a run to a paper: files that stay true, error analysis, names and figures."""

import os
import shutil

import numpy as np
import pytest
import yaml
from pictures import succeed
from PIL import Image
from workflow import CLASSES, REPOSITORY, Workflow, blobs, toy_config, write_npz

from crowlib import CrowError, cluster_contents, load_predictions
from crowlib.artifacts.stages import read_stage
from crowlib.data.csvfiles import read_own_csv, write_csv
from crowlib.evaluation.plots import sweep_curves
from crowlib.evaluation.scores import PROBLEM, read_scores
from crowlib.experiment.plan import Plan
from crowlib.experiment.publication import describe_datasets, sweeps
from crowlib.experiment.table_folder import copy_tables

DOMAINS = "lab", "the field"
BRIEF = {"finetune": {"steps": 30}, "clustering": {"restarts": 2}}
FAILURES = "results/figures/failures/crow/precomputed/toy/lab/the field/4-2/default.jpg"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A named experiment on two sets of features, then an unnamed run on other data."""
    folder = tmp_path_factory.mktemp("publishing")
    config = toy_config(folder, noise=0.3)
    for number, name in enumerate(DOMAINS):
        write_npz(folder / "sharp", name, *blobs(number))
    dataset = config["datasets"][0]
    dataset["features"] = {
        "blurred": dataset["features"],
        "sharp": str(folder / "sharp"),
    }
    workflow = Workflow(folder, config)
    workflow.paper = {
        "experiment": "paper",
        "methods": ["crow", "kmeans"],
        "sweep": {"matching.threshold": [0.9]},
        "display_names": {"crow": "Our CROW", "toy": "Insects"},
    }
    workflow.run("all", **workflow.paper)
    shutil.copytree(folder / "my features", folder / "changed")
    write_npz(folder / "changed", DOMAINS[1], *blobs(1, noise=0.5))
    changed = dataset | {"features": {"blurred": str(folder / "changed")}}
    workflow.run(datasets=[changed])
    workflow.kept = workflow.results / "experiments/paper"
    return workflow


def test_the_loader_gives_each_rows_score_after_another_run(finished):
    frame = load_predictions(finished.kept)
    rows = read_own_csv(finished.kept / "pairs.csv")
    assert len(frame) == 72 * len(rows) and 0.5 < frame.right.mean() < 1
    for row in rows:
        own = frame[
            (frame.method == row["method"])
            & (frame.variant == row["variant"])
            & (frame.backbone == row["backbone"])
            & (frame.seed == int(row["seed"]))
        ]
        assert own.truth.tolist() == blobs(1)[1].tolist()
        accuracies = 100 * own.groupby("unseen").right.mean()
        expected = [float(row["seen"]), float(row["unseen"])]
        assert accuracies.tolist() == pytest.approx(expected, abs=1e-3)
        assert (own.right == (own.scored_as == own.truth)).all()
    assert finished.table("pairs")[0]["h_score"] != rows[0]["h_score"]


def test_each_matched_cluster_shows_its_true_classes(finished, monkeypatch):
    monkeypatch.chdir(finished.folder)
    frame = load_predictions("paper", method="crow", variant="default", seed=1)
    (file,) = finished.results.glob("clusters/sharp/**/*.h5")
    stored = read_stage(file, "clusters").seeds[1]["assignments"]
    assert frame[frame.backbone == "sharp"].cluster.tolist() == stored.tolist()
    table = cluster_contents(frame).query("backbone == 'sharp'")
    assert sorted(zip(table.matched_to, table.truth, table.images, strict=True)) == [
        *(("", name, 12) for name in CLASSES[4:]),
        *((name, name, 12) for name in CLASSES[:4]),
    ]
    with pytest.raises(CrowError, match="did you mean 'crow'"):
        load_predictions("paper", method="crw")


def test_released_kept_results_still_load():
    folder = REPOSITORY / "tests/released/kept/results"
    frame = load_predictions(folder)
    for row in read_own_csv(folder / "pairs.csv"):
        own = frame[(frame.method == row["method"]) & ~frame.unseen]
        assert 100 * own.right.mean() == pytest.approx(float(row["seen"]), abs=1e-3)
    assert set(cluster_contents(frame).matched_to) >= set(CLASSES[:4])


def test_two_sets_of_features_are_two_rows_of_one_column(finished):
    summary = read_own_csv(finished.kept / "tables/summary.csv")
    assert [(line["Method"], line["Backbone"]) for line in summary] == [
        (method, backbone)
        for backbone in ("blurred", "sharp")
        for method in ("crow", "kmeans")
    ]
    assert all(line["Average"] == line["toy 4/2"] for line in summary)
    assert summary[0]["Average"] != summary[2]["Average"] == "100.0"
    tests = read_own_csv(finished.kept / "tables/significance.csv")
    assert {line["difference"] for line in tests if line["Backbone"] == "sharp"} == {
        "0.0"
    }
    text = (finished.kept / "tables/summary.tex").read_text()
    assert all(
        part in text for part in ("Our CROW", "{Insects}", r"\label{tab:summary}")
    )


def test_compare_leaves_other_data_unpaired(finished, monkeypatch, tmp_path):
    monkeypatch.chdir(finished.folder)
    assert "Our CROW" in succeed("compare", "paper", "results", "--out", tmp_path)
    line = read_own_csv(tmp_path / "compare.csv")[-1]
    assert (line["Experiment"], line["difference"]) == ("results", "")
    assert "its data are not the reference's" in line["Notes"]


@pytest.mark.parametrize("is_earlier", [False, True])
def test_compare_leaves_other_classes_unpaired(tmp_path, monkeypatch, is_earlier):
    monkeypatch.chdir(tmp_path)
    workflow = Workflow(tmp_path, toy_config(tmp_path) | BRIEF | {"seeds": [0]})
    workflow.config["methods"] = ["kmeans"]
    workflow.run(experiment="a")
    workflow.run(experiment="b", shuffle_classes=1)
    for table in workflow.results.glob("experiments/*/pairs.csv") if is_earlier else []:
        (row,) = read_own_csv(table)
        old = {column: row[column] for column in row if column not in PROBLEM}
        write_csv(table, [*old], [old.values()])
    assert "classes are not the reference's" in succeed(
        "compare", "a", "b", "--out", "."
    )
    assert [line["difference"] for line in read_own_csv(tmp_path / "compare.csv")] == [
        "",
        "",
    ]


def test_an_earlier_versions_experiment_keeps_its_predictions(tmp_path):
    workflow = Workflow(tmp_path, toy_config(tmp_path) | {"methods": ["kmeans"]})
    name = "results/predictions/kmeans/precomputed/toy/lab/the field/4-2/default.h5"
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_bytes(b"earlier")
    table = workflow.results / "experiments/old/pairs.csv"
    write_csv(table, ["h_score", "predictions"], [["47.9", name]])
    workflow.run()
    (row,) = read_own_csv(table)
    assert (row["h_score"], (tmp_path / row["predictions"]).read_bytes()) == (
        "47.9",
        b"earlier",
    )


def test_a_swept_setting_has_a_figure_and_only_its_methods_rows(finished):
    figure = finished.kept / "figures/sweeps/matching.threshold"
    assert figure.with_suffix(".threshold.pdf").read_bytes().startswith(b"%PDF")
    assert Image.open(f"{figure}.png").width > 500
    rows = read_scores(finished.kept / "pairs.csv")
    assert {r["variant"] for r in rows if r["method"] == "kmeans"} == {"default"}
    plan = Plan(finished.config | finished.paper)
    curves = sweep_curves(rows, sweeps(plan)["matching.threshold"]["points"])[
        "toy (4/2)"
    ]
    assert {name: [*curve] for name, curve in curves.items()} == {
        "crow (blurred)": [0.3, 0.9],
        "crow (sharp)": [0.3, 0.9],
    }
    assert curves["crow (sharp)"][0.3].tolist() == [100, 100]


def test_a_swept_option_starts_from_the_methods_own_default(tmp_path):
    sweep = {"options.simple.threshold_scale": [2]}
    plan = Plan(toy_config(tmp_path) | {"methods": ["crow", "simple"], "sweep": sweep})
    (found,) = sweeps(plan).values()
    assert [point[1:] for point in found["points"]] == [
        ["simple", "default", 1],
        ["simple", "threshold_scale-2", 2],
    ]


def test_only_crows_own_tables_are_replaced(tmp_path):
    workflow = Workflow(tmp_path, toy_config(tmp_path) | {"methods": ["kmeans"]})
    workflow.run("results/tables", methods=["kmeans", "crow-plus"])
    tables = workflow.results / "tables"
    (tables / "notes.txt").write_text("mine")
    (tables / "measures.md").write_text("edited")
    shutil.copy(tables / "summary.tex", tables / "submitted.tex")
    assert "measures.md is yours or was edited" in workflow.run("results/tables")
    assert (tables / "notes.txt").read_text() == "mine"
    assert (tables / "measures.md").read_text() == "edited"
    assert "crow-plus" in (tables / "submitted.tex").read_text()
    assert "crow-plus" not in (tables / "summary.tex").read_text()
    assert not (tables / "significance.tex").exists()
    (tables / "summary.csv").unlink()
    workflow.run("results/tables/summary.csv")
    assert (tables / "summary.csv").exists()


def test_an_earlier_versions_tables_are_replaced_unless_edited(tmp_path):
    made, folder = tmp_path / "made", tmp_path / "tables"
    earlier = {"all.html": "<h2>a</h2><h2>b</h2>", "a.md": "", "b.md": "", "c.md": ""}
    for place, files in (made, ["a.md"]), (folder, [*earlier, ".snakemake_timestamp"]):
        place.mkdir()
        for name in files:
            (place / name).write_text(earlier.get(name) or place.name)
            os.utime(place / name, (100, 100))
    (folder / "a.tex").write_text("edited")
    copy_tables(made, folder)
    assert {file.name: file.read_text() for file in folder.iterdir()} == {
        "a.md": "made",
        "a.tex": "edited",
        "c.md": "tables",
    }


def test_some_of_a_benchmarks_pairs_are_not_the_benchmark(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for part in {"pairs": [["amazon", "dslr"]]}, {"domains": ["amazon", "dslr"]}:
        config = {"datasets": [{"name": "office31", **part}], "methods": ["crow"]}
        (facts,) = describe_datasets(Plan(config))
        assert len(facts.pairs) == 6
    jobs = Workflow(tmp_path, config).jobs()
    (scoring,) = (job for job in jobs if job.rule == "evaluate")
    assert {case["dataset_pairs"] for case in scoring.settings["cases"]} == {6}


def test_two_domains_with_the_same_rows_are_refused(tmp_path):
    workflow = Workflow(tmp_path, toy_config(tmp_path) | {"methods": ["kmeans"]})
    features, labels = blobs(0)
    write_npz(tmp_path / "my features", DOMAINS[1], 3 * features[::-1], labels[::-1])
    assert "have the same rows" in workflow.fail()
    assert not (workflow.results / "tables.csv").exists()


def test_sets_of_features_must_list_the_same_images(tmp_path):
    config = toy_config(tmp_path)
    write_npz(tmp_path / "other", "lab", *blobs(0, CLASSES[::-1]))
    write_npz(tmp_path / "other", DOMAINS[1], *blobs(1))
    config["datasets"][0]["features"] = {"a": "my features", "b": "other"}
    assert "same images in the same order" in Workflow(tmp_path, config).fail(
        "features"
    )


def test_figures_of_images_need_a_root_beside_the_features(tmp_path):
    workflow = Workflow(tmp_path, toy_config(tmp_path) | BRIEF | {"seeds": [0]})
    assert "give it a root as well" in workflow.fail(FAILURES, "--dry-run")
    workflow.config["datasets"][0]["root"] = "images"
    assert "neither holds '0'" in workflow.fail(FAILURES, "--dry-run")
    for number, name in enumerate(DOMAINS):
        features, labels = blobs(number, noise=0.3)
        paths = [f"{row % 3}.png" for row in range(len(labels))]
        np.savez(
            tmp_path / f"my features/{name}",
            features=features,
            labels=labels,
            paths=paths,
        )
        (tmp_path / "images" / name).mkdir(parents=True)
        for path in set(paths):
            Image.new("RGB", (8, 8), "red").save(tmp_path / "images" / name / path)
    workflow.run(FAILURES)
    pixels = np.asarray(Image.open(tmp_path / FAILURES), int)
    assert (abs(pixels - (255, 0, 0)).max(axis=2) < 20).sum() > 100 * 100


def test_folders_with_braces_run(tmp_path):
    config = toy_config(tmp_path / "f{x}") | {"methods": ["kmeans"], "seeds": [0]}
    config["datasets"][0]["splits"] = [{"name": "{y}", "unseen": ["moth", "wasp"]}]
    workflow = Workflow(tmp_path / "run {z}", config)
    workflow.run("all", experiment="kept")
    assert workflow.table("experiments/kept/tables")[0]["h_score"] == "100.0"
    kept = yaml.safe_load(
        (workflow.results / "experiments/kept/config.yaml").read_text()
    )
    assert "f{x}" in kept["datasets"][0]["features"]
