"""The paper's configurations: planned in full, and run on tiny images."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from tiny_models import write_tiny_clip
from workflow import REPOSITORY, Workflow

from crowlib.data.benchmarks import BENCHMARKS
from crowlib.data.csvfiles import read_own_csv
from crowlib.experiment.plan import Plan
from crowlib.experiment.publication import figure_files

CLASS_ORDERS = REPOSITORY.parent / "shared/data/class-order"
SETTINGS = {"office31": 18, "officehome": 36, "visda": 3, "domainnet": 18}
LAYOUTS = {
    "office31": "{domain}/images/{label}/frame_000{i}.jpg",
    "officehome": "OfficeHomeDataset_10072016/{domain}/{label}/0000{i}.jpg",
    "visda": "{domain}/{label}/src_{i}.png",
    "domainnet": "{domain}/{label}/{domain}_{i}.jpg",
}


def config(name):
    return yaml.safe_load((REPOSITORY / f"configs/{name}.yaml").read_text())


def trials(values):
    return Plan(values).trials


@pytest.fixture(autouse=True)
def no_data(tmp_path, monkeypatch):
    """An empty folder, and a mirror on loopback so that nothing real is ever fetched."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CROW_MIRROR", "http://127.0.0.1:0")


@pytest.mark.skipif(
    not CLASS_ORDERS.is_dir(), reason="needs the reference class orders"
)
@pytest.mark.parametrize("name", SETTINGS)
def test_class_orders(name):
    reference = (CLASS_ORDERS / f"{name}.txt").read_text().split()
    assert list(BENCHMARKS[name].classes) == reference


def test_each_method_has_75_settings():
    found = Counter((t.method, t.case.dataset.name) for t in trials(config("paper")))
    methods = config("paper")["methods"]
    assert len(methods) == 11
    assert found == {(m, name): n for m in methods for name, n in SETTINGS.items()}


def test_only_a_large_target_is_clustered_on_several_threads(tmp_path):
    workflow = Workflow(tmp_path, config("paper") | {"methods": ["crow"]})
    jobs = workflow.jobs(cores=("--cores", "8"))
    threads = {(j.output.split("/")[3], j.threads) for j in jobs if j.rule == "cluster"}
    assert threads == {
        ("office31", 1),
        ("officehome", 1),
        ("visda", 4),
        ("domainnet", 4),
    }


def test_one_pair_and_method_needs_only_its_own_images():
    only = {
        "datasets": ["domainnet"],
        "pairs": [["real", "sketch"]],
        "methods": ["glc"],
    }
    plan = Plan(config("paper") | {"only": only})
    assert [t.case.split.name for t in plan.trials] == ["240/105", "173/172", "105/240"]
    assert {download.receipt for download in plan.downloads} == {
        f"results/downloads/domainnet/{domain}.txt" for domain in ("real", "sketch")
    }


@pytest.mark.parametrize(
    "only", [{"datasets": ["visda"]}, pytest.param({}, marks=pytest.mark.slow)]
)
def test_the_papers_ablations_rerun_only_what_they_change(tmp_path, only):
    names = {variant["name"] for variant in config("ablations")["variants"]}
    assert {t.case.variant for t in trials(config("ablations"))} == {"default", *names}
    jobs = Workflow(tmp_path, config("ablations")).jobs(only=only)

    def stages(variant):
        own = {job.rule for job in jobs if job.output.endswith(f"/{variant}.h5")}
        return own & {"cluster", "seen_prototypes", "match", "finetune"}

    assert stages("lambda-0.5") == stages("head-only") == {"finetune"}
    assert stages("threshold-0.5") == {"match", "finetune"}
    assert stages("leiden") == {"cluster", "match", "finetune"}
    assert stages("threshold-1.0") == stages("shuffle-0") == set()


def test_the_authors_code_has_its_own_splits_and_clustering():
    found = trials(config("authors-code"))
    assert Counter(t.case.dataset.name for t in found) == SETTINGS
    for case in (trial.case for trial in found):
        total, name = len(case.target_classes), case.dataset.name
        assert len(case.seen) in [round(total * share) for share in (0.7, 0.5, 0.3)]
        assert (case.setup.clustering.algorithm == "louvain") == name.startswith(
            "office"
        )


