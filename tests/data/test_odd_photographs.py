"""Pictures that are sound but odd are read, and those that lack pixels are refused."""

import io
import subprocess
import sys
import zlib
from functools import partial

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import simplejpeg
from image_samples import (
    GREY,
    RGB,
    difference,
    drawing,
    encoded,
    in_wide_gamut,
    ranging,
    with_chunk,
)
from PIL import Image, ImageCms

from crowlib.data.decoding import others
from crowlib.data.decoding.frames import decoding
from crowlib.data.images import UnreadableImage, load_image
from crowlib.features.backbones.registry import Preprocess
from crowlib.features.pixels import read_pixels

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 255, (90, 130, 3), "u1"))
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
JPEGS = {
    "baseline": ("RGB", {}),
    "progressive": ("RGB", {"progressive": True}),
    "restarts": ("RGB", {"restart_marker_rows": 1, "subsampling": 0}),
    "tagged as sRGB": ("RGB", {"icc_profile": SRGB}),
    "grey": ("L", {}),
    "cmyk": ("CMYK", {}),
}


@pytest.fixture
def saved(tmp_path):
    def save(data, name="a.jpg"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


def jpeg(name):
    mode, options = JPEGS[name]
    return encoded(NOISE.convert(mode), "JPEG", **options)


def with_stray_bytes(data):
    """Bytes between two markers, which libjpeg warns of and passes over."""
    return data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1)


@pytest.mark.parametrize("name", JPEGS)
@pytest.mark.parametrize("min_side", [None, 40, 20, 1])
def test_a_jpeg_gives_exactly_pillows_pixels_however_it_ends(saved, name, min_side):
    data = jpeg(name)
    expected = Image.open(io.BytesIO(data))
    expected.draft(None, (min_side or 90,) * 2)
    for variant in (
        data,
        data[:-2],
        data + bytes(500),
        data + b"a video follows",
        with_stray_bytes(data),
    ):
        assert difference(saved(variant), expected, min_side) == 0


@pytest.mark.parametrize("name", JPEGS)
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9", bytes(9000)], ids=len)
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_part_of_a_jpeg_is_refused_however_it_ends(saved, name, ending, share):
    data = jpeg(name)
    cut = data[: int(len(data) * share)] + ending
    for variant in [cut] if name == "progressive" else [cut, with_stray_bytes(cut)]:
        with pytest.raises(UnreadableImage, match="JPEG data is missing"):
            load_image(saved(variant), 20)


def test_a_jpeg_that_really_ends_in_grey_is_read(saved):
    picture = drawing((128, 128, 128))
    assert difference(saved(encoded(picture, "JPEG", quality=95)), picture) < 3


def test_a_200_megapixel_jpeg(saved):
    values = np.zeros((12240, 16320, 1), np.uint8)
    values[:6120] = 200
    image = load_image(saved(simplejpeg.encode_jpeg(values, colorspace="GRAY")), 448)
    assert image.size == (2040, 1530)
    assert (image.getpixel((9, 9)), image.getpixel((9, 1500))) == ((200,) * 3, (0,) * 3)


@pytest.mark.parametrize("boxed", [False, True])
@pytest.mark.parametrize("shape", [(64, 96), (16, 16), (30, 700), (600, 9)])
def test_a_jpeg_xl_file_is_measured_before_it_is_decoded(
    saved, monkeypatch, shape, boxed
):
    data = imagecodecs.jpegxl_encode(
        np.zeros(shape, "u1"), effort=1, usecontainer=boxed
    )
    monkeypatch.setattr(others, "decoding", partial(decoding, limit=np.prod(shape)))
    assert load_image(saved(data)).size == shape[::-1]
    monkeypatch.setattr(others, "decoding", partial(decoding, limit=np.prod(shape) - 1))
    with pytest.raises(UnreadableImage, match="larger than the limit"):
        load_image(saved(data))


def test_a_heic_is_not_read_from_its_thumbnail(saved):
    buffer, large = io.BytesIO(), drawing().resize((384, 256))
    pillow_heif.from_pillow(large).save(buffer, thumbnails=[96])
    assert difference(saved(buffer.getvalue(), "a.heic"), large, min_side=32) < 5


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF", "AVIF"])
def test_colour_profiles_are_applied(saved, kind):
    wide, profile = in_wide_gamut()
    assert difference(saved(encoded(wide, "PNG")), RGB) > 8
    assert (
        difference(saved(encoded(wide, kind, icc_profile=profile, quality=98)), RGB) < 3
    )


def test_profiles_of_grey_clear_palette_and_deep_pictures(saved):
    linear = imagecodecs.cms_profile("gray", gamma=1.0)
    half = encoded(Image.new("L", (4, 4), 128), "PNG", icc_profile=linear)
    assert load_image(saved(half)).getpixel((0, 0)) == (188, 188, 188)
    wide, profile = in_wide_gamut()
    clear = Image.fromarray(np.dstack([wide, (GREY < 255) * np.uint8(255)]))
    for image in clear, wide.quantize(8):
        assert difference(saved(encoded(image, "PNG", icc_profile=profile)), RGB) < 1
    deep = imagecodecs.png_encode(ranging(0, 65535, "u2", np.asarray(wide)))
    tagged = with_chunk(deep, b"iCCP", b"p\0\0" + zlib.compress(profile))
    assert difference(saved(tagged), RGB) < 1


