"""Token files: where a domain's tokens are cached, and how to make them again."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from crowlib.artifacts.files import creating, get, put, reading
from crowlib.artifacts.manifests import get_files, put_files
from crowlib.data.files import ImageFiles


def write_token_file(
    path: Path, files: ImageFiles, recipe: str, cache: Path, origin: Mapping[str, Any]
) -> None:
    """Save the images, their encoding recipe as JSON, and the cache's folder."""
    with creating(path, "tokens", origin) as file:
        put_files(file, files)
        put(file, {"recipe": recipe, "cache": os.path.relpath(cache, path.parent)})


def read_token_file(path: Path) -> tuple[ImageFiles, str, Path]:
    with reading(path, "tokens") as file:
        cache = Path(os.path.normpath(path.parent / get(file["cache"])))
        return get_files(file), get(file["recipe"]), cache
