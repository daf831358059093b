"""Tell a path from data in memory. Only the second needs pandas, a slow import."""

import os
from pathlib import Path
from typing import Any

from crowlib.core.paths import as_path
from crowlib.project.inputs.source import Source
from crowlib.project.inputs.target import Listed


def as_source(given: Any) -> Path | Source:
    if isinstance(given, str | os.PathLike):
        return as_path(given)
    from crowlib.project.inputs.frames import source_frame

    return source_frame(given)


def as_target(given: Any) -> Path | Listed:
    if isinstance(given, str | os.PathLike):
        return as_path(given)
    from crowlib.project.inputs.frames import target_frame

    return target_frame(given)
