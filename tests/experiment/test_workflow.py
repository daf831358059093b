"""The workflow on precomputed features, in folders with spaces in their names."""

import re
import shutil
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np
import pytest
from pictures import succeed
from workflow import CLASSES, Workflow, blobs, toy_config, write_npz

from crowlib.artifacts.stages import read_stage
from crowlib.core.arrays import checked_features
from crowlib.data.csvfiles import read_own_csv
from crowlib.experiment.loading import shuffled, unshuffled
from crowlib.methods import Domain, Task
from crowlib.methods.crow.method import Crow

CASE = "precomputed/toy/lab/the field/4-2/default"
NOISE = 0.3  # Enough for mistakes, so that equal results mean something.
SCORING = {"evaluate", "tables"}
FROM_FINETUNE = {"finetune", "predict", *SCORING}
FROM_MATCH = {"match", *FROM_FINETUNE}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workflow")
    workflow = Workflow(folder / "my run", toy_config(folder, NOISE))
    workflow.output = workflow.run("results/tables.csv", "predictions")
    return workflow


def predictions(workflow):
    path = workflow.results / f"predictions/crow/{CASE}.h5"
    return read_stage(path, "predictions").seeds


def test_the_tables_have_the_promised_columns(finished):
    key = ["dataset", "backbone", "method", "variant", "protocol", "split"]
    (row,) = finished.table()
    assert list(row)[:10] == [*key, "seen", "unseen", "h_score", "h_score_std"]
    assert list(row.values())[:6] == [
        *("toy", "precomputed", "crow", "default", "discovery", "4/2")
    ]
    assert 40 < float(row["h_score"]) < 100
    assert f"{float(row['h_score']):.1f} +/-" in finished.output
    pairs = finished.table("pairs")
    assert list(pairs[0])[:15] == [
        *key,
        *("source", "target", "seed", "seen", "unseen", "h_score"),
        *("n_novel", "nmi", "ari"),
    ]
    assert [row["seed"] for row in pairs] == ["0", "1"]


def test_artifacts_open_with_h5py_alone(finished):
    with h5py.File(finished.results / "features/precomputed/toy/lab.h5") as file:
        assert np.linalg.norm(file["features"], axis=1) == pytest.approx(np.ones(72))
        assert len(file["paths"]) == 72
    with h5py.File(finished.results / f"matching/{CASE}.h5") as file:
        assert file["classes"].asstr()[:].tolist() == CLASSES[:4]
        assert set(file["seed_1"]) == {"cooccurrence", "distribution", "matches"}
        assert file["seed_1/cooccurrence"][:].sum(axis=0).tolist() == [12] * 4
    (clusters,) = finished.results.glob("clusters/**/*.h5")
    assert read_stage(clusters, "clusters").seeds[0]["backend"] == "sklearn"
    assert "sklearn" in next(finished.folder.glob("logs/cluster/**/*.log")).read_text()


def test_the_rules_and_the_library_agree(finished):
    source, target = (checked_features(blobs(i, noise=NOISE)[0], "") for i in (0, 1))
    sides = Domain(source[:48]), np.arange(4).repeat(12), Domain(target[shuffled(72)])
    labels = unshuffled(Crow().fit(Task(*sides, 6, seed=1)).labels)
    assert (labels == predictions(finished)[1]["labels"]).all()
    listed = read_own_csv(finished.results / f"predictions/crow/{CASE}.csv")
    names = np.array([*CLASSES[:4], "novel_1", "novel_2", "novel_3"])
    assert [row["label"] for row in listed[72:]] == names[labels].tolist()


def test_crow_predict_repeats_the_workflows_predictions(finished, tmp_path):
    model, out = finished.results / f"models/crow/{CASE}.h5", tmp_path / "again.csv"
    features = Path(finished.config["datasets"][0]["features"], "the field.npz")
    succeed("predict", model, features, "--seed", 1, "--out", out, "--cache", tmp_path)
    listed = read_own_csv(finished.results / f"predictions/crow/{CASE}.csv")[72:]
    assert [(row["path"], row["label"]) for row in read_own_csv(out)] == [
        (row["path"], row["label"]) for row in listed
    ]


