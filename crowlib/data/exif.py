"""Read when a photograph was taken."""

import warnings
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from PIL import Image
from PIL.ExifTags import IFD, Base

from crowlib.data.images import kind_of

FORMATS = {
    "JPEG": ["JPEG"],
    "PNG": ["PNG"],
    "TIFF": ["TIFF"],
    "WEBP": ["WEBP"],
    "HEIF": ["AVIF", "HEIF"],
}
TAGS = Base.DateTimeOriginal, Base.DateTimeDigitized, Base.DateTime


def taken_at(file: Path) -> str:
    """Return the time by the camera's clock, as in ``2024-05-01 13:02:11``, or nothing."""
    tags = _tags(file)
    for tag in TAGS:
        with suppress(KeyError, TypeError, ValueError):  # An unset clock writes zeros.
            typed = tags[tag][:19].replace("-", ":").replace("T", " ")
            return str(datetime.strptime(typed, "%Y:%m:%d %H:%M:%S"))
    return ""


def _tags(file: Path) -> dict[int, str]:
    """A picture whose EXIF data is broken is still a picture, and just has no time."""
    with (
        suppress(Exception),
        warnings.catch_warnings(action="ignore"),
        Image.open(file, formats=FORMATS[kind_of(file)]) as image,
    ):
        # To look further, Pillow would decode the whole picture.
        if image.format != "PNG" or "exif" in image.info:
            exif = image.getexif()
            return {**exif, **exif.get_ifd(IFD.Exif)}
    return {}
