"""Token files: where a domain's tokens are cached, and how to make them again."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crowlib.artifacts.files import creating, get, put, reading
from crowlib.data.files import ImageFiles
from crowlib.encoding.recipe import Recipe
from crowlib.errors import CrowError


@dataclass(frozen=True)
class TokenSource:
    """``files`` are the rows of the feature file. The ``cache`` folder may be absent."""

    files: ImageFiles
    recipe: Recipe
    cache: Path

    @property
    def store(self) -> Path:
        return self.recipe.folder(self.cache)


def require_room(n_bytes: int, folder: Path) -> None:
    """Refuse to start on caches that the folder's disk cannot hold."""
    if n_bytes > (free := shutil.disk_usage(folder).free):
        raise CrowError(
            f"caching tokens needs {n_bytes / 1e9:.3g} GB more in {folder.resolve()}, "
            f"but the disk has {free / 1e9:.3g} GB free; make room, or lower "
            "extract.token_budget_gb to have them recomputed"
        )


def write_tokens(path: Path, source: TokenSource, origin: Mapping[str, Any]) -> None:
    with creating(path, "tokens", origin) as file:
        put(file, {**vars(source.files), "root": str(source.files.root)})
        cache = os.path.relpath(source.cache, path.parent)
        put(file, {"recipe": source.recipe.model_dump_json(), "cache": cache})


def read_tokens(path: Path) -> TokenSource:
    with reading(path, "tokens") as file:
        tree = get(file)
        return TokenSource(
            ImageFiles(Path(tree["root"]), tree["paths"], tree["stamps"]),
            Recipe.model_validate_json(tree["recipe"]),
            Path(os.path.normpath(path.parent / tree["cache"])),
        )
