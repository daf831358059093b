"""Small projects on made-up features, in which an image's name gives its true class."""

import shutil

import numpy as np
import pandas as pd
from pictures import succeed

import crowlib

WIDTH = 32
KINDS = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen"]
CENTRES = np.linalg.qr(np.random.default_rng(0).standard_normal((WIDTH, WIDTH)))[0]


def save_features(file, kinds, size, start=0, noise=0.07):
    """Write rows named ``<kind>-<number>.png``, and beside them a file for each."""
    labels = np.repeat(kinds, size)
    paths = [f"{kind}-{start + row % size}.png" for row, kind in enumerate(labels)]
    rng = np.random.default_rng([start, len(labels)])
    features = CENTRES[[KINDS.index(kind) for kind in labels]]
    features = features + noise * rng.standard_normal(features.shape)
    file.parent.mkdir(parents=True, exist_ok=True)
    np.savez(file, features=features, labels=labels, paths=paths)
    for path in paths:
        (file.parent / path).write_text(path)
    return file


def mislabel(file, path, label):
    """Give one row of a features file another label."""
    with np.load(file) as stored:
        arrays = dict(stored)
    arrays["labels"][arrays["paths"] == path] = label
    np.savez(file, **arrays)


def discover(home, *options):
    files = home / "known/source.npz", home / "photos/target.npz"
    options = options or ("--classes", 6)
    return succeed(
        "discover", *files, "--out", home / "found", "--cache", home / "cache", *options
    )


def make_home(home):
    """Ants, bees and cats are known; dogs, eels and foxes are new."""
    save_features(home / "known/source.npz", KINDS[:3], 5, start=900)
    save_features(home / "photos/target.npz", KINDS[:6], 12)
    discover(home)
    return home


def copy_of(home, folder):
    shutil.copytree(home, folder, dirs_exist_ok=True)
    return crowlib.Project(folder / "found")


def labels(project):
    table = project.table()
    return dict(zip(table.path, table.label, strict=True))


def labels_of(project, kind):
    """The set of labels that the images of one true class have."""
    return {label for path, label in labels(project).items() if truth(path) == kind}


def truth(path):
    return path.rpartition("/")[2].partition("-")[0]


def confirmed(project):
    table = project.table().query("confirmed")
    return dict(zip(table.path, table.label, strict=True))


def open_csv(project):
    """The rows of predictions.csv, as a spreadsheet would hold them until it saves."""
    file = project.folder / "predictions.csv"
    return pd.read_csv(file, dtype=str, keep_default_na=False).set_index("path")


def save_csv(project, rows, **options):
    rows.to_csv(project.folder / "predictions.csv", **options)
