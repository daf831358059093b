"""Decode an image file to the upright RGB picture that it holds."""

import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path

from PIL import Image
from tqdm import tqdm

from crowlib.core.checksums import checksum, file_checksum
from crowlib.core.devices import count_threads
from crowlib.core.memory import lacks_memory
from crowlib.core.wording import in_bytes
from crowlib.data.decoding import jpeg, others, png, tiff
from crowlib.data.decoding.colour import in_srgb
from crowlib.data.decoding.frames import Frames, Header, UnreadableImage, is_plain
from crowlib.data.decoding.opacity import flattened, is_clear
from crowlib.data.decoding.scales import Extent, Scales
from crowlib.data.files import is_file
from crowlib.data.formats import SIGNATURE_BYTES, UNREAD_SUFFIXES, format_of, suffix_of

__all__ = ["UnreadableImage", "load_image", "measure", "scale_key", "size_fault"]

MAX_THREADS = 4  # Each holds a whole picture.
MAX_FRAMES = 50  # How far to look for a frame or a page that is not empty.
# What a file may hold besides its pictures: notes, depth maps, a motion photo's video.
MAX_EXTRA_BYTES = 100_000_000
MAX_FILE_BYTES = 1_000_000_000  # But for TIFF and PSD files, which are read in parts.


def load_image(
    path: Path, min_side: int | None = None, scales: Scales | None = None
) -> Image.Image:
    """Decode a file, or raise `UnreadableImage`.

    With ``min_side``, a large picture may come at a reduced scale whose sides are at
    least that long. That is much faster, and changes the pixels slightly. A deep image
    takes its scale from ``scales``, and is scaled alone if they have none for it.

    A lack of memory is no fault of the file's, and raises `MemoryError`.
    """
    with _explained(path), closing(_frames(path, min_side, scales)) as frames:
        return _first_picture(frames, min_side)


def measure(path: Path) -> Extent | None:
    """Return a deep image's extent. Of most others, only the header is read."""
    return load_image(path, 1).info["extent"] if _may_be_deep(path) else None


def scale_key(path: Path, scales: Scales | None) -> str:
    """Return what the scales add to the key of a file's thumbnail; mostly nothing."""
    return f"\0{sorted(scales.items())}" if scales and _may_be_deep(path) else ""


def size_fault(path: Path) -> str | None:
    """Say why a file is too large to be read through or copied, if it is."""
    try:
        if not path.is_file() or path.stat().st_size <= MAX_EXTRA_BYTES:
            return None
        _check_size(path, kind_of(path))
    except UnreadableImage as error:
        return str(error)
    except OSError:  # Whoever reads it will meet the same error.
        return None
    return None


def content_digests(root: Path, paths: Iterable[str]) -> list[str]:
    """Identify each file by its bytes. One that cannot be read gets an empty digest."""

    def digest(path: Path) -> str:
        try:
            return file_checksum(path) if is_file(path) and not size_fault(path) else ""
        except OSError:
            return ""  # Decoding gives the reason.

    return [digest(root / path) for path in paths]


def pixel_digests(files: Sequence[Path]) -> list[str]:
    """Identify each file by the picture that it decodes to, whatever else it holds.

    One that cannot be decoded gets an empty digest.
    """

    def digest(file: Path) -> str:
        try:
            picture = load_image(file)
        except UnreadableImage:
            return ""
        # A deep image is scaled alone here, so only its extent tells its level.
        header = f"{picture.size} {tuple(picture.info['extent'] or ())}"
        return checksum(header.encode(), picture.tobytes())

    if len(files) < 2:
        return [*map(digest, files)]
    with ThreadPoolExecutor(min(count_threads(), MAX_THREADS)) as pool:
        found = pool.map(digest, files)
        return list(tqdm(found, "Reading", len(files), unit="image", delay=2))


def _may_be_deep(path: Path) -> bool:
    with _explained(path):
        _check_size(path, kind := kind_of(path))
    header = _header(path, kind)
    return header is None or header.may_be_deep


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnreadableImage:
        raise
    except Exception as error:  # Decoders raise many kinds on damaged files.
        if lacks_memory(error):
            raise MemoryError(f"while decoding {path}") from error
        if isinstance(error, ImportError):
            raise
        number = error.errno if isinstance(error, OSError) else None
        if number in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG):
            raise UnreadableImage("file not found") from error
        if number and number != errno.EINVAL:  # That is a seek to a damaged offset.
            raise UnreadableImage(f"cannot be read: {os.strerror(number)}") from error
        raise UnreadableImage(f"cannot be decoded: {error}") from error


def _frames(path: Path, min_side: int | None, scales: Scales | None) -> Frames:
    _check_size(path, kind := kind_of(path))
    if kind == "JPEG":
        return jpeg.frames(path, min_side, scales)
    if kind == "TIFF":
        return tiff.frames(path, scales)
    return (
        png.frames(path, scales) if kind == "PNG" else others.frames(path, kind, scales)
    )


def _header(path: Path, kind: str) -> Header | None:
    """Return None for a damaged header. Decoding names the fault, or gets past it."""
    family = {"JPEG": jpeg, "PNG": png, "TIFF": tiff}.get(kind)
    with suppress(UnreadableImage), _explained(path):
        return family.read_header(path) if family else others.read_header(path, kind)
    return None


def _check_size(path: Path, kind: str) -> None:
    if (size := path.stat().st_size) <= MAX_EXTRA_BYTES:
        return
    header = _header(path, kind)
    limit = MAX_EXTRA_BYTES + (header.n_bytes if header else 0)
    if kind not in ("TIFF", "PSD"):
        limit = min(limit, MAX_FILE_BYTES)
    if size > limit:
        raise UnreadableImage(
            f"has {in_bytes(size)}, more than the limit of {in_bytes(limit)} for this "
            f"{kind} picture"
        )


def kind_of(path: Path) -> str:
    """Name the format by the file's content, since extensions are often wrong."""
    if path.is_dir():
        try:
            os.scandir(path).close()  # A scan lists a folder only if this fails.
        except OSError as error:
            raise UnreadableImage(
                f"the folder cannot be read: {error.strerror}"
            ) from error
        raise UnreadableImage("a folder, not a file")
    if not path.is_file():
        raise UnreadableImage("file not found")
    with path.open("rb") as file:
        if not (start := file.read(SIGNATURE_BYTES)):
            raise UnreadableImage("empty file")
    kind, unread = format_of(start), UNREAD_SUFFIXES.get(suffix_of(path.name))
    if kind == "DICOM":
        unread = UNREAD_SUFFIXES[".dcm"]
    if unread:  # Most RAW files are TIFF files whose only readable page is a preview.
        raise UnreadableImage.of_kind(unread)
    if not (kind := kind or others.UNSIGNED.get(suffix_of(path.name))):
        raise UnreadableImage("not an image in a known format")
    return kind


def _first_picture(frames: Frames, min_side: int | None) -> Image.Image:
    """Take the first frame that shows something, or else the first that has a colour."""
    plain = hidden = None
    for frame in islice(frames, MAX_FRAMES):
        picture = flattened(in_srgb(frame, min_side))
        picture.info["extent"] = frame.info.get("extent")
        if is_clear(frame):
            hidden = hidden or (None if is_plain(picture) else picture)
        elif is_plain(picture):
            plain = plain or picture
        else:
            return picture
    if best := plain or hidden:
        return best
    raise UnreadableImage(
        "holds no picture: every pixel is transparent or has no value"
    )
