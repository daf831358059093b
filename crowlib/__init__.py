"""Cross-domain open-world discovery.

The names in ``__all__`` load on first use, so that importing the package is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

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

if TYPE_CHECKING:
    from crowlib.core.errors import CrowError, UnsureWarning
    from crowlib.estimators import CROW, CROWPlus
    from crowlib.experiment.analysis import cluster_contents, load_predictions
    from crowlib.folders import embed_folder
    from crowlib.project.api import Project
    from crowlib.project.start import discover
else:  # Type checkers must not see __getattr__, or they would accept any name.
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

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'crowlib' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
