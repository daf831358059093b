"""Which scale deep frames share."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from image_samples import GREY, RGB, drawing, ranging
from PIL import Image

from crowlib.data.decoding.scales import Extent, extended
from crowlib.data.images import load_image, measure

KIND = "96x64x1 uint16"
COLD, HOT = (7000, 7500), (12000, 12500)


def scale_of(*ranges, stored=None):
    return extended(stored or {}, [Extent(KIND, *each) for each in ranges])[KIND]


@pytest.mark.parametrize(
    ("others", "scale"),
    [
        ([HOT] * 10, (7000, 12500)),
        ([HOT], (7000, 12500)),  # A rare hot frame leaves the rest 23 levels.
        ([(60000, 60500)], COLD),
        ([(60000, 60500)] * 10, (0, 65535)),  # So many are a class.
        ([(0, 65535)], COLD),
        ([(0, 0), (65535, 65535)] * 5, COLD),
        ([HOT] * 10 + [(60000, 60500)], (7000, 12500)),
    ],
)
def test_wild_and_blank_frames_do_not_set_the_scale(others, scale):
    assert scale_of(*[COLD] * 10, *others) == scale


def test_blank_frames_alone_keep_their_levels_apart():
    assert scale_of(*[(7000, 7000)] * 30, (12000, 12000)) == (7000, 12000)


def test_a_dark_photograph_stays_dark_among_others():
    assert scale_of((0, 300), (100, 3900)) == (0, 4095)


@pytest.mark.parametrize(
    ("stored", "scale"),
    [
        ({KIND: (0, 100)}, (0, 100)),
        ({"9x9x1 uint16": (7000, 12500), "8x8x1 uint16": (0, 16383)}, (7000, 12500)),
        ({"9x9x1 uint16": (0, 65535)}, HOT),  # It would leave two levels.
        ({"9x9x1 uint16": (0, 4095)}, HOT),
        ({"9x9x1 float32": (7000, 12500), "9x9x3 uint16": (7000, 12500)}, HOT),
    ],
)
def test_a_later_frame_takes_a_stored_scale_that_suits_it(stored, scale):
    assert scale_of(HOT, stored=stored) == scale


WRITERS = {
    "a.png": lambda path, values: Image.fromarray(values).save(path),
    "a.pgm": lambda path, values: Image.fromarray(values).save(path),
    "a.tif": lambda path, values: tifffile.imwrite(path, values, byteorder=">"),
    "turned.tif": lambda path, values: tifffile.imwrite(path, values.T),
    "a.jp2": lambda path, values: path.write_bytes(imagecodecs.jpeg2k_encode(values)),
    "a.jxl": lambda path, values: path.write_bytes(imagecodecs.jpegxl_encode(values)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_is_measured_and_scaled_alike(tmp_path, name):
    values = ranging(7000, 7510, "u2")
    values[2, 0:8:2] = 65535  # Hot pixels.
    WRITERS[name](path := tmp_path / name, values)
    assert measure(path) == (KIND, 7000, 7510)
    levels = np.asarray(load_image(path, scales={KIND: (7000, 12100)}))
    assert (levels.min(), np.median(levels)) == (0, pytest.approx(25.5, abs=0.5))


def test_twelve_bit_jpeg_and_deep_colour_are_deep(tmp_path):
    twelve = imagecodecs.jpeg8_encode(ranging(1000, 1510, "u2"), 100, bitspersample=12)
    (tmp_path / "a.jpg").write_bytes(twelve)
    assert measure(tmp_path / "a.jpg").kind == "96x64x1 uint12"
    colour = ranging(7000, 7510, ">u2", RGB).tobytes()
    (tmp_path / "a.ppm").write_bytes(b"P6 96 64 65535 " + colour)
    assert measure(tmp_path / "a.ppm") == ("96x64x3 uint16", 7000, 7510)


def test_pictures_of_8_bits_are_not_deep(tmp_path):
    for suffix in "jpg", "png", "tif", "ppm", "jp2", "webp", "gif":
        drawing().save(tmp_path / f"a.{suffix}")
    Image.fromarray(GREY.astype("u2") * 257).save(tmp_path / "widened.png")
    assert {measure(path) for path in tmp_path.iterdir()} == {None}
