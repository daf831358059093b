"""Write the picture that crow saw, in a form that every loader reads the same way.

That is an upright 8-bit JPEG or PNG file in sRGB, without transparency and without notes
such as a GPS position.
"""

import io
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from crowlib.core.errors import CrowError
from crowlib.data.decoding.colour import in_srgb
from crowlib.data.decoding.frames import exif_orientation
from crowlib.data.decoding.jpeg import END_MARKER, SCAN_MARKER
from crowlib.data.decoding.png import DEPTH_OFFSET
from crowlib.data.decoding.scales import Scales
from crowlib.data.formats import READ_SUFFIXES, suffix_of
from crowlib.data.images import UnreadableImage, kind_of, load_image, size_fault

SUFFIXES = {"JPEG": (".jpg", ".jpeg"), "PNG": (".png",)}
LOSSY = ("JPEG", "HEIF")  # As PNG files, these photographs would be ten times as large.
JPEG_OPTIONS = {"quality": 95, "subsampling": 0}
HARMLESS_PNG_NOTES = {"aspect", "chromaticity", "dpi", "gamma", "interlace", "srgb"}
VARIABLE = re.compile(r"\$|%(?=\w+%)")  # datasets expands $HOME and %PATH% in a name.
MARKER = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")
# All segments for comments and applications, but those that say how to read the colours.
NOTE = re.compile(
    rb"\xff(\xfe|[\xe0-\xef](?!..(JFIF\0|ICC_PROFILE\0|Adobe)))", re.DOTALL
)


@dataclass(frozen=True)
class Form:
    """How a file is written for a loader.

    Attributes
    ----------
    kind : JPEG or PNG; empty for a file that crow cannot read, and so leaves as it is
    plain : whether a loader gets crow's picture from the file's own data
    """

    kind: str
    plain: bool

    def renamed(self, path: str) -> str:
        """Give a path a suffix that fits, since loaders go by that, and no variables."""
        path = VARIABLE.sub("_", path)
        if not self.kind or (suffix := suffix_of(path)) in SUFFIXES[self.kind]:
            return path
        stem = path[: -len(suffix)] if suffix in READ_SUFFIXES else path
        return stem + SUFFIXES[self.kind][0]

    def is_rewritten(self, link: bool) -> bool:
        """A plain JPEG file loses its notes, unless a link to it is wanted."""
        return bool(self.kind) and (
            not self.plain or (self.kind == "JPEG" and not link)
        )


def form_of(file: Path, link: bool) -> Form:
    """``link`` is whether a plain file would be linked to."""
    try:
        kind = kind_of(file)
    except (OSError, UnreadableImage):
        return Form("", True)
    plain = kind in SUFFIXES and not size_fault(file) and _is_plain(file, kind, link)
    return Form("JPEG" if kind in LOSSY else "PNG", plain)


def rewritten(file: Path, scales: Scales | None) -> bytes:
    """Return a file's picture alone. A plain JPEG is not compressed a second time."""
    form, buffer = form_of(file, link=False), io.BytesIO()
    if form == Form("JPEG", True):
        return _without_notes(file.read_bytes())
    try:
        picture = load_image(file, None, scales)
    except UnreadableImage as error:
        raise CrowError(
            f"cannot export {file}: {error}. Restore or remove it."
        ) from error
    picture.info = {}
    picture.save(
        buffer, form.kind or "PNG", **JPEG_OPTIONS if form.kind == "JPEG" else {}
    )
    return buffer.getvalue()


def _is_plain(file: Path, kind: str, link: bool) -> bool:
    # Pillow raises many kinds of error, and so would a loader.
    with suppress(Exception), file.open("rb") as data:
        depth = data.read(DEPTH_OFFSET + 1)[-1]
        data.seek(-len(END_MARKER), os.SEEK_END)
        is_whole = data.read() == END_MARKER
        image = Image.open(data, formats=[kind])
        if kind == "PNG":
            image.load()  # Notes may follow the pixels.
            fits = depth <= 8 and image.info.keys() <= HARMLESS_PNG_NOTES
        else:  # Ultralytics writes over a file that has another end.
            fits = exif_orientation(image) == 1 and (is_whole or not link)
        swatch = Image.new(image.mode, (1, 1))
        swatch.info = image.info
        is_srgb = in_srgb(swatch, None) is swatch
        return fits and is_srgb and image.mode in ("1", "L", "P", "RGB")
    return False


def _without_notes(data: bytes) -> bytes:
    """Keep a JPEG file's first picture. Previews and videos after it have notes too."""
    parts, at = [data[:2]], 2
    while (marker := MARKER.search(data, at)) and marker[0] != END_MARKER:
        start, at = marker.span()
        at += int.from_bytes(data[at : at + 2])
        if marker[0] == SCAN_MARKER:  # The pixels go on until the next marker.
            at = after.start() if (after := MARKER.search(data, at)) else len(data)
        if not NOTE.match(data, start):
            parts.append(data[start:at])
    return b"".join([*parts, END_MARKER])
