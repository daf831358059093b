"""Named experiments, sweeps, options by data set, and ``crow compare``."""

import re
import shutil

import numpy as np
import pytest
import yaml
from pictures import fail, succeed
from workflow import REPOSITORY, Workflow, toy_config

from crowlib.artifacts.stages import read_stage
from crowlib.core.errors import CrowError
from crowlib.data.csvfiles import read_own_csv
from crowlib.experiment.plan import Plan
from crowlib.experiment.publication import list_runs

SPY = """
import numpy as np
from crowlib.methods import Method, Result

class Spy(Method):
    def fit(self, task):
        labels = task.target.features[:, :6].argmax(axis=1)
        arrays = {"position": np.arange(len(labels))}
        novelty = (labels >= 5) / 2  # It misses one of the two unseen classes.
        return Result(labels, np.ones(len(labels)), arrays=arrays, novelty=novelty)
"""


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return toy_config(tmp_path)


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    """Two experiments with different settings, one after the other."""
    folder = tmp_path_factory.mktemp("experiments")
    workflow = Workflow(folder, toy_config(folder, noise=0.3))
    workflow.run("all", experiment="first")
    workflow.first = (workflow.results / "experiments/first/pairs.csv").read_text()
    workflow.second = workflow.run(experiment="=a & b", finetune={"train": "none"})
    return workflow


def test_an_experiment_shares_stages_and_leaves_the_other_whole(kept):
    ran = set(re.findall(r"(?m)^(?:local)?rule (\w+):", kept.second))
    assert ran == {"finetune", "predict", "evaluate", "tables"}
    assert "H-score" in kept.second
    assert (kept.results / "experiments/first/pairs.csv").read_text() == kept.first
    assert "Nothing to be done" in kept.run("all", "--dry-run", experiment="first")
    assert not [*kept.results.glob("*.csv"), *kept.results.glob("figures")]
    files = {
        row["predictions"]
        for name in ("first", "=a & b")
        for row in kept.table(f"experiments/{name}/pairs")
    }
    assert len(files) == 2 and all((kept.folder / file).exists() for file in files)


def test_the_kept_configuration_runs_again_with_nothing_to_do(kept):
    config = yaml.safe_load(
        (kept.results / "experiments/=a & b/config.yaml").read_text()
    )
    assert (config["finetune"]["train"], config["finetune"]["steps"]) == ("none", 1000)
    assert Workflow(kept.folder, config).pending() == set()


def test_the_report_holds_one_experiment_with_its_losses(kept):
    kept.run("all", "--report", "report.html", cores=(), experiment="first")
    report = (kept.folder / "report.html").read_text()
    assert "experiments/first/figures/losses/toy.png" in report
    assert "intervals.tex" in report
    assert "experiments/=a" not in report
    row = kept.table("experiments/first/pairs")[0]
    losses = read_stage(kept.folder / row["predictions"], "predictions").seeds[0][
        "losses"
    ]
    assert len(losses) == 1000 and losses[-50:].mean() < losses[:50].mean()


def test_compare_pairs_the_seeds(kept, monkeypatch, tmp_path):
    monkeypatch.chdir(kept.folder)
    shown = succeed("compare", "first", "=a & b", "--out", tmp_path)
    first, second = read_own_csv(tmp_path / "compare.csv")
    scores = [
        [float(row["h_score"]) for row in kept.table(f"experiments/{name}/pairs")]
        for name in ("=a & b", "first")
    ]
    changes = np.subtract(*scores)
    assert changes.any() and first["difference"] == ""
    assert float(second["difference"]) == pytest.approx(changes.mean(), abs=0.011)
    reach = 12.706 * abs(changes[0] - changes[1]) / 2
    assert float(second["difference high"]) == pytest.approx(
        changes.mean() + reach, abs=0.02
    )
    assert f"{changes.mean():+z.1f} [" in shown
    assert "covers only the seeds" in second["Notes"]
    (test,) = read_own_csv(tmp_path / "significance.csv")
    assert (test["Against"], test["p"]) == ("crow (default) in first", "1.0")
    assert r"=a \& b" in (tmp_path / "compare.tex").read_text()
    succeed("compare", "first", "=a & b", "--against", "=a & b", "--out", tmp_path)
    assert read_own_csv(tmp_path / "compare.csv")[1]["difference"] == ""
    assert "Finished experiments here: =a & b, first" in fail("compare", "frist")
    assert "first/crow/default" in fail("compare", "first", "--against", "glc")


