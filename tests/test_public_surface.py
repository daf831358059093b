"""What the last release's user docs show, which programs may rely on.

Remove a name only with its upgrade step in CHANGELOG.md. Stored files have their own
promise: see ``artifacts/test_released.py`` and ``project/test_migrations.py``.
"""

import inspect
import pickle
from dataclasses import fields

import numpy as np
import pytest
import yaml
from pictures import succeed
from projects import make_home, save_features
from workflow import REPOSITORY, Workflow

import crowlib
from crowlib import methods
from crowlib.evaluation.scores import PAIR_COLUMNS, TABLE_COLUMNS
from crowlib.methods.registry import method_class

V1 = REPOSITORY / "tests/released/v1"
ENCODING = "--weights --device --cache"
TRAINING = "steps batch_size head_lr adapter_lr weight_decay"
REJECTING = f"{TRAINING} threshold_scale"
OPTIONS = {
    **dict.fromkeys(["crow", "crow-plus", "kmeans"], ""),
    **dict.fromkeys(["gcd", "orca", "dcc", "ncdda", "san"], TRAINING),
    **dict.fromkeys(["dance", "ovanet"], REJECTING),
    "simple": "threshold_scale",
    "zero-shot": "vocabulary",
    "uniot": f"{REJECTING} prototypes queue marginal_momentum",
    "glc": f"{REJECTING} rounds global_weight",
    "stun": f"{REJECTING} entropy_weight adversarial_weight consistency_weight selection",
}
DOMAIN = "dinov2-small/emoji/twemoji"
CASE = "dinov2-small/emoji/outline/twemoji/8-8"
PATHS = [
    *("tables.csv", "pairs.csv", "weights/dinov2-small.txt"),
    "manifests/emoji/twemoji.h5",
    f"features/{DOMAIN}.h5",
    f"views/{DOMAIN}/weak.h5",
    f"tokens/{DOMAIN}.h5",
    f"tokens/{DOMAIN}/weak.h5",
    f"selections/{DOMAIN}/subset-6a07187c.h5",
    f"counts/{CASE}/paper.h5",
    f"clusters/{DOMAIN}/all-k16/default.h5",
    f"clusters/{CASE}/paper/default.h5",
    f"prototypes/{DOMAIN}/8-8/default.h5",
    f"matching/{CASE}/default.h5",
    f"matching/{CASE}/strict.h5",
    *(f"models/{name}/{CASE}/default.h5" for name in ("crow", "crow-plus")),
    *(f"predictions/{name}/{CASE}/default.h5" for name in ("crow", "crow-plus")),
    f"predictions/crow/{CASE}/default.csv",
    "scores/crow/dinov2-small/emoji/default.csv",
    "figures/thresholds.png",
    f"figures/matching/{CASE}/default.png",
    *(f"figures/{name}/crow/{CASE}/default.jpg" for name in ("gallery", "failures")),
]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (
            "discover",
            f"SOURCE TARGET --out --classes --method --backbone --seed {ENCODING}",
        ),
        ("predict", f"MODEL IMAGES --out --seed {ENCODING}"),
        ("export", "DIR OUT --names --target --format --confirmed --split --link"),
        ("export", "--redraw"),
        ("add", f"DIR IMAGES {ENCODING}"),
        ("discover", "--class-level --precision --vocabulary --no-suggestions"),
        ("review", f"DIR --port --no-browser --host --allow-host {ENCODING}"),
        ("search", f"DIR TEXT --number {ENCODING}"),
        ("cache", "--prune --cache"),
        ("demo", f"--out --backbone --port --no-browser {ENCODING}"),
        ("inspect", "FILE.h5"),
        ("compare", "EXPERIMENT --against --out"),
        ("run", "configs/paper.yaml profiles/slurm profiles/local-gpu"),
    ],
)
def test_commands_and_flags(command, words):
    assert set(words.split()) <= set(succeed(command, "--help").split())


def test_config_keys_targets_and_result_paths(tmp_path):
    config = yaml.safe_load((V1 / "config.yaml").read_text())
    config["datasets"][0]["splits"] = ["8/8", "4/4/4"]
    config["variants"] = [
        {"name": "strict", "matching": {"threshold": 0.6}},
        {"name": "counted", "class_count": "paper"},
        {"name": "deep", "methods": ["gcd"], "finetune": {"train": "blocks"}},
    ]
    paths = [f"results/{path}" for path in PATHS]
    targets = "all", "features", "predictions", "downloads", "prune"
    targets += "results/tables", "results/images/emoji"
    output = Workflow(tmp_path, config).run(*targets, *paths, "--dry-run")
    outputs = "".join(line for line in output.splitlines() if "output: " in line)
    assert [path for path in paths if path not in outputs] == []


