"""Data files that come with installed packages."""

from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from crowlib.core.errors import CrowError


def installed(package: str, path: str, purpose: str) -> Path:
    """Locate a file or folder of a package, without importing the package."""
    try:
        return Path(str(distribution(package).locate_file(path)))
    except PackageNotFoundError:
        raise CrowError(
            f"{purpose} is drawn from the package {package}, which is not installed: "
            f"pip install {package}"
        ) from None
