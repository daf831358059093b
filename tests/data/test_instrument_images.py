"""Deep, signed, float and many-banded images give the picture of their 8-bit twins."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from image_samples import GREY, RGB, difference, drawing, ranging
from PIL import Image
from workflow import REPOSITORY

from crowlib.data.decoding import tiff
from crowlib.data.images import UnreadableImage, load_image

INSTRUMENTS = REPOSITORY.parent / "shared/data/instruments"
PLANES = np.moveaxis(RGB, 2, 0)
NOISE = np.random.default_rng(0).integers(1, 255, GREY.shape, np.uint8)


@pytest.fixture
def saved(tmp_path):
    def save(values, **options):
        tifffile.imwrite(tmp_path / "a.tif", values, **options)
        return tmp_path / "a.tif"

    return save


@pytest.mark.parametrize(
    ("black", "white", "dtype"),
    [
        *[(0, 2**bits - 1, "u2") for bits in range(8, 17)],
        *[(7000, 7510, "u2"), (30000, 33000, "u2"), (0, 10000, "u2")],
        *[(-1000, 400, "i2"), (-32768, 32767, "i2"), (0, 32767, "i2")],
        *[(-128, 127, "i1"), (0, 2**32 - 1, "u4"), (4e9, 4e9 + 510, "u4")],
        *[(-(2**31), 2**31 - 1, "i4"), (0, 2**40, "u8")],
        *[(0, 1, "f2"), (0, 1, "f8"), (-1, 1, "f4"), (0, 255, "f4"), (0, 100, "f4")],
        *[(293.1, 310.2, "f4"), (0, 1e-9, "f4"), (-30, -5, "f8")],
    ],
)
@pytest.mark.parametrize("options", [{}, {"byteorder": ">", "compression": "zlib"}])
def test_any_range_and_type(saved, black, white, dtype, options):
    for picture in GREY, RGB:
        meaning = "rgb" if picture is RGB else "minisblack"
        values = ranging(black, white, dtype, picture)
        assert difference(saved(values, photometric=meaning, **options), picture) < 1


@pytest.mark.parametrize(
    ("white", "dtype"), [(65535, "u2"), (4095, "u2"), (1023, "u2"), (1, "f4")]
)
def test_a_picture_on_a_usual_scale_is_not_stretched(saved, white, dtype):
    soft = (50 + GREY * 0.6).astype(np.uint8)
    assert difference(saved(ranging(0, white, dtype, soft)), soft) == 0


def test_dark_and_plain_pictures_stay_so(saved):
    dark, plain = GREY // 8, np.full_like(GREY, 128)
    assert difference(saved(dark), dark) == 0
    assert difference(saved(dark.astype("u2") * 257), dark) == 0
    assert difference(saved(np.full(GREY.shape, 0.502, "f4")), plain) == 0
    assert difference(saved(np.zeros(GREY.shape, "u2")), plain * 0) == 0


@pytest.mark.parametrize(
    ("black", "white", "dtype", "odd"),
    [
        *[
            (0, 1, "f4", v)
            for v in (np.inf, -np.inf, np.nan, 1.02, 3.4e38, -3.4e38, 40)
        ],
        *[(7000, 7510, "u2", 0), (7000, 7510, "u2", 65535), (0, 4095, "u2", 65535)],
        *[(-1000, 400, "i2", -32768), (100, 2500, "f4", -9999)],
    ],
)
@pytest.mark.parametrize("where", [np.s_[0, 0:8:2], np.s_[:, 90:]])
def test_odd_pixels_and_fill_do_not_set_the_scale(
    saved, black, white, dtype, odd, where
):
    values, others = ranging(black, white, dtype), np.ones(GREY.shape, bool)
    values[where], others[where] = odd, False
    found = np.asarray(load_image(saved(values)), int)[..., 0]
    assert np.abs(found - GREY)[others].max() <= 1


def test_hot_pixels_of_many_values_go_but_a_small_bright_spot_stays(saved):
    values = ranging(7000, 7510, "u2")
    values[2, 0:40:4] = np.arange(8000, 58000, 5000)
    assert difference(saved(values), GREY) < 1
    sky = 100 + NOISE.astype("u2") // 25
    sky[10:14, 10:14] = 3000 + NOISE[:4, :4].astype("u2")
    found = np.asarray(load_image(saved(sky)))
    assert found[10:14, 10:14].min() > 180 and found[20:].max() < 10


def test_rare_highlights_are_not_taken_for_hot_pixels(saved):
    picture = (GREY * 0.8).astype(np.uint8)
    picture[2, 0:20:2] = np.arange(210, 256, 5)
    assert difference(saved(ranging(7000, 7510, "u2", picture)), picture) == 0


def test_a_declared_no_data_value(saved):
    values, expected = ranging(100, 600, "i2"), GREY.copy()
    values[:, 90:], expected[:, 90:] = -1, 0
    assert difference(saved(values, extratags=[(42113, "s", 0, "-1")]), expected) < 1
    with pytest.raises(UnreadableImage, match="has no value"):
        load_image(saved(np.full(GREY.shape, np.nan, "f4")))


@pytest.mark.parametrize("picture", [GREY, RGB], ids=["grey", "rgb"])
@pytest.mark.parametrize("white", [1023, 4095, 65535])
@pytest.mark.parametrize("kind", ["png", "jp2", "jxl", "pnm"])
def test_deep_samples_in_other_formats(tmp_path, kind, white, picture):
    values = ranging(0, white, "u2", picture)
    data = {
        "png": imagecodecs.png_encode,
        "jp2": imagecodecs.jpeg2k_encode,
        "jxl": lambda a: imagecodecs.jpegxl_encode(a, lossless=True, effort=1),
        "pnm": lambda a: (
            b"P%d 96 64 65535\n" % (a.ndim + 3) + a.astype(">u2").tobytes()
        ),
    }[kind](values)
    (tmp_path / f"a.{kind}").write_bytes(data)
    assert difference(tmp_path / f"a.{kind}", picture) < 1


def test_twelve_bit_jpeg(tmp_path):
    values = ranging(0, 4095, "u2")
    data = imagecodecs.jpeg8_encode(values, level=95, bitspersample=12)
    (tmp_path / "a.jpg").write_bytes(data)
    assert difference(tmp_path / "a.jpg", GREY) < 2


def bands(*arrays):
    return np.dstack(arrays)


DEEP = ranging(0, 65535, "u2", RGB)
INKS = np.asarray(drawing().convert("CMYK"))
CLEAR = np.asarray(drawing((0, 0, 0, 0), "RGBA"))
WHITE_TO_BLACK = np.tile(np.arange(255, -1, -1).astype("u2") * 257, (3, 1))
ALPHA = {"extrasamples": ["unassalpha"]}
LAYOUTS = {
    "planar": (np.moveaxis(DEEP, 2, 0), {"photometric": "rgb", "planarconfig": 2}, RGB),
    "tiled": (DEEP, {"tile": (32, 32), "compression": "lzw", "predictor": True}, RGB),
    "jpeg": (RGB, {"compression": "jpeg", "compressionargs": {"level": 99}}, RGB),
    "bigtiff": (RGB, {"bigtiff": True, "compression": "zstd"}, RGB),
    "ycbcr": (
        np.asarray(drawing().convert("YCbCr")),
        {"photometric": "ycbcr", "subsampling": (1, 1), "compression": "lzw"},
        RGB,
    ),
    "packed": (ranging(0, 4095, "u2"), {"bitspersample": 12}, GREY),
    "white is zero": (ranging(65535, 0, "u2"), {"photometric": "miniswhite"}, GREY),
    "fax": (GREY < 128, {"photometric": "miniswhite"}, (GREY >= 128) * np.uint8(255)),
    "palette": (255 - GREY, {"colormap": WHITE_TO_BLACK}, GREY),
    "infrared": (bands(RGB, NOISE), {"extrasamples": ["unspecified"]}, RGB),
    "infrared as alpha": (bands(RGB, NOISE), ALPHA, RGB),
    "five bands": (
        bands(DEEP, NOISE, NOISE), {"photometric": "minisblack", "planarconfig": 1}, RGB
    ),
    "bands saved as pages": (bands(DEEP, NOISE, NOISE), {}, RGB),
    "cmyk with alpha": (
        bands(np.where(CLEAR[..., 3:], INKS, 255), CLEAR[..., 3]),
        {"photometric": "separated", "planarconfig": 1, **ALPHA},
        RGB,
    ),
    "deep cmyk": (INKS.astype("u2") * 257, {"photometric": "separated"}, RGB),
    "deep grey with alpha": (
        ranging(0, 65535, "u2", bands(GREY * (GREY < 255), CLEAR[..., 3])),
        {"photometric": "minisblack", **ALPHA},
        GREY,
    ),
    "premultiplied": (
        bands(RGB // 2, np.full_like(GREY, 128)),
        {"extrasamples": ["assocalpha"]},
        RGB // 2 + 127,
    ),
    "imagej channels": (PLANES, {"imagej": True, "metadata": {"axes": "CYX"}}, RGB),
    "one page for a whole stack": (
        np.stack([PLANES, PLANES[::-1]]),
        {"imagej": True, "truncate": True, "metadata": {"axes": "ZCYX"}},
        RGB,
    ),
    "ome channels of slices": (
        np.stack([PLANES, 255 - PLANES], axis=1),
        {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CZYX"}},
        RGB,
    ),
    "two stains": (
        PLANES[:2],
        {"imagej": True, "metadata": {"axes": "CYX"}},
        RGB * np.array([1, 1, 0], np.uint8),
    ),
    "pages": (np.stack([GREY, NOISE]), {"metadata": None}, GREY),
    "an empty first slice": (np.stack([GREY * 0, GREY]), {}, GREY),
}  # fmt: skip


@pytest.mark.parametrize("name", LAYOUTS)
def test_tiff_layouts(saved, name):
    values, options, expected = LAYOUTS[name]
    assert difference(saved(values, **options), expected) < 2


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("picture", [GREY, RGB], ids=["grey", "rgb"])
def test_tiff_orientation(saved, picture, orientation):
    """The tag says on which side the first row and the first column are shown."""
    stored = picture[:: -1 if orientation in (3, 4, 7, 8) else 1]
    stored = stored[:, :: -1 if orientation in (2, 3, 6, 7) else 1]
    stored = stored.swapaxes(0, 1) if orientation > 4 else stored
    assert (
        difference(saved(stored, extratags=[(274, "H", 1, orientation)]), picture) == 0
    )


@pytest.mark.parametrize("flag", [0, 1])
@pytest.mark.parametrize("metadata", [None, {}])
@pytest.mark.parametrize("step", [2, 5])
def test_a_preview_page_is_passed_over(tmp_path, flag, metadata, step):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(RGB[::step, ::step], subfiletype=flag, metadata=metadata)
        file.write(RGB, metadata=metadata)
    assert difference(tmp_path / "a.tif", RGB) == 0


def test_the_picture_below_a_preview(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(RGB[::5, ::5], subfiletype=1, subifds=1, metadata=None)
        file.write(RGB, metadata=None)
    assert difference(tmp_path / "a.tif", RGB) == 0


def test_a_pyramid_gives_its_largest_level_within_the_limit(tmp_path, monkeypatch):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(RGB, subifds=1)
        file.write(RGB[::2, ::2], subfiletype=1)
    assert difference(tmp_path / "a.tif", RGB) == 0
    monkeypatch.setattr(tiff, "MAX_PIXELS", 2000)
    assert difference(tmp_path / "a.tif", RGB[::2, ::2]) == 0


@pytest.mark.parametrize("compression", ["group4", "packbits", "tiff_lzw"])
def test_scans_as_libtiff_writes_them(tmp_path, compression):
    scan = drawing().convert("1")
    scan.save(tmp_path / "a.tif", compression=compression)
    assert difference(tmp_path / "a.tif", scan) == 0


@pytest.mark.parametrize(
    ("values", "options", "reason"),
    [
        (GREY.astype("c8"), {}, "complex numbers"),
        (GREY, {"extratags": [(50706, "B", 4, (1, 4, 0, 0))]}, "camera RAW"),
    ],
)
def test_tiff_files_that_are_no_pictures(saved, values, options, reason):
    with pytest.raises(UnreadableImage, match=reason):
        load_image(saved(values, **options))


@pytest.mark.skipif(not INSTRUMENTS.is_dir(), reason="the sample files are absent")
def test_sample_files():
    paths = [p for p in INSTRUMENTS.glob("*.*") if p.stem not in ("README", "panorama")]
    assert len(paths) == 21
    for path in paths:
        twin = "clean"
        if "artwork" in path.name:
            twin = "clean-white-artwork"
        elif path.stem != "float-rgb" and any(
            word in path.name for word in ("grey", "float", "signed", "white-is")
        ):
            twin = "clean-grey"
        assert difference(path, Image.open(INSTRUMENTS / f"{twin}.png")) < 1, path.name