@pytest.mark.parametrize("name", OPTIONS)
def test_methods_and_their_options(name):
    assert set(OPTIONS[name].split()) <= set(method_class(name).Options.model_fields)


def test_table_columns():
    key = "dataset backbone method variant protocol split"
    tables = f"{key} seen unseen h_score h_score_std n_pairs n_seeds complete notes"
    pairs = f"{key} source target seed seen unseen h_score n_novel nmi ari notes"
    assert " ".join(TABLE_COLUMNS).startswith(tables)
    assert " ".join(PAIR_COLUMNS).startswith(pairs)


def test_the_packages_names():
    names = "CROW CROWPlus CrowError Project UnsureWarning embed_folder"
    assert set(names.split()) <= set(crowlib.__all__)
    assert issubclass(crowlib.CrowError, ValueError)
    for name, parameters in {
        "CROW": "n_classes threshold clustering finetune random_state",
        "CROWPlus": "n_classes random_state known_only",
        "embed_folder": "folder backbone weights device cache class_level precision",
    }.items():
        found = inspect.signature(getattr(crowlib, name)).parameters
        assert " ".join(found).startswith(parameters)


@pytest.mark.parametrize(
    ("owner", "calls"),
    [
        (
            "Project",
            "__init__ folder weights device cache, table, classes, files, ask n, "
            "search text n, label answers, rename old new, merge names into, split name, "
            "undo, add images, audit n seed, accuracy, "
            "export out format confirmed split link names target redraw",
        ),
        (
            "CROWPlus",
            "fit source source_labels target, fit_predict source source_labels target, "
            "predict features, predict_labels features, predict_proba features, "
            "novelty features",
        ),
    ],
)
def test_calls_and_their_parameters(owner, calls):
    for name, *expected in map(str.split, calls.split(",")):
        found = inspect.signature(getattr(getattr(crowlib, owner), name)).parameters
        assert list(found)[1 : 1 + len(expected)] == expected


def test_what_a_project_returns(tmp_path):
    project = crowlib.Project(make_home(tmp_path) / "found")
    table = "path label novel confidence novelty confirmed batch duplicate_of"
    assert " ".join(project.table()).startswith(table)
    assert " ".join(project.classes()).startswith(
        "name novel images confirmed suggested"
    )
    assert project.reads_text is False
    project.label(dict.fromkeys(project.audit(1), "ant"))
    later = save_features(tmp_path / "later/b.npz", ["ant"], 2, 50)
    for result, names in (
        (project.accuracy(), "estimate low high checked current"),
        (project.add(later), "paths new_classes moved skipped"),
    ):
        assert set(names.split()) <= set(vars(result))


def test_the_names_for_writing_a_method():
    names = {"Domain", "Method", "Result", "Task", "Traits"}
    assert names <= set(methods.__all__) & set(vars(methods))
    for name, expected in {
        "Domain": "features tokens views",
        "Task": "source labels target n_classes seed settings n_novel device new_tail",
        "Result": "labels confidence classifier arrays notes",
        "Traits": "uses source_views target_views needs_names names_classes tuned note",
    }.items():
        found = (field.name for field in fields(getattr(methods, name)))
        assert " ".join(found).startswith(expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["crow", "crow-plus"])
def test_pickled_estimators_give_the_answers_that_they_gave(name):
    estimator = pickle.loads((V1 / f"{name}.pickle").read_bytes())
    with np.load(V1 / "estimators.npz") as saved:
        rows = saved["features"]
        assert estimator.predict(rows).tolist() == saved[f"{name}-labels"].tolist()
        np.testing.assert_allclose(
            estimator.predict_proba(rows), saved[f"{name}-probabilities"], atol=1e-5
        )
    assert estimator.label_names_.tolist() == [
        "007",
        "ant",
        "bee",
        "novel_1",
        "novel_2",
    ]
    assert estimator.get_params()["n_classes"] == 5
    with pytest.raises(crowlib.CrowError, match="fit it again"):
        estimator.novelty(rows)
