"""A file counts as current only if the current settings made it. All runs are real."""

import os
import re
import shutil
import subprocess

import pytest
from warm import warm_python
from workflow import Workflow, toy_config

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
