"""Cross-domain open-world discovery.

The names in ``__all__`` load on first use, so that importing the package is instant.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_HOMES = {
    "CROW": "crowlib.estimators",
    "CROWPlus": "crowlib.estimators",
    "CrowError": "crowlib.core.errors",
    "Project": "crowlib.project.api",
    "UnsureWarning": "crowlib.core.errors",
    "cluster_contents": "crowlib.experiment.analysis",
    "discover": "crowlib.project.start",
    "embed_folder": "crowlib.folders",
    "load_predictions": "crowlib.experiment.analysis",
}
__all__ = [
    "CROW",
    "CROWPlus",
    "CrowError",
    "Project",
    "UnsureWarning",
    "cluster_contents",
    "discover",
    "embed_folder",
    "load_predictions",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'crowlib' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
