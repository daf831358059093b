"""What all our HDF5 files share: a kind, a version, a record of their making, a seal."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from crowlib import __version__
from crowlib.artifacts import seal
from crowlib.artifacts.trial import is_sound, passes_trial
from crowlib.core.atomic import replacing
from crowlib.core.errors import CrowError

FORMAT_VERSION = 1


class DamagedArtifact(CrowError):
    """A file is not the artifact that it should be."""

    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(f"{path} {fault}")
        self.path = path

    def with_advice(self) -> CrowError:
        """Say what to do, for a file that could be from the command or the workflow."""
        if not self.path.exists():
            return self
        return CrowError(
            f"{self}. If crow wrote it, restore it from a copy, or delete it and repeat "
            "the crow discover or crow run that made it."
        )


@contextmanager
def creating(
    path: Path,
    kind: str,
    made_by: Mapping[str, Any],
    notes: dict[str, Any] | None = None,
) -> Iterator[h5py.File]:
    """Write a new artifact, which appears under its name only when it is complete.

    ``notes`` go into the seal, as they are when the block ends.
    """
    # Through a Python file, a full disk is an ordinary OSError, and no lock is taken.
    with replacing(path) as temporary, temporary.open("w+b") as raw:
        with h5py.File(raw, "w", userblock_size=seal.SEAL_BYTES) as file:
            file.attrs["kind"] = kind
            file.attrs["format_version"] = FORMAT_VERSION
            file.attrs["crow_version"] = __version__
            file.attrs["made_by"] = json.dumps(made_by, sort_keys=True, default=_plain)
            yield file
        seal.write_seal(raw, notes or {})


@contextmanager
def reading(path: Path, kind: str | None = None) -> Iterator[h5py.File]:
    """Open an artifact, after checking that it is whole, and its kind and format."""
    _verify(path)
    # Finished files never change, so they need no lock, which some disks refuse.
    with h5py.File(path, "r", locking=False) as file:
        _check(path, file.attrs, kind)
        try:
            yield file
        except KeyError as error:
            raise DamagedArtifact(path, f"is incomplete: {error.args[0]}") from error


def is_sealed(path: Path) -> bool:
    """Tell whether an existing artifact is from after version 0.1."""
    with path.open("rb") as raw:
        return not seal.predates_seals(raw)


def _verify(path: Path) -> None:
    if not path.is_file():
        raise DamagedArtifact(path, "does not exist")
    try:
        with path.open("rb") as raw:
            if seal.is_intact(raw):
                return
            unsealed = seal.predates_seals(raw)
    except FileNotFoundError as error:  # Another run has just found it damaged.
        raise DamagedArtifact(path, "does not exist") from error
    except OSError as error:
        raise CrowError(f"cannot read {path}: {error.strerror}") from error
    if unsealed and passes_trial(path, is_sound):
        return
    if not unsealed and passes_trial(path, _is_newer):  # It may seal in another way.
        raise CrowError(f"{path} is from a newer crow, or is damaged. Upgrade crow.")
    raise DamagedArtifact(path, "is damaged, truncated or not an HDF5 file")


def _is_newer(file: h5py.File) -> bool:
    return FORMAT_VERSION < file.attrs["format_version"] < 100


def _check(path: Path, attributes: Mapping[str, Any], kind: str | None) -> None:
    if "format_version" not in attributes or "kind" not in attributes:
        raise DamagedArtifact(path, "is an HDF5 file that crow did not write")
    if attributes["format_version"] > FORMAT_VERSION:
        raise CrowError(
            f"{path} has format version {attributes['format_version']}, from a newer "
            f"crow; this one reads up to version {FORMAT_VERSION}. Upgrade crow."
        )
    if kind not in (None, attributes["kind"]):
        raise DamagedArtifact(path, f"holds {attributes['kind']}, not {kind}")


def made_by(file: h5py.File) -> dict[str, Any]:
    return json.loads(file.attrs["made_by"])


def read_origin(path: Path) -> dict[str, Any]:
    """Read what an artifact says about its making."""
    with reading(path) as file:
        return made_by(file)


def put(group: h5py.Group, tree: Mapping[str, Any]) -> None:
    """Store nested mappings as groups, and arrays, numbers and text as datasets.

    Lists are lists of text, and None is left out.
    """
    for name, value in tree.items():
        if isinstance(value, Mapping):
            put(group.create_group(name), value)
        elif isinstance(value, str):
            group.create_dataset(name, data=_encoded(value), dtype=h5py.string_dtype())
        elif isinstance(value, list | tuple):
            texts = np.array([_encoded(text) for text in value], dtype=object)
            group.create_dataset(name, data=texts, dtype=h5py.string_dtype())
        elif value is not None:
            group.create_dataset(name, data=value)


def get(node: h5py.Group | h5py.Dataset) -> Any:
    """Read back what `put` stored."""
    if isinstance(node, h5py.Group):
        return {name: get(child) for name, child in node.items()}
    if h5py.check_string_dtype(node.dtype):
        texts = node.asstr(errors="surrogateescape")[()]
        return texts.tolist() if node.shape else texts
    return node[()] if node.shape else node[()].item()


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")  # File names need not be UTF-8.


def _plain(value: Any) -> Any:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)
