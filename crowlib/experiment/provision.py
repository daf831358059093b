"""Work out which of a benchmark's images are still to be downloaded, and say so."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from crowlib.core.errors import CrowError, listing
from crowlib.data import downloads
from crowlib.data.benchmarks import Archive


@dataclass(frozen=True)
class Download:
    """A domain that the workflow fetches, or has fetched.

    The images are not the rule's outputs, since Snakemake deletes those. A receipt is.

    Attributes
    ----------
    pending : whether the images are absent
    serial : the receipt's text; it rises when the images have gone, to rerun the rule
    """

    archive: Archive
    root: Path
    receipt: str
    pending: bool
    serial: int

    @property
    def archive_path(self) -> Path:
        return self.root / self.archive.file.name

    @property
    def by_hand(self) -> bool:
        return self.pending and downloads.needs_hand(self.archive.file, self.root)


def find_download(archive: Archive, root: Path, domain: str) -> Download | None:
    """Describe a domain's download; None if the user put its images there."""
    receipt = Path(f"results/downloads/{root.name}/{domain}.txt")
    pending = not downloads.has_domain(downloads.image_root(root, archive), domain)
    if not (pending or receipt.exists()):
        return None
    text = receipt.read_text(errors="replace") if receipt.exists() else ""
    serial = (int(text) if text.isdecimal() else 0) + pending
    return Download(archive, root, receipt.as_posix(), pending, serial)


def describe_missing(found: Iterable[Download], data_dir: Path) -> Iterator[str]:
    """Say what has to be fetched, and how much disk it takes."""
    missing = {each.archive_path: each for each in found if each.pending}
    if not missing:
        return
    for path, download in missing.items():
        action = "unpacked" if path.exists() else "downloaded"
        remedy = f"{path.name} will be {action}"
        yield (
            f"{path.parent} lacks images of {listing(download.archive.domains)} (about "
            f"{download.archive.gigabytes:g} GB); "
            f"{downloads.ask_for(path) if download.by_hand else remedy}"
        )
    size = sum(download.archive.gigabytes for download in missing.values())
    folder = data_dir.absolute()
    disk = next(place for place in (folder, *folder.parents) if place.exists())
    yield (
        f"the missing images need about {size:.1f} GB in {folder}, and up to "
        f"{2 * size:.1f} GB while they are unpacked; "
        f"{shutil.disk_usage(disk).free / 1e9:.1f} GB is free"
    )


def require_archives(found: Iterable[Download]) -> None:
    """Stop a run at its start if it would later fail for want of a manual download."""
    if absent := dict.fromkeys(each.archive_path for each in found if each.by_hand):
        raise CrowError("\n".join(map(downloads.ask_for, absent)))
