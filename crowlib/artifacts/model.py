"""The model that ``crow discover`` saves: plain arrays and text, without pickle."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import h5py

from crowlib.arrays import Ints
from crowlib.artifacts.files import DamagedArtifact, creating, get, put, reading
from crowlib.classifier import Classifier
from crowlib.errors import CrowError
from crowlib.familiarity import Familiarity

KIND = "discovery"


@dataclass(frozen=True)
class Backbone:
    """``identity`` stands for the weights and preprocessing that made the features."""

    name: str
    identity: str
    weights: str | None = None


@dataclass(frozen=True)
class Target:
    """The images that the model was fitted to.

    Attributes
    ----------
    root, relative_root : their folder, absolute and as seen from the model's folder
    labels : the code that each path was given
    digest : the SHA-256 of ``predictions.csv`` as it was written
    """

    root: str
    relative_root: str
    paths: list[str]
    labels: Ints
    digest: str


@dataclass(frozen=True)
class Model:
    """``classes`` has a name for each of the classifier's codes."""

    classes: list[str]
    classifier: Classifier
    familiarity: Familiarity
    backbone: Backbone
    target: Target


PARTS = {
    "classifier": Classifier,
    "familiarity": Familiarity,
    "backbone": Backbone,
    "target": Target,
}


def write_model(
    path: Path, model: Model, arrays: Mapping[str, Any], origin: Mapping[str, Any]
) -> None:
    """Save the model, and under ``details`` the method's arrays for inspection."""
    with creating(path, KIND, origin) as file:
        put(file, {**asdict(model), "details": arrays})
        file.attrs["checksum"] = _checksum(_read_parts(file))


def read_model(path: Path) -> Model:
    try:
        with reading(path, KIND) as file:
            parts, checksum = _read_parts(file), file.attrs["checksum"]
    except CrowError:
        raise
    except Exception as error:  # h5py raises many kinds on damaged files.
        raise DamagedArtifact(path, f"is damaged ({error})") from error
    if checksum != _checksum(parts):
        raise DamagedArtifact(path, "is damaged (its checksum is wrong)")
    built = {name: _build(kind, parts[name], path) for name, kind in PARTS.items()}
    return Model(classes=parts["classes"], **built)


def _read_parts(file: h5py.File) -> dict[str, Any]:
    return {name: get(file[name]) for name in ("classes", *PARTS)}


def _checksum(parts: Mapping[str, Any]) -> str:
    """HDF5 has none of its own, and a damaged prototype would label wrongly unnoticed."""

    def digest(array: Any) -> str:
        return hashlib.sha256(array.tobytes()).hexdigest()

    text = json.dumps(parts, sort_keys=True, default=digest)
    return hashlib.sha256(text.encode()).hexdigest()


def _build(kind: Any, values: Mapping[str, Any], path: Path) -> Any:
    """A dataclass from its stored fields. Those that were None take their default."""
    if extra := set(values) - {field.name for field in fields(kind)}:
        raise CrowError(
            f"{path} holds {min(extra)!r}, from a newer crow. Upgrade crow."
        )
    return kind(**values)
