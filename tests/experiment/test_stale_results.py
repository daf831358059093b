"""A file counts as current only if the current settings made it. All runs are real."""

import os
import re
import shutil
import subprocess
import time

import numpy as np
import pytest
from warm import warm_python
from workflow import REPOSITORY, Workflow, image_config, toy_config

from crowlib.artifacts.stages import read_stage
from crowlib.cli.run import snakemake_command
from crowlib.experiment.methods import code_version

CASE = "precomputed/toy/lab/the field/4-2/default"
SOURCE = "features/precomputed/toy/lab.h5"
SCORES = "scores/crow/precomputed/toy/default.csv"
SCORING = {"evaluate", "tables"}
FROM_MATCH = {"match", "finetune", "predict", *SCORING}
# Snakemake's own files are small enough for this limit, but a model is not.
FILE_SIZE_LIMIT = ["bash", "-c", 'ulimit -f 12; exec "$@"', "bash"]
METHOD = """
import numpy as np
from crowlib.methods import Method, Result

class Mine(Method):
    def fit(self, task):
        from helpers.labels import LABEL
        return Result(np.full(len(task.target), LABEL), np.ones(len(task.target)))
"""
SPY = """
import numpy as np
from crowlib.methods import Method, Result

class Spy(Method):
    def fit(self, task):
        with open("calls.txt", "a") as calls:
            print(task.seed, file=calls)
        labels = np.random.default_rng(task.seed).integers(0, 6, len(task.target))
        return Result(labels, np.ones(len(labels)), arrays={"seed": np.array([task.seed])})
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stale")
    brief = {"seeds": [0], "finetune": {"steps": 50}}
    workflow = Workflow(folder / "run", toy_config(folder) | brief)
    workflow.run()
    return workflow


@pytest.fixture
def finished(original, tmp_path):
    return Workflow(shutil.copytree(original.folder, tmp_path / "run"), original.config)


def score(workflow):
    return float(workflow.table()[0]["h_score"])


def forget(workflow):
    shutil.rmtree(workflow.folder / ".snakemake")


def test_a_failed_job_under_new_settings_is_run_again(finished):
    finished.config = finished.config | {"methods": ["crow-plus"]}
    finished.run()
    assert score(finished) == 100
    quiet = "results/tables.csv", "--quiet", "all"
    assert "File too large" in finished.fail(
        *quiet, prefix=FILE_SIZE_LIMIT, class_count=3
    )
    assert score(finished) == 100
    finished.run(class_count=3)
    assert score(finished) < 100


def test_new_settings_are_noticed_without_snakemakes_folder(finished):
    forget(finished)
    assert finished.pending() == set()
    assert finished.pending(matching={"threshold": 0.4}) == FROM_MATCH
    # The checkpoint is gone by now, as it is only temporary.
    assert finished.pending(finetune={"steps": 5}) == FROM_MATCH - {"match"}


def test_going_back_to_earlier_settings_whose_files_are_older(finished):
    finished.run(class_count=3)
    assert score(finished) < 100
    forget(finished)
    assert finished.pending() == FROM_MATCH  # The first clusters are still there.


def test_a_stage_that_ran_alone_outdates_the_rest_whatever_the_files_times(finished):
    matching, changes = f"results/matching/{CASE}.h5", {"matching": {"threshold": 0.4}}
    before = (finished.folder / matching).stat().st_mtime_ns
    finished.run(matching, **changes)
    os.utime(finished.folder / matching, ns=(before, before))
    assert finished.pending(**changes) == FROM_MATCH - {"match"}


def test_emptied_truncated_and_deleted_files_are_made_again(finished):
    before, results = finished.table("pairs"), finished.results
    (results / SCORES).write_text("")
    assert finished.pending() == SCORING
    (results / f"matching/{CASE}.h5").unlink()
    assert finished.pending() == FROM_MATCH
    kept = (results / SOURCE).stat()
    os.truncate(results / SOURCE, kept.st_size // 2)
    os.utime(results / SOURCE, ns=(kept.st_atime_ns, kept.st_mtime_ns))
    finished.run()
    assert finished.table("pairs") == before
    assert (results / SOURCE).stat().st_size == kept.st_size


def test_a_damaged_file_is_named_with_advice_that_works_for_crow_run(
    finished, tmp_path
):
    before, path = finished.table(), finished.results / SCORES
    path.write_bytes(bytes(path.stat().st_size))
    output = finished.fail()
    assert f"{SCORES} holds no scores" in output
    assert finished.table() == before
    subprocess.run(
        re.search("`(.*?)`", output)[1], shell=True, cwd=tmp_path, check=True
    )
    _, *command = snakemake_command(["results/tables.csv", "--configfile", "test.json"])
    subprocess.run([warm_python(), *command], cwd=finished.folder, check=True)
    assert finished.table() == before
    assert path.read_text().startswith("dataset,")


@pytest.mark.parametrize("name", [SOURCE, SCORES])
def test_a_changed_number_never_reaches_the_score(finished, name):
    path, before = finished.results / name, finished.table()
    data, kept = path.read_bytes(), path.stat()
    if name == SOURCE:
        path.write_bytes(data[:9000] + bytes(512) + data[9512:])
    else:
        path.write_bytes(data.replace(b"100", b"900"))
    os.utime(path, ns=(kept.st_atime_ns, kept.st_mtime_ns))
    rule = "seen_prototypes" if name == SOURCE else "tables"
    output = finished.fail("results/tables.csv", "--forcerun", rule)
    assert re.search(rf"{name} .*damaged.* Delete it with `rm", output)
    assert finished.table() == before


def test_a_damaged_table_is_made_again(finished):
    path = finished.results / "tables.csv"
    path.write_bytes(path.read_bytes().replace(b"100", b"\0\0\0"))
    assert finished.pending() == {"tables"}


def test_editing_a_module_that_a_method_imports_reruns_that_method(finished):
    (finished.folder / "mine.py").write_text(METHOD)
    (finished.folder / "helpers").mkdir()
    (finished.folder / "helpers/labels.py").write_text("LABEL = 0")
    finished.config = finished.config | {"methods": ["crow", "mine:Mine"]}
    finished.run()
    (finished.folder / "helpers/labels.py").write_text("LABEL = 10")
    assert finished.pending() == {"run_method", *SCORING}


def test_editing_the_matching_rule_reruns_the_stages_after_encoding(tmp_path):
    clone = tmp_path / "clone"
    for name in "crowlib", "rules", "workflow_scripts", "profiles", "envs":
        shutil.copytree(REPOSITORY / name, clone / name)
    for name in "Snakefile", "config.yaml":
        shutil.copy(REPOSITORY / name, clone)
    config = image_config(tmp_path / "images") | {"methods": ["crow"]}
    workflow = Workflow(tmp_path / "run", config, snakefile=clone / "Snakefile")
    workflow.run()
    assert workflow.pending() == set()
    with (clone / "crowlib/methods/crow/matching.py").open("a") as file:
        file.write("# Edited.\n")
    assert workflow.pending() == {"cluster", "seen_prototypes", *FROM_MATCH}


def test_more_seeds_run_only_the_new_ones_unless_forced(tmp_path):
    (tmp_path / "spy.py").write_text(SPY)
    config = toy_config(tmp_path, noise=0.3) | {"finetune": {"steps": 20}}
    workflow = Workflow(tmp_path, config | {"methods": ["crow", "spy:Spy"]})

    def calls(*arguments, seeds):
        (tmp_path / "calls.txt").write_text("")
        workflow.run(*arguments, seeds=seeds)
        return [*map(int, (tmp_path / "calls.txt").read_text().split())]

    def contents():
        files = sorted(workflow.results.glob("[mp][or]*[ls]/*/precomputed/**/*.h5"))
        assert len(files) == 4
        kinds = ("model" if "models" in f.parts else "predictions" for f in files)
        return [stage.seeds for stage in map(read_stage, files, kinds)]

    five = [0, 1, 2, 3, 4]
    assert calls(seeds=five[:3]) == five[:3]
    assert calls(seeds=five) == [3, 4]
    for rule in "cluster", "seen_prototypes", "match", "finetune":
        (log,) = tmp_path.glob(f"logs/{rule}/**/*.log")
        assert "seeds taken from an earlier run: [0, 1, 2]" in log.read_text()
        assert "seed 0:" not in log.read_text()
    joined = contents()
    assert calls("results/tables.csv", "--forceall", seeds=five) == five
    np.testing.assert_equal(contents(), joined)
    assert calls(seeds=[1, 4]) == []
    assert [row["seed"] for row in workflow.table("pairs")] == ["1", "4"] * 2


def test_force_reruns_one_stage_and_prune_leaves_what_is_in_use(finished):
    output = finished.run(f"results/matching/{CASE}.h5", "--force")
    assert re.findall(r"(?m)^(?:local)?rule (\w+):", output) == ["match"]
    named = finished.table("pairs")[0]["predictions"]
    finished.run(experiment="kept", finetune={"steps": 5})
    finished.run(finetune={"steps": 7})
    finished.run("prune")
    assert not (finished.folder / named).exists()
    for table in "pairs", "experiments/kept/pairs":
        (row,) = finished.table(table)
        assert all(
            (finished.folder / row[c]).exists() for c in ("predictions", "truth")
        )
    assert finished.pending(finetune={"steps": 7}) == set()


def test_an_outdated_file_from_the_future_is_named(finished):
    os.utime(finished.results / f"matching/{CASE}.h5", (time.time() + 3600,) * 2)
    assert "lies in the future" in finished.fail(matching={"threshold": 0.4})


def test_a_damaged_record_reruns_its_job(finished):
    record = finished.results / f"records/matching/{CASE}.h5.json"
    record.write_text(record.read_text().replace('"seeds": [0]', '"seeds": 7'))
    assert finished.pending() == FROM_MATCH


def test_nothing_reaches_into_snakemake():
    folders = "crowlib/**/*.py", "workflow_scripts/*.py", "rules/*.smk", "Snakefile"
    text = "".join(f.read_text() for files in folders for f in REPOSITORY.glob(files))
    assert not re.findall(r"(?m)^ *(?:import|from) snakemake", text)
    rules = "".join(
        f.read_text() for files in folders[2:] for f in REPOSITORY.glob(files)
    )
    assert set(re.findall(r"(?<!/)\bworkflow\.(\w+)", rules)) == {"basedir", "cores"}


def test_a_methods_version_covers_what_it_imports_and_no_more(tmp_path, monkeypatch):
    files = {
        "lab/__init__.py": "",
        "lab/method.py": METHOD + "\nfrom . import near\nfrom .deep.er import x",
        "lab/near.py": "import apart",
        "lab/deep/er.py": "from ..far import x",
        "lab/far.py": "x = 1",
        "apart.py": "",
        "helpers/labels.py": "",
        "lab/unused.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)

    def is_covered(name):
        before = code_version.__wrapped__("lab.method:Mine")
        (tmp_path / name).write_text(files[name] + "\n# Edited.")
        return code_version.__wrapped__("lab.method:Mine") != before

    assert [name for name in files if not is_covered(name)] == ["lab/unused.py"]
