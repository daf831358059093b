"""What crow writes is safe in a spreadsheet, and reads back as it was."""

import csv
import io
import os
import random
import re
from pathlib import Path

import numpy as np
import pandas
import pytest

from crowlib.data.csv_columns import read_pairs
from crowlib.data.csvfiles import csv_bytes, read_own_csv, write_csv

NAMES = [
    *("NA", "null", "007", "-1", "'-1", "=1+1", "'=1+1", "\t=1+1", "a;=1+1;", "a\rb"),
    *("a\r\n=b", 'a;"=1"', " @a", "'t Hooft", "-1+1", os.fsdecode(b"caf\xe9")),
]
_rng = random.Random(0)
NAMES += [
    "".join(_rng.choices("a1 ,;\t\r\n\"'=+-@", k=_rng.randrange(6))) + "x"
    for _ in range(2000)
]
ROWS = [*zip(NAMES, reversed(NAMES), strict=True)]


@pytest.fixture
def file(tmp_path):
    write_csv(tmp_path / "a.csv", ("path", "label"), ROWS)
    return tmp_path / "a.csv"


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ("a\rb", b'"a\rb"'),
        ("\t=1", b"\"'\t'=1\""),
        ("a;=1+1;", b'"a;\'=1+1;"'),
        ("'=1", b"''=1"),
        ("-1", b"-1"),
        ("+2.5e-3", b"+2.5e-3"),
        ("-1+1", b"'-1+1"),
        ("a-b=c", b"a-b=c"),
        (-0.5, b"-0.5"),
        (np.True_, b"true"),
        (float("nan"), b'""'),
        (None, b'""'),
    ],
)
def test_cells(value, written):
    assert csv_bytes([[value]]) == written + b"\n"


@pytest.mark.parametrize("separator", ",;\t")
def test_no_spreadsheet_sees_a_formula(file, separator):
    text = io.StringIO(file.read_bytes().decode(errors="replace"), newline="")
    cells = [cell for row in csv.reader(text, delimiter=separator) for cell in row]
    formulas = [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert {cell.partition(",")[0] for cell in formulas} == {"-1"}


def test_crow_reads_the_names_back(file):
    assert [(row["path"], row["label"]) for row in read_own_csv(file)] == ROWS
    assert [(row.key, row.value) for row in read_pairs(file, ("path", "label"))] == ROWS


def test_the_manuals_pandas_call_reads_the_names_back(file):
    page = Path(__file__).parents[2] / "docs/sorting/export.md"
    (call,) = re.findall(r"```python\n(pandas.*?)```", page.read_text(), re.DOTALL)
    frame = eval(call, {"pandas": pandas, "file": file})
    assert [*zip(frame.path, frame.label, strict=True)] == ROWS


def test_the_last_releases_guard_is_still_removed(tmp_path):
    (tmp_path / "a.csv").write_text("path,label\n'@a.png,'-1\na;=1.png,'t Hooft\n")
    rows = read_pairs(tmp_path / "a.csv", ("path", "label"))
    found = [(row.key, row.value) for row in rows]
    assert found == [("@a.png", "-1"), ("a;=1.png", "'t Hooft")]
