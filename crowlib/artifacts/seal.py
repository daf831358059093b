"""The seal: a checksum of a whole HDF5 file, which is checked before HDF5 sees the file.

HDF5 has no checksums of its own. On a damaged file it returns wrong numbers, or loops
for ever and ignores Ctrl-C. The seal is a line of text in the file's user block, the
first 512 bytes, which HDF5 leaves alone. So every HDF5 reader still opens the file.
"""

import json
from typing import Any, BinaryIO

import xxhash

SEAL_BYTES = 512
MARK = b"crow seal xxh3-128 "
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
# The checksum covers all that follows it: the notes, the padding and the HDF5 data.
_COVERED_FROM = len(MARK) + 32


def write_seal(file: BinaryIO, notes: dict[str, Any]) -> None:
    """Seal a finished file. ``notes`` are a few values that can be read without HDF5."""
    line = f" {json.dumps(notes)}\n".encode()
    assert _COVERED_FROM + len(line) <= SEAL_BYTES
    file.seek(_COVERED_FROM)
    file.write(line)
    checksum = _checksum(file)
    file.seek(0)
    file.write(MARK + checksum)


def is_intact(file: BinaryIO) -> bool:
    """Tell whether a file has a seal, and every byte is as it was written."""
    file.seek(0)
    start = file.read(_COVERED_FROM)
    return start.startswith(MARK) and start[len(MARK) :] == _checksum(file)


def predates_seals(file: BinaryIO) -> bool:
    """Tell whether a file is plain HDF5 from its first byte, as version 0.1 wrote it."""
    file.seek(0)
    return file.read(len(HDF5_SIGNATURE)) == HDF5_SIGNATURE


def read_notes(file: BinaryIO) -> Any:
    """Read a seal's notes, unchecked. Raise `ValueError` if there are none."""
    file.seek(_COVERED_FROM)
    return json.loads(file.readline(SEAL_BYTES))


def _checksum(file: BinaryIO) -> bytes:
    file.seek(_COVERED_FROM)
    digest = xxhash.xxh3_128()
    while block := file.read(2**18):
        digest.update(block)
    return digest.hexdigest().encode()