@pytest.mark.parametrize(
    ("changes", "rules"),
    [
        ({}, set()),
        ({"device": "auto", "seeds": [1, 0], "extract": {"batch_size": 3}}, set()),
        ({"finetune": {"balance_weight": 1}}, FROM_FINETUNE),
        ({"matching": {"threshold": 0.4}}, FROM_MATCH),
        ({"clustering": {"restarts": 2}}, {"cluster", *FROM_MATCH}),
        ({"class_count": "paper"}, {"count_classes", "cluster_estimated", *FROM_MATCH}),
        ({"seeds": [0]}, {"cluster", "seen_prototypes", *FROM_MATCH}),
        ({"shuffle_classes": 1}, {"seen_prototypes", *FROM_MATCH}),
        ({"methods": ["crow", "kmeans"]}, {"run_method", *SCORING}),
        ({"variants": [{"name": "a", "finetune": {"train": "none"}}]}, FROM_FINETUNE),
    ],
)
def test_a_change_reruns_exactly_the_stages_after_it(finished, changes, rules):
    assert finished.pending(**changes) == rules


def test_a_new_split_reuses_features_and_clusters(finished):
    dataset = finished.config["datasets"][0] | {"splits": ["4/2", "3/3"]}
    assert finished.pending(datasets=[dataset]) == {"seen_prototypes", *FROM_MATCH}


def test_target_labels_change_the_score_but_not_the_predictions(finished, tmp_path):
    workflow = Workflow(tmp_path / "run", toy_config(tmp_path, NOISE))
    workflow.run()
    assert workflow.table("pairs") == finished.table("pairs")
    features, labels = blobs(1, noise=NOISE)
    scrambled = np.random.default_rng(0).permutation(labels)
    write_npz(tmp_path / "my features", "the field", features, scrambled)
    shutil.rmtree(workflow.results / "predictions")
    workflow.run()
    np.testing.assert_equal(predictions(workflow), predictions(finished))
    assert float(workflow.table()[0]["h_score"]) < 40


def test_missing_classes_shift_no_labels_under_either_protocol(tmp_path):
    config = toy_config(tmp_path) | {"seeds": [0]}
    write_npz(tmp_path / "my features", "lab", *blobs(0, CLASSES[1:]))
    write_npz(tmp_path / "my features", "the field", *blobs(1, [*CLASSES[:4], "wasp"]))
    config["datasets"][0]["splits"] = [
        {"name": "=rare", "unseen": ["moth", "wasp"]},
        "3/0/2",
    ]
    workflow = Workflow(tmp_path, config)
    workflow.run()
    rows = [(r["protocol"], r["split"], r["h_score"]) for r in workflow.table()]
    assert rows == [("discovery", "=rare", "100.0"), ("unida", "3/0/2", "100.0")]
    assert ",'=rare," in (workflow.results / "tables.csv").read_text()
    (selection,) = workflow.results.glob("selections/**/*.h5")
    assert len(read_stage(selection, "selection").shared["rows"]) == 48


def test_a_wrong_key_stops_the_run_before_any_job(tmp_path):
    workflow = Workflow(tmp_path, toy_config(tmp_path))
    assert "unknown key 'seed'" in workflow.fail(seed=3)
    assert not workflow.results.exists()


def test_a_failed_job_ends_with_its_cause_and_its_log(tmp_path):
    workflow = Workflow(tmp_path, toy_config(tmp_path))
    features, labels = blobs(0)
    features[5, 5] = np.inf
    write_npz(tmp_path / "my features", "lab", features, labels)
    ending = "\n".join(workflow.fail().splitlines()[-8:])
    log = "logs/import_features/precomputed/toy/lab.log"
    assert "lab.npz: row 5 has non-finite values" in ending
    assert log in ending
    assert "non-finite" in (tmp_path / log).read_text()


def test_the_rule_graph_is_the_papers_figure(finished):
    dot = finished.run(
        "results/tables.csv", "--rulegraph", methods=["crow", "crow-plus"]
    )
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', dot))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", dot)}
    chain = "import_features cluster match finetune predict evaluate tables".split()
    assert edges >= {
        *pairwise(chain),
        ("seen_prototypes", "finetune"),
        ("run_method", "evaluate"),
    }