def test_the_other_ablation_files_plan():
    Path("weights/resnet50-without-unseen").mkdir(parents=True)
    Path("weights/resnet50-without-unseen/model.pth").touch()
    backbones = {t.case.backbone_name for t in trials(config("ablations-resnet50"))}
    assert backbones == {"resnet50", "resnet50-without-unseen"}
    assert len(trials(config("depths-office31"))) == 4
    for name in "ablations-office31", "ablations-thresholds":
        plan = Plan(config("office31") | config(name))
        assert "results/figures/thresholds.png" in figure_files(plan)


def draw_benchmarks(folder, names):
    """Each class is a pattern of 4 x 4 colours, with noise."""
    rng = np.random.default_rng(0)
    for name in names:
        layout = LAYOUTS[name]
        for label in BENCHMARKS[name].classes:
            pattern = rng.uniform(0, 255, (4, 4, 3))
            for domain in BENCHMARKS[name].domains:
                for i in range(1 if name == "domainnet" else 2):
                    path = (
                        folder / name / layout.format(domain=domain, label=label, i=i)
                    )
                    path.parent.mkdir(parents=True, exist_ok=True)
                    pixels = rng.normal(pattern, 15).clip(0, 255).astype(np.uint8)
                    Image.fromarray(pixels).resize((32, 32), Image.NEAREST).save(path)


@pytest.mark.parametrize(
    "names",
    [["office31", "visda"], pytest.param([*SETTINGS], marks=pytest.mark.slow)],
    ids=["21", "75"],
)
def test_the_papers_settings_run_to_their_tables(tmp_path, names):
    """CROW with its head trained: loading torch for blocks would triple the time."""
    draw_benchmarks(tmp_path / "data", names)
    cheap = {
        "weights": str(write_tiny_clip(tmp_path / "clip")),
        "finetune": {"train": "head", "steps": 5},
        "clustering": {"restarts": 1},
        "only": {"methods": ["crow"], "datasets": names},
        "seeds": [0],
        "device": "cpu",
    }
    workflow = Workflow(tmp_path, config("paper") | cheap)
    workflow.run_here(skip=["evaluate", "tables"])
    workflow.run("all")
    pairs = workflow.table("pairs")
    assert Counter(row["dataset"] for row in pairs) == {n: SETTINGS[n] for n in names}

    def table(name):
        (line,) = read_own_csv(workflow.results / f"tables/{name}.csv")
        return line

    def close(value):
        return pytest.approx(value, abs=0.011)

    summary, h_scores = table("summary"), []
    for name in names:
        for split, percent in zip(BENCHMARKS[name].splits, (70, 50, 30), strict=True):
            rows = [r for r in pairs if (r["dataset"], r["split"]) == (name, split)]
            seen, unseen = (
                np.mean([float(r[k]) for r in rows]) for k in ("seen", "unseen")
            )
            h_scores.append(2 * seen * unseen / (seen + unseen))
            assert float(summary[f"{name} {split}"]) == close(h_scores[-1])
            accuracy = table(f"accuracy-{percent}-seen")
            assert float(accuracy[f"{name} ({split}) seen"]) == close(seen)
            assert float(accuracy[f"{name} ({split}) unseen"]) == close(unseen)
            for r in rows if name != "visda" else []:
                by_pair = table(f"pairs-{name}-{split.replace('/', '-')}")
                figure = by_pair[f"{r['source']}→{r['target']}"]
                assert float(figure) == close(float(r["h_score"]))
                assert float(by_pair["Average"]) == close(h_scores[-1])
    assert [float(row["h_score"]) for row in workflow.table()] == close(h_scores)
    assert float(summary["Average"]) == close(np.mean(h_scores))
    assert np.mean(h_scores) > 30  # Far above chance, so labels and rows line up.

    compared = read_own_csv(workflow.results / "tables/comparison.csv")
    assert [float(row["H-score ours"]) for row in compared] == close(h_scores)
    assert compared[0]["H-score published"] == "84.7"
    by_pair = read_own_csv(workflow.results / "tables/comparison-pairs.csv")
    assert len(by_pair) == len(pairs) - SETTINGS["visda"]  # It has only one pair.
    assert len(list(workflow.results.glob("figures/**/default.*"))) == len(names) * 3

    assert "Nothing to be done" in workflow.run("all")
    workflow.run("all", "--unlock", cores=())
    workflow.run("all", "--report", "report.html", cores=())
    report = (tmp_path / "report.html").read_text()
    for part in "summary.tex", "versions.md", "most confident mistakes", "Figure 3":
        assert part in report
