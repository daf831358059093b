"""Configuration files as people type them."""

import subprocess

import pytest
import yaml
from warm import warm_python
from workflow import REPOSITORY, blobs, write_npz

from crowlib.cli import main
from crowlib.cli.run import snakemake_command
from crowlib.core.errors import CrowError
from crowlib.experiment.config import Config
from crowlib.experiment.config_files import read_config_file, require_typed_names


@pytest.fixture
def read(tmp_path):
    def read(text):
        data = text if isinstance(text, bytes) else text.encode()
        (tmp_path / "my.yaml").write_bytes(data)
        return read_config_file(tmp_path / "my.yaml")

    return read


def test_the_packaged_files_mean_what_yaml_says():
    for path in [REPOSITORY / "config.yaml", *REPOSITORY.glob("configs/*.yaml")]:
        base = yaml.safe_load((REPOSITORY / "config.yaml").read_text())
        usual = Config(**base | yaml.safe_load(path.read_text()))
        assert Config(**base | read_config_file(path)) == usual
        require_typed_names(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    "name", "010 1.10 1.1 1_000 0x1F 12:30 2024-01-05 no On null +5 1e3".split()
)
def test_an_unquoted_name_stays_as_it_was_typed(read, name):
    values = read(
        f"datasets:\n- name: set\n  domains: [{name}, b]\n  pairs: [[{name}, b]]\n"
        f"  splits: [{{name: s, unseen: [{name}]}}]\n"
    )
    dataset = Config(**values).datasets[0]
    assert (dataset.domains, dataset.pairs) == ([name, "b"], [(name, "b")])
    assert dataset.splits[0].unseen == [name]


def test_other_values_keep_their_types(read):
    text = """\ufeffseeds: [010, 2]\r
weights: ~\r
finetune: &base {steps: 5, head_lr: 1.0e-3}\r
other: {<<: *base, steps: 6}\r
options: {mine: {name: 3, features: true}}"""
    assert read(text) == {
        "seeds": ["010", 2],
        "weights": None,
        "finetune": {"steps": 5, "head_lr": 0.001},
        "other": {"steps": 6, "head_lr": 0.001},
        "options": {"mine": {"name": 3, "features": True}},
    }
    assert Config(datasets=[{"name": "a"}], seeds=read(text)["seeds"]).seeds == [10, 2]
    json = '{\n\t"domains": [1.10, "\\ud83d\\ude00"], "scale": 1e-4}'
    assert read(json) == {"domains": ["1.10", "😀"], "scale": 0.0001}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a: {x: 1}\nb: 2\n'a': {y: 2}",
            r"line 3: the key 'a' is repeated.*see line 1",
        ),
        ("sets:\n- root: a\n  root: b", "line 3: the key 'root' is repeated"),
        ('{"a": {"x": 1, "x": 2}}', "the key 'x' is repeated"),
        ("a:\n\tb: 1", "line 2: YAML allows no tab"),
        ("a: [1, 2\nb: 3\n", "line 2: expected ',' or ']'.*starts on line 1"),
        ("a: 1\n  b: 2", "line 2: .*check the indentation"),
        ('a: 1\nroot: "C:\\data"', "line 2: .*'single quotes'"),
        ("a: 'open\nb: 2\n", "quoted scalar that starts on line 1"),
        ("a: 1\n---\nb: 2", "line 2: .*another document"),
        ("a: 1\nb: 2024-13-01", "line 2: 2024-13-01 needs quotes"),
        ("a: 1\nb: \x07", "line 2: remove the control character"),
        ("a: &a [*a]", "nests without end"),
        ("a: 1\nb: café".encode("latin-1"), r"not UTF-8.*line 2"),
        ("a: 1".encode("utf-16"), "not UTF-8"),
        ("a: 1".encode("utf-16-le"), "not UTF-8"),
        ("# Nothing yet.", "must hold settings"),
    ],
)
def test_faults_are_named_with_their_line(read, text, message):
    with pytest.raises(CrowError, match=rf"my\.yaml.*{message}"):
        read(text)


def test_crow_run_explains_a_file_that_snakemake_cannot_read(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("os.execv", lambda *_: pytest.fail("Snakemake was started"))
    (tmp_path / "my.yaml").write_text("seeds: [0]\nmethods: [crow\n")
    assert main(["run", "--configfile=~/my.yaml"]) == 1
    assert "starts on line 2" in capsys.readouterr().err


def test_crow_run_reads_strictly_and_snakemake_refuses_what_it_has_changed(
    tmp_path, monkeypatch
):
    for number, name in enumerate(["010", "1.10"]):
        write_npz(tmp_path / "features", name, *blobs(number))
    text = """seeds: [0]
datasets:
  - {name: toy, features: ~/features, domains: [010, 1.10], splits: [4/2]}
"""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "my.yaml").write_text(text)
    arguments = ["results/tables.csv", "-n", "--configfile", "my.yaml"]

    def run(command):
        done = subprocess.run(
            [warm_python(), *command[1:]], capture_output=True, text=True
        )
        return done.stdout + done.stderr

    started = []
    monkeypatch.setattr("os.execv", lambda _, command: started.append(command))
    main(["run", *arguments, "--config", "methods=[crow-plus]"])
    output = run(*started)
    assert "predictions/crow-plus/precomputed/toy/010/1.10/" in output
    assert "predictions/crow/" not in output
    plain = snakemake_command(arguments)
    assert "a name in datasets.domains was read as 8" in run(plain)
    (tmp_path / "my.yaml").write_text(text + "seeds: [1]")
    assert "my.yaml, line 4: the key 'seeds' is repeated" in run(plain)


@pytest.mark.parametrize(
    "text",
    ["experiment: no", "only: {variants: [1.10]}", "variants: [{splits: {2024: [a]}}]"],
)
def test_a_name_that_arrives_as_another_type_is_refused(text):
    with pytest.raises(CrowError, match="Put quotes around it"):
        require_typed_names(yaml.safe_load(text))
