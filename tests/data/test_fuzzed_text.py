"""Mutated CSV, list and configuration files give a result or a `CrowError`, nothing else.

The runs are seeded. Set CROW_FUZZ_ROUNDS for a longer one.
"""

import csv
import io
import os
import random

import pytest

from crowlib.core.errors import CrowError
from crowlib.data.csv_columns import read_pairs
from crowlib.data.csvfiles import unprotect
from crowlib.data.labelled import list_domain
from crowlib.experiment.config import Config, validated
from crowlib.experiment.config_files import read_config_file
from crowlib.project.export.renames import read_renames
from crowlib.project.inputs.source import read_source
from crowlib.project.inputs.target import list_target
from crowlib.project.store.csv_rows import SavedRows
from crowlib.project.store.spellings import Spellings, class_for, loose_label

ROUNDS = int(os.environ.get("CROW_FUZZ_ROUNDS", 400))
PATHS = ["ant/1.png", "ant/café, 2.png", "bee/3.png"]
TABLE = 'path,label\nant/1.png,ant\n"ant/café, 2.png",007\nbee/3.png,bee\n'
SAMPLES = {
    "source.csv": TABLE,
    "predictions.csv": TABLE,
    "list.csv": 'path\nant/1.png\n"ant/café, 2.png"\nbee/3.png\n',
    "metadata.jsonl": '{"file_name": "ant/1.png", "label": "ant"}\n' * 3,
    "names.csv": "old,new\nant,fly\n007,bee\n",
    "lab.txt": "ant/1.png 0\nant/café, 2.png 0\nbee/3.png 1\n",
    "my.yaml": "seeds: [0, 1]\ndatasets:\n- &a {name: a, root: ~/x, domains: [010, b],"
    " splits: [1/1], class_level: 2}\nvariants:\n- name: v\n  matching: {threshold: .5}\n",
}
PIECES = [
    *(
        letter.encode()
        for letter in ",;\t|\"'\n\r /\\.~#=-:[]{}&*!?\0\x1a\x85\u2028\ufeff²٣"
    ),
    *(
        b"\xff",
        b"\xc3",
        b"..",
        b"~nobody-here/",
        b"path",
        b"label",
        b"file_name",
        b"<<: ",
    ),
    *(
        b"9" * 5000,
        b"x" * 300,
        b"a/" * 2100,
        bytes(40),
        b"1e999",
        b"*a",
    ),
    *(b"!!int ", b"!!set ", b"!!bool ", b"!!timestamp ", b"? [a]: "),
]


def mutated(data, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 0, 1, 3, 12, 1000])
        piece = rng.choice(
            [rng.choice(PIECES)] * 5 + [b"", rng.randbytes(3), data[:30]]
        )
        data = data[:start] + piece + data[end:]
    return data


def read(path):
    folder = path.parent
    if path.name == "source.csv":
        return read_source(path).labels
    if path.name == "lab.txt":
        return list_domain(folder, "lab", None).labels
    if path.name == "my.yaml":
        return validated(Config, read_config_file(path), "configuration").setups()
    if path.name == "list.csv":
        return list_target(path).files.paths
    if path.suffix in (".json", ".jsonl"):
        return read_source(path).labels
    classes = Spellings(["ant", "bee", "007"], loose_label)
    rows = SavedRows.read(folder / "predictions.csv", PATHS).rows
    labels = filter(None, [class_for(row, classes, {}) for row in rows])
    return [*labels, *read_renames(folder / "names.csv", classes, {}).values()]


@pytest.mark.parametrize("name", SAMPLES)
def test_mutations(tmp_path, name):
    for path, text in (dict.fromkeys(PATHS, "") | SAMPLES).items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text, encoding="utf-8")
    rng, n_read = random.Random(name), 0
    for _ in range(ROUNDS):
        (tmp_path / name).write_bytes(mutated(SAMPLES[name].encode(), rng))
        try:
            labels = read(tmp_path / name)
        except CrowError as error:
            assert str(error)
        else:
            n_read += 1
            assert all(label and "\0" not in label for label in labels)
    assert 0 < n_read < ROUNDS


def test_whatever_a_spreadsheet_saves_is_read_back(tmp_path):
    rng, letters = random.Random(0), "ab é,;\t|\"'\n\\/#.=0"
    for _ in range(ROUNDS):
        cells = [
            "x" + "".join(rng.choices(letters, k=rng.randrange(6))) for _ in range(6)
        ]
        rows, text = [*zip(cells[:3], cells[3:], strict=True)], io.StringIO()
        style = {
            "delimiter": rng.choice(",;\t|"),
            "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
            "lineterminator": rng.choice(["\n", "\r\n"]),
        }
        csv.writer(text, **style).writerows([("path", "label"), *rows])
        (tmp_path / "a.csv").write_bytes(text.getvalue().encode())
        found = read_pairs(tmp_path / "a.csv", ("path", "label"))
        unguarded = [tuple(map(unprotect, row)) for row in rows]
        assert [(row.key, row.value) for row in found] == unguarded


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("metadata.jsonl", '{"file_name": "data/a.png", "label": 1.0}'),
        ("labels.json", '{"classes": ["x", "1"], "labels": {"a": 1.0}}'),
    ],
)
def test_a_whole_number_saved_with_a_point_is_that_number(tmp_path, name, text):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a.png").touch()
    (tmp_path / name).write_text(text)
    assert read_source(tmp_path / name).labels == ["1"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.jsonl", '\n{"file_name": "a.png"}', "line 2 needs the keys"),
        ("a.jsonl", r'{"file_name": "\u0000", "label": 1}', "line 1.*no text"),
        ("a.jsonl", r'{"file_name": "a.png", "label": "\ud800"}', "line 1.*no text"),
        ("a.json", '{"classes": ["x"], "labels": {"a": 7}}', "image a: 7 is neither"),
        ("a.txt", "ant\n\x1b[1mbee", "line 2.*control character"),
        ("a.txt", "ant\nbee\0", "line 2.*zero byte"),
    ],
)
def test_a_faulty_entry_is_named(tmp_path, name, text, cause):
    (tmp_path / "data").mkdir()
    (tmp_path / name).write_text(text)
    with pytest.raises(CrowError, match=cause):
        read_source(tmp_path / name)
