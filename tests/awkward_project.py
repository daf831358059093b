"""A project whose files and classes are those that training tools stumble over."""

import numpy as np
from image_samples import drawing, encoded, ranging, with_chunk
from pictures import succeed
from PIL import ExifTags, Image, PngImagePlugin
from tiny_models import write_tiny_dinov2

from crowlib import Project
from crowlib.artifacts.model import read_discovery
from crowlib.data.images import load_image

PLACE = b"Secret Cove"
CLASSES = ["x: y?", "CON", "Apis sp.", "Cat", "cat", "007"]


def located(orientation=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = PLACE.decode()
    return exif.tobytes()


def write_files(folder):
    """Each picture has a background of its own, by which it can be recognised."""
    colours = np.random.default_rng(0).integers(60, 256, (30, 3)).tolist()
    new = (drawing(tuple(colour)) for colour in colours).__next__
    notes, clear = PngImagePlugin.PngInfo(), new().convert("RGBA")
    notes.add_text("Location", PLACE.decode())
    clear.paste((0, 0, 0, 0), (40, 0, 96, 20))
    files = {
        "plain.jpg": encoded(new(), "JPEG"),
        "plain.png": encoded(new(), "PNG"),
        "gps.JPG": encoded(new(), "JPEG", exif=located(), xmp=PLACE, progressive=True),
        "motion.jpg": encoded(new(), "JPEG", comment=PLACE) + PLACE,
        "turned.jpg": encoded(new(), "JPEG", exif=located(6)),
        "inks.jpg": encoded(new().convert("CMYK"), "JPEG"),
        "phone.heic": encoded(new(), "HEIF", exif=located()),
        "gps.png": encoded(new(), "PNG", exif=located(), pnginfo=notes),
        "broken note.png": with_chunk(encoded(new(), "PNG"), b"pHYs", bytes(9), 1),
        "clear.png": encoded(clear, "PNG"),
        "plain.gif": encoded(new(), "GIF"),
        "gps.webp": encoded(new(), "WEBP", exif=located()),
        "no extension": encoded(new(), "JPEG"),
        "png inside.jpg": encoded(new(), "PNG"),
        "a::b.png": encoded(new(), "PNG"),
        "c\\d.png": encoded(new(), "PNG"),
        "[1] 50% #2 $HOME é.png": encoded(new(), "PNG"),
        "my_test_1.png": encoded(new(), "PNG"),
        "cold.tif": encoded(Image.fromarray(ranging(7000, 7500, "u2")), "TIFF"),
        "warm.png": encoded(Image.fromarray(ranging(7500, 9000, "u2")), "PNG"),
        "float.tif": encoded(Image.fromarray(ranging(0.3, 0.6, "f4")), "TIFF"),
    }
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return [*files]


def make_project(home):
    """Return the project, and the picture that crow saw of each file."""
    names = write_files(photos := home / "photos")
    options = "--backbone", "dinov2-small", "--weights", write_tiny_dinov2(home / "w")
    succeed(
        "discover", photos, "--out", home / "found", "--cache", home / "cache", *options
    )
    project = Project(home / "found", cache=home / "cache")
    project.label({name: CLASSES[n % len(CLASSES)] for n, name in enumerate(names)})
    scales = read_discovery(home / "found/model.h5")[0].backbone.scales
    return project, {n: np.asarray(load_image(photos / n, None, scales)) for n in names}


def recognise(picture, seen):
    """Name the one file whose picture this is, to within a good JPEG's loss."""
    picture = np.asarray(picture, float)
    (name,) = (
        name
        for name, other in seen.items()
        if other.shape == picture.shape and np.abs(picture - other).mean() < 1.5
    )
    return name