@pytest.mark.parametrize(
    ("name", "content", "checksum"),
    [
        (b"iCCP", b"p\0\0" + zlib.compress(SRGB + bytes(1_100_000)), None),
        (b"iCCP", b"p\0\0" + zlib.compress(SRGB), 0),
        (b"iCCP", b"p\0\0" + zlib.compress(b"no profile"), None),
        (b"iCCP", b"p\0\0not compressed", 0),
        (b"zTXt", b"Comment\0\0" + zlib.compress(bytes(3_000_000)), None),
        (b"tEXt", b"Comment\0hello", 0),
    ],
    ids=range(6),
)
def test_a_pngs_notes_do_not_cost_the_picture(saved, name, content, checksum):
    for values in RGB, ranging(0, 65535, "u2", RGB):
        data = with_chunk(imagecodecs.png_encode(values), name, content, checksum)
        assert difference(saved(data), RGB) == 0


@pytest.mark.parametrize("level", [255, 240])
def test_white_artwork_is_laid_on_black(saved, level):
    artwork = Image.fromarray(np.dstack([np.full_like(RGB, level), 255 - GREY]))
    expected = ranging(level, 0, "u1")
    assert difference(saved(encoded(artwork, "PNG")), expected) < 1


def test_black_artwork_and_an_even_veil_are_laid_on_white(saved):
    artwork = Image.fromarray(np.dstack([RGB * 0, 100 - GREY // 3]))
    assert difference(saved(encoded(artwork, "PNG")), 155 + GREY // 3) < 1
    veiled = Image.fromarray(np.dstack([RGB, np.full_like(GREY, 128)]))
    assert difference(saved(encoded(veiled, "PNG")), RGB // 2 + 127) < 1


def test_a_png_that_is_clear_everywhere_is_never_a_blank_page(saved):
    hidden = Image.fromarray(np.dstack([RGB, GREY * 0]))
    assert difference(saved(encoded(hidden, "PNG")), RGB) == 0
    with pytest.raises(UnreadableImage, match="every pixel is transparent"):
        load_image(saved(encoded(Image.new("RGBA", (9, 9)), "PNG")))


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
@pytest.mark.parametrize("empty", [(0, 0, 0, 0), "white"])
def test_an_empty_first_frame_is_passed_over(saved, kind, empty):
    later = {"append_images": [drawing(mode="RGBA")], "lossless": True}
    data = encoded(Image.new("RGBA", (96, 64), empty), kind, save_all=True, **later)
    assert difference(saved(data), RGB) == 0


@pytest.mark.parametrize("tall", [False, True])
@pytest.mark.parametrize("place", [0, 100, 288])
def test_a_panorama_keeps_its_drawing_wherever_that_is(saved, tall, place):
    def view(image):
        image = image.transpose(Image.Transpose.TRANSPOSE) if tall else image
        pixels = read_pixels(
            saved(encoded(image, "PNG")), Preprocess(resize=64, crop=64)
        )
        return (pixels.swapaxes(0, 1) if tall else pixels).astype(int)

    strip = Image.new("RGB", (384, 64), "white")
    strip.paste(drawing(), (place, 0))
    expected = drawing().crop((0, 0, 88, 64)).resize((64, 64))
    assert np.abs(view(strip) - expected).mean() < 3
    ends = np.zeros((64, 384, 3), np.uint8)
    ends[:32, :60, 0] = ends[32:, -60:, 2] = 255
    corners = view(Image.fromarray(ends))[[0, -1], [0, -1]]
    assert corners.tolist() == [[255, 0, 0], [0, 0, 255]]


@pytest.mark.parametrize("size", [(500, 1), (1, 500), (400, 20)])
def test_plain_strips(saved, size):
    path = saved(encoded(Image.new("RGB", size, "red"), "PNG"))
    assert (read_pixels(path, Preprocess(resize=8, crop=8)) == (255, 0, 0)).all()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_lack_of_memory_is_not_blamed_on_the_file(tmp_path):
    large = Image.new("RGB", (4000, 4000), "red")
    large.save(tmp_path / "a.png", compress_level=1)
    large.save(tmp_path / "b.jpg", progressive=True, subsampling=0)
    large.save(tmp_path / "c.tif", compression="tiff_lzw")
    large.save(tmp_path / "d.webp", lossless=True, method=0)
    code = """if True:
        import resource, sys
        from pathlib import Path
        import imagecodecs
        from crowlib.data.images import load_image
        imagecodecs.lzw_decode
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 30_000_000,) * 2)
        for path in sorted(Path(sys.argv[1]).iterdir()):
            try:
                load_image(path, 448)
            except MemoryError as error:
                print(error)
    """
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    assert output.splitlines() == [
        f"while decoding {path}" for path in sorted(tmp_path.iterdir())
    ]
