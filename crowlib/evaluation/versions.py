"""The table of installed software that goes with the results."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from crowlib import __version__
from crowlib.evaluation.table import Line, Table

PACKAGES = (
    *("snakemake", "numpy", "scipy", "scikit-learn", "igraph", "pillow", "torch"),
    *("torchvision", "transformers", "open-clip-torch", "timm", "cuml-cu13"),
)


def versions_table() -> Table:
    versions = {"crowlib": __version__, "python": platform.python_version()}
    for name in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    caption = "The software that was installed when these tables were made."
    lines = [Line(entry, []) for entry in versions.items()]
    return Table("versions", caption, ["Package", "Version"], lines=lines)
