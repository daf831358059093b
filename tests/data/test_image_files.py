"""Finding and decoding images as people's files really arrive."""

import os
import struct
import zlib

import numpy as np
import pytest
from image_samples import difference, drawing, encoded
from PIL import ExifTags, Image, ImageCms
from workflow import REPOSITORY

from crowlib.core.errors import CrowError
from crowlib.data.files import find_images
from crowlib.data.images import UnreadableImage, load_image

AWKWARD = REPOSITORY.parent / "shared/data/awkward"


@pytest.mark.parametrize(
    "name",
    "a.JPG a.Jpeg a.jfif a.PNG a.webp a.TIF a.tiff a.bmp a.gif a.HEIC a.avif a.ppm".split(),
)
def test_every_format_is_found_and_gives_the_same_picture(tmp_path, name):
    drawing().save(tmp_path / name)
    assert find_images(tmp_path).paths == [name]
    assert difference(tmp_path / name, drawing()) < 5


@pytest.mark.parametrize(
    ("mode", "name"), [("CMYK", "a.jpg"), ("CMYK", "a.tif"), ("YCbCr", "a.jpg")]
)
def test_colour_spaces(tmp_path, mode, name):
    drawing().convert(mode).save(tmp_path / name)
    assert difference(tmp_path / name, drawing()) < 5


def test_lab_tiff(tmp_path):
    profiles = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    transform = ImageCms.buildTransform(*profiles, "RGB", "LAB")
    ImageCms.applyTransform(drawing(), transform).save(tmp_path / "a.tif")
    assert difference(tmp_path / "a.tif", drawing()) < 2


@pytest.mark.parametrize(
    ("dtype", "white", "name"),
    [
        ("u1", 255, "a.png"),
        ("<u2", 65535, "a.png"),
        ("<u2", 65535, "a.tif"),
        (">u2", 65535, "a.tif"),
        ("<u2", 65535, "a.pgm"),
        ("<i4", 65535, "a.tif"),
        ("<f4", 1, "a.tif"),
    ],
)
def test_grey_of_any_depth(tmp_path, dtype, white, name):
    grey = drawing().convert("L")
    values = (np.asarray(grey, float) * white / 255).astype(dtype)
    Image.fromarray(values).save(tmp_path / name)
    assert difference(tmp_path / name, grey) == 0


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.tif", "a.gif", "a.heic"])
def test_transparency_is_laid_on_white(tmp_path, name):
    drawing((0, 0, 0, 0), "RGBA").save(tmp_path / name)
    assert difference(tmp_path / name, drawing()) < 5


def test_transparency_of_palette_grey_and_deep_grey(tmp_path):
    clear, grey = drawing((0, 0, 0, 0), "RGBA"), drawing().convert("L")
    clear.quantize(8).save(tmp_path / "palette.png")
    clear.convert("LA").save(tmp_path / "grey.png")
    values = np.asarray(grey, np.uint16) * 257
    keyed = Image.fromarray(np.where(values == 65535, 7, values).astype(np.uint16))
    keyed.save(tmp_path / "deep.png", transparency=7)
    assert difference(tmp_path / "palette.png", drawing()) < 1
    assert difference(tmp_path / "grey.png", grey) == 0
    assert difference(tmp_path / "deep.png", grey) == 0


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif", "a.heic"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (2, Image.Transpose.FLIP_LEFT_RIGHT),
        (3, Image.Transpose.ROTATE_180),
        (6, Image.Transpose.ROTATE_90),
        (8, Image.Transpose.ROTATE_270),
    ],
)
def test_exif_rotation_is_applied_once(tmp_path, name, orientation, stored):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    drawing().transpose(stored).save(tmp_path / name, exif=exif.tobytes())
    assert difference(tmp_path / name, drawing()) < 5


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
@pytest.mark.parametrize(
    "exif", [b"Exif\0\0nonsense", b"Exif\0\0II*\0\x08\0\0\0\xff\xff"]
)
def test_broken_exif_does_not_cost_the_picture(tmp_path, name, exif):
    drawing().save(tmp_path / name, exif=exif)
    assert difference(tmp_path / name, drawing()) < 5


def test_animation_gives_its_first_frame(tmp_path):
    later = [Image.new("RGB", (96, 64))]
    drawing().save(tmp_path / "a.gif", save_all=True, append_images=later)
    assert difference(tmp_path / "a.gif", drawing()) == 0


def test_content_decides_the_format(tmp_path):
    drawing().save(tmp_path / "a.jpg", "PNG")
    assert difference(tmp_path / "a.jpg", drawing()) == 0


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "HEIF"])
def test_truncated_files_are_refused(tmp_path, kind):
    noise = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    data = encoded(Image.fromarray(noise), kind)
    (tmp_path / "a.jpg").write_bytes(data[: len(data) * 2 // 3])
    with pytest.raises(UnreadableImage, match=r"cannot be decoded|not an image"):
        load_image(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty file"),
        (b"<html>404</html>", "not an image"),
        # Pillow would hand this to Ghostscript.
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
    ],
)
def test_reasons_for_skipping(tmp_path, data, reason):
    (tmp_path / "a.jpg").write_bytes(data)
    with pytest.raises(UnreadableImage, match=reason):
        load_image(tmp_path / "a.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [11_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    data = encoded(Image.new("1", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    crc = struct.pack(">I", zlib.crc32(header))
    (tmp_path / "a.png").write_bytes(data[:12] + header + crc + data[33:])
    with pytest.raises(UnreadableImage, match="limit of 120,000,000 pixels"):
        load_image(tmp_path / "a.png")


def test_only_visible_images_are_found(tmp_path):
    wanted = ["a.JPG", "a.png", "b.jpg/c.png", "café (1), [o'clock].bmp"]
    wanted.append(os.fsdecode(b"x\xe9.png"))
    others = ["._a.png", ".git/a.png", "__MACOSX/a.png", "$RECYCLE.BIN/a.png"]
    for name in [*wanted, *others, "Thumbs.db", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_images(tmp_path).paths == wanted


def test_links_are_followed_but_not_in_circles(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "root").mkdir()
    drawing().save(tmp_path / "real/a.png")
    (tmp_path / "root/linked").symlink_to(tmp_path / "real")
    (tmp_path / "real/back").symlink_to(tmp_path / "root")
    (tmp_path / "root/broken.png").symlink_to("gone.png")
    (tmp_path / "root/self.png").symlink_to("self.png")
    files = find_images(tmp_path / "root")
    assert files.paths == ["broken.png", "linked/a.png", "self.png"]
    for name in ("broken.png", "self.png"):
        with pytest.raises(UnreadableImage, match="file not found"):
            load_image(files.root / name)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(CrowError, match="nowhere does not exist"):
        find_images(tmp_path / "nowhere")


@pytest.mark.skipif(not AWKWARD.is_dir(), reason="the sample files are absent")
def test_sample_files():
    found = find_images(AWKWARD).paths
    bad = {"truncated.jpg", "empty.jpg", "not-found.jpg"}
    assert len(found) == 13
    for name in found:
        if name in bad:
            with pytest.raises(UnreadableImage):
                load_image(AWKWARD / name)
        else:
            clean = "clean-grey.png" if "grey" in name else "clean.png"
            assert difference(AWKWARD / name, Image.open(AWKWARD / clean)) < 4, name
