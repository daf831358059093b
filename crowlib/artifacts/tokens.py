"""Token files: where a domain's tokens are cached, and how to make them again."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crowlib.artifacts.files import creating, get, put, reading
from crowlib.data.files import ImageFiles
from crowlib.encoding.recipe import Recipe


@dataclass(frozen=True)
class TokenSource:
    """``files`` are the rows of the feature file. The ``cache`` folder may be absent."""

    files: ImageFiles
    recipe: Recipe
    cache: Path

    @property
    def store(self) -> Path:
        return self.recipe.folder(self.cache)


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
