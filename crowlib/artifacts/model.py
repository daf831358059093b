"""The model that ``crow discover`` saves: plain arrays and text, without pickle."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from crowlib.arrays import Ints
from crowlib.artifacts.files import DamagedArtifact, creating, get, put, reading
from crowlib.classifier import Classifier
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


def write_model(
    path: Path, model: Model, arrays: Mapping[str, Any], origin: Mapping[str, Any]
) -> None:
    """Save the model, and under ``details`` the method's arrays for inspection."""
    with creating(path, KIND, origin) as file:
        put(file, {**asdict(model), "details": arrays})


def read_model(path: Path) -> Model:
    try:
        with reading(path, KIND) as file:
            return Model(
                get(file["classes"]),
                _build(Classifier, get(file["classifier"])),
                _build(Familiarity, get(file["familiarity"])),
                _build(Backbone, get(file["backbone"])),
                _build(Target, get(file["target"])),
            )
    except (OSError, RuntimeError, TypeError) as error:
        raise DamagedArtifact(path, f"is damaged ({error})") from error


def _build(kind: Any, values: Mapping[str, Any]) -> Any:
    """A dataclass from its stored fields. Those that were None take their default."""
    if extra := set(values) - {field.name for field in fields(kind)}:
        raise TypeError(f"it holds {min(extra)!r}, which may be from a newer crow")
    return kind(**values)