def test_compare_reads_the_scores_of_version_0_1_and_refuses_other_files(tmp_path):
    header = (
        "dataset,backbone,method,variant,protocol,split,source,target,seed,seen,unseen,"
        "h_score,n_novel,nmi,ari,notes\n"
    )
    (tmp_path / "pairs.csv").write_text(
        f"{header}toy,b,glc,default,discovery,4/2,a,b,0,90,30,45,2,0.5,0.5,\n"
    )
    assert "90.0 30.0 45.0" in succeed("compare", tmp_path)
    (tmp_path / "pairs.csv").write_text("a,b\n1,2,3\n")
    assert "is not a table of scores" in fail("compare", tmp_path)


def test_a_released_experiment_still_opens(tmp_path, monkeypatch):
    shutil.copytree(REPOSITORY / "tests/released/experiment", tmp_path / "kept")
    monkeypatch.chdir(tmp_path)
    assert "crow" in succeed("compare", "kept")
    toy_config(tmp_path)
    plan = Plan(yaml.safe_load((tmp_path / "kept/config.yaml").read_text()))
    assert plan.config.folder == "results/experiments/sample"


def test_a_method_gets_shuffled_rows_and_its_answers_are_put_back(config, tmp_path):
    (tmp_path / "spy.py").write_text(SPY)
    workflow = Workflow(tmp_path, config | {"methods": ["spy:Spy"], "seeds": [0]})
    workflow.run_here()
    (model,) = workflow.results.glob("models/**/*.h5")
    position = read_stage(model, "model").seeds[0]["position"]
    assert sorted(position) == list(range(72))
    assert abs(np.corrcoef(position, np.arange(72))[0, 1]) < 0.3
    (row,) = workflow.table()
    assert (row["h_score"], row["acc_all"], row["n_classes"]) == (
        "100.0",
        "100.0",
        "6.0",
    )
    assert row["auroc"] == "75.0"
    assert row["h_score_std"] == row["h_score_low"] == row["n_classes_estimated"] == ""


def test_a_sweep_is_a_variant_for_each_value(config):
    sweep = {
        "matching.threshold": [0.1, 0.5],
        "options": {"simple": {"threshold_scale": [2]}},
    }
    plan = Plan(config | {"methods": ["crow", "simple"], "sweep": sweep})
    assert [(t.method, t.case.variant, t.key.split("/")[-1]) for t in plan.trials] == [
        ("crow", "default", "default"),
        ("simple", "default", "default"),
        ("crow", "threshold-0.1", "threshold-0.1"),
        ("crow", "threshold-0.5", "threshold-0.5"),
        ("simple", "threshold_scale-2", "threshold_scale-2"),
    ]
    assert plan.setups["threshold-0.5"].matching.threshold == 0.5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sweep": {"matching.treshold": [1]}}, "unknown key 'matching.treshold'"),
        ({"sweep": {"matching.threshold": 0.5}}, "needs a list of values"),
        ({"sweep": {"matching.threshold": [0.5, 0.5]}}, "threshold-0.5 is repeated"),
        ({"sweep": {"matching.threshold": [2]}}, "variant 'threshold-2'.*less than"),
        ({"sweep": {"options.glc.rounds": [1]}}, "unknown method of this run"),
        ({"sweep": {"options.rounds": [1]}}, "write options.METHOD.OPTION"),
        ({"methods": ["crow-plus"], "sweep": {"logit_scale": [1]}}, "no method .* has"),
        ({"sweep": {"seeds": [1]}}, "unknown key 'seeds'"),
        ({"experiment": "../a"}, "becomes a folder name"),
    ],
)
def test_bad_sweeps_and_names(config, changes, message):
    with pytest.raises(CrowError, match=message):
        Plan(config | changes)


def test_a_variants_options_beat_a_data_sets_which_beat_the_runs_and_the_authors(
    config,
):
    own = {"uniot": {"queue": 7, "steps": 7}}
    plan = Plan(
        {
            "datasets": [{"name": "visda", "options": own}, {"name": "domainnet"}],
            "methods": ["uniot"],
            "options": {"uniot": {"steps": 5}},
            "sweep": {"options.uniot.steps": [5]},
        }
    )

    def options(variant, name):
        return plan.options(variant, "uniot", plan.datasets[name])

    assert options("default", "visda") == {"prototypes": 500, "queue": 7, "steps": 7}
    assert options("steps-5", "visda") == {"prototypes": 500, "queue": 7, "steps": 5}
    authors = {"prototypes": 1000, "queue": 5000, "marginal_momentum": 1.0}
    assert options("default", "domainnet") == authors | {"steps": 5}
    files = {(t.case.dataset.name, t.key.split("/")[-1]) for t in plan.trials}
    assert files == {
        ("visda", "default"),
        ("visda", "steps-5"),
        ("domainnet", "default"),
    }
    assert [run.changes for run in list_runs(plan)] == [{}, {"options.steps": 5}]
    config["datasets"][0]["options"] = {"uniot": {"qeue": 1}}
    with pytest.raises(
        CrowError, match="options of uniot on 'toy': unknown key 'qeue'"
    ):
        Plan(config)
