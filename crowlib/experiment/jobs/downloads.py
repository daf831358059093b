"""The job that brings a benchmark's domain onto the disk."""

from pathlib import Path

from crowlib.data.benchmarks import Archive
from crowlib.data.downloads import provide


def download(
    output: Path, archive: Archive, root: Path, domain: str, serial: int
) -> None:
    """The images are not outputs, since Snakemake deletes those. A receipt is."""
    provide(archive, root, domain)
    output.write_text(str(serial))
