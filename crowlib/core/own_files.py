"""Write a command's output files without replacing any that a person made or edited.

A hidden file beside the output holds the checksums of what crow last wrote there.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from crowlib.core.atomic import write_file
from crowlib.core.checksums import checksum, file_checksum
from crowlib.core.errors import CrowError


class OwnFiles:
    """The files that crow writes as ``output``, or along with it."""

    def __init__(self, output: Path) -> None:
        self._record = output.with_name(f".{output.name[:60]}.crow")
        found = self._record.read_bytes() if self._record.is_file() else b""
        self._written = set(found.decode(errors="replace").split())

    def owns(self, file: Path) -> bool:
        """Tell whether a file is just as crow wrote it."""
        return file.is_file() and file_checksum(file) in self._written

    def require_replaceable(self, files: Iterable[Path]) -> None:
        for file in files:
            is_empty = file.is_file() and not file.stat().st_size
            if file.exists() and not (is_empty or self.owns(file)):
                raise CrowError(
                    f"{file} is in the way: crow did not write it, or it has been "
                    "changed since. Move or delete it, or choose another --out."
                )

    def write(self, texts: Mapping[Path, bytes]) -> None:
        """Write all the files, or refuse before the first."""
        self.require_replaceable(texts)
        # With the old checksums too, the files are known if the run is killed half-way.
        checksums = [checksum(text) for text in texts.values()]
        checksums += [file_checksum(file) for file in texts if file.exists()]
        write_file(self._record, "\n".join(checksums).encode())
        for file, text in texts.items():
            write_file(file, text)
        write_file(self._record, "\n".join(checksums[: len(texts)]).encode())
