"""TIFF files, as scanners, microscopes and survey software write them."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, TiffImagePlugin
from tifffile import (
    COMPRESSION,
    EXTRASAMPLE,
    PHOTOMETRIC,
    TiffFile,
    TiffPage,
    TiffPageSeries,
)

from crowlib.data.decoding.frames import (
    MAX_PIXELS,
    Frames,
    Header,
    UnreadableImage,
    decoding,
    upright,
)
from crowlib.data.decoding.levels import from_samples, on_fixed_scale
from crowlib.data.decoding.scales import Scales
from crowlib.data.formats import UNREAD_SUFFIXES

PREVIEW_SHARE = 1 / 3  # A picture with less of the largest one's area is its preview.
MAX_BYTES = 16 * MAX_PIXELS
MAX_UNNAMED_BANDS = 16
ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)

# These libraries log oddities without the file's name. Real faults are raised.
for library in ("tifffile", "imagecodecs"):
    logging.getLogger(library).addHandler(logging.NullHandler())


def read_header(path: Path) -> Header:
    with TiffFile(path, _multifile=False) as file:
        levels = [level for series in file.series for level in series.levels]
        deep = any(level.dtype not in (np.uint8, bool) for level in levels)
        return Header(2 * sum(level.nbytes for level in levels), deep)


def frames(path: Path, scales: Scales | None) -> Frames:
    # An OME-TIFF may name other files, whose changes the cache would not notice.
    with TiffFile(path, _multifile=False) as file:
        if not file.pages:
            raise UnreadableImage("cannot be decoded: the TIFF file is truncated")
        if file.pages.first.is_dng:
            raise UnreadableImage.of_kind(UNREAD_SUFFIXES[".dng"])
        for series in _pictures(file):
            page = series.keyframe
            with decoding(_area(series)):
                if _is_for_pillow(page):
                    yield _through_pillow(path, page)
                    continue
                for values in _planes(series):
                    image = _interpret(values, page, scales)
                    image.info["icc_profile"] = page.iccprofile
                    yield upright(image, page.tags.valueof("Orientation", 1))


def _area(series: TiffPageSeries) -> int:
    return series.keyframe.imagewidth * series.keyframe.imagelength


def _pictures(file: TiffFile) -> Iterator[TiffPageSeries]:
    """Pass over previews and masks, and take a pyramid's largest level that fits."""
    found = [series for series in file.series if not series.keyframe.is_mask]
    found = [series for series in found if not series.keyframe.is_reduced] or found
    largest = max(map(_area, found))
    for series in found:
        if _area(series) >= PREVIEW_SHARE * largest:
            yield next((s for s in series.levels if _area(s) <= MAX_PIXELS), series)


def _is_for_pillow(page: TiffPage) -> bool:
    """Tell whether a page has one of the old colour encodings that only libtiff reads."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression != COMPRESSION.JPEG
    return (
        page.photometric == PHOTOMETRIC.CIELAB or page.compression == COMPRESSION.OJPEG
    )


def _through_pillow(path: Path, page: TiffPage) -> Image.Image:
    with path.open("rb") as file, TiffImagePlugin.TiffImageFile(file) as image:
        image.seek(page.index)
        return image.convert("RGB")  # Loading turns it upright.


def _planes(series: TiffPageSeries) -> Iterator[np.ndarray]:
    """Yield each slice or time point of a stack, with shape (height, width, bands)."""
    page, shape = series.keyframe, series.shape
    if series.axes == "QYX" and shape[2] <= MAX_UNNAMED_BANDS < min(shape[:2]):
        yield series.asarray()  # An array of bands, saved without saying so.
        return
    n_channels = step = 1
    if "C" in series.axes[:-2] and page.samplesperpixel == 1:
        axis = series.axes.index("C")
        n_channels, step = shape[axis], math.prod(shape[axis + 1 :]) // page.size
    for first in range(series.size // page.size):
        if first // step % n_channels == 0:
            pages = range(first, first + step * min(n_channels, 3), step)
            bands = [_read(series, index) for index in pages]
            if len(bands) == 2:  # Two stains are shown as red and green.
                bands.append(np.full_like(bands[0], np.nanmin(bands)))
            yield bands[0] if len(bands) == 1 else np.concatenate(bands, axis=2)


def _read(series: TiffPageSeries, index: int) -> np.ndarray:
    page = series.keyframe
    if page.nbytes > MAX_BYTES:
        raise UnreadableImage(f"has more than {MAX_BYTES:,} bytes of samples")
    if series.is_truncated:  # ImageJ describes only the first page of a large stack.
        values = series.asarray(out="memmap").reshape(-1, page.size)[index]
    elif (stored := series[index]) is None:
        raise UnreadableImage("part of an OME-TIFF whose other channels are elsewhere")
    else:
        ends = map(sum, zip(stored.dataoffsets, stored.databytecounts, strict=True))
        if max(ends) > page.parent.filehandle.size:
            raise UnreadableImage("cannot be decoded: the TIFF file is truncated")
        values = stored.asarray(maxworkers=1)
    _, _, height, width, _ = page.shaped
    first_slice = values.reshape(page.shaped)[:, 0]
    return np.moveaxis(first_slice, 0, 2).reshape(height, width, -1)


def _interpret(
    values: np.ndarray, page: TiffPage, scales: Scales | None
) -> Image.Image:
    """Turn the bands into a picture, by what the file says that they mean."""
    meaning, bits = page.photometric, np.max(page.bitspersample).item()
    if values.dtype.kind == "c":
        raise UnreadableImage.of_kind("a TIFF file of complex numbers")
    values, alpha, premultiplied = _without_alpha(values, page)
    if meaning == PHOTOMETRIC.PALETTE and page.colormap is not None:
        shift = 8 if page.colormap.max() > 255 else 0
        palette = (page.colormap.T >> shift).astype(np.uint8)
        return from_samples(palette[values[..., 0].astype(np.intp)], alpha)
    if meaning == PHOTOMETRIC.SEPARATED and values.shape[2] >= 4:
        inks = Image.frombytes(
            "CMYK", values.shape[1::-1], on_fixed_scale(values[..., :4]).tobytes()
        )
        if alpha is None:
            return inks
        # Pillow has no mode for both, so bare paper shows through.
        paper = Image.new("CMYK", inks.size)
        return Image.composite(inks, paper, Image.fromarray(on_fixed_scale(alpha)))
    if meaning not in (*GREYS, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        name = getattr(meaning, "name", meaning)
        raise UnreadableImage.of_kind(f"a TIFF file in the colour model {name}")
    return from_samples(
        values[..., : 3 if values.shape[2] >= 3 else 1],
        alpha,
        scales=scales,
        bits=bits,
        no_data=_no_data(page),
        inverted=meaning == PHOTOMETRIC.MINISWHITE,
        premultiplied=premultiplied,
    )


def _without_alpha(values: np.ndarray, page: TiffPage) -> tuple[np.ndarray, Any, bool]:
    """Return the other bands, the alpha band if any, and whether it is multiplied in."""
    extras = page.extrasamples
    if not extras and page.photometric == PHOTOMETRIC.RGB and values.shape[2] == 4:
        extras = (EXTRASAMPLE.UNASSALPHA,)
    for band, kind in enumerate(extras, values.shape[2] - len(extras)):
        if kind in ALPHAS:
            return values[..., :band], values[..., band], kind == EXTRASAMPLE.ASSOCALPHA
    return values, None, False


def _no_data(page: TiffPage) -> float | None:
    try:
        return float(page.tags.valueof("GDAL_NODATA").replace(",", "."))
    except (AttributeError, ValueError):
        return None
