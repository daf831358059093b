"""From samples of any depth and range to the 256 levels of a picture.

A 16-bit or float file seldom says which values are black and white. This measures the
range that a frame uses, and applies the scale that `scales` chooses from such ranges.
"""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crowlib.core.arrays import row_blocks
from crowlib.data.decoding.scales import (
    OVERSHOOT,
    SENSOR_WHITES,
    Extent,
    Scale,
    Scales,
    declared_white,
    fitting_scale,
)

Levels = NDArray[np.uint8]

USUAL_NO_DATA = (-9999, -99999)
HUGE = 1e30  # From here on, a float is a stand-in such as 3.4e38 and no measurement.
SAMPLE_SIDE = 1024
OUTLIER_PERCENT = 0.5
FILL_GAP = 5  # A fill value lies this many times the picture's range away from it.


def from_samples(
    values: np.ndarray,
    alpha: np.ndarray | None = None,
    *,
    scales: Scales | None = None,
    bits: int | None = None,
    stored_as: str | None = None,
    no_data: float | None = None,
    inverted: bool = False,
    premultiplied: bool = False,
) -> Image.Image:
    """Make an 8-bit image of grey or RGB samples. ``info["extent"]`` is set if deep.

    Parameters
    ----------
    values : array of shape (height, width) or (height, width, bands)
        A second or fourth band is alpha.
    scales : the shared scales; a kind of frame that they lack is scaled alone
    bits : the depth that the file declares, if it is less than the array's
    stored_as : the file's sample type, if its decoder gave a wider one
    no_data : the value that the file declares as missing
    inverted : whether the lowest value is white
    """
    values = np.atleast_3d(values)
    if values.shape[2] in (2, 4):
        values, alpha = values[..., :-1], values[..., -1]
    levels, extent = values, None
    if values.dtype != np.uint8 or bits not in (None, 8):
        scale, used = _alone(values, bits, no_data, alpha)
        if scale is None:
            return Image.new("LA", values.shape[1::-1])
        if used:
            size = "{1}x{0}x{2}".format(*sorted(values.shape[:2]), values.shape[2])
            extent = Extent(f"{size} {stored_as or _sample_type(values, bits)}", *used)
            scale = (scales or {}).get(extent.kind, scale)
        levels = _scaled(values, scale, no_data)
    if inverted:
        levels = 255 - levels
    if alpha is not None:
        levels = np.dstack([levels, on_fixed_scale(alpha)])
    mode = ("L", "LA", "RGB", "RGBA")[levels.shape[2] - 1]
    stored = mode.replace("A", "a") if premultiplied else mode
    image = Image.frombytes(stored, levels.shape[1::-1], np.ascontiguousarray(levels))
    image.info["extent"] = extent
    return image.convert(mode) if stored != mode else image


def on_fixed_scale(values: np.ndarray) -> Levels:
    """Scale alpha or ink, for which 0 always means none, so nothing is stretched."""
    if values.dtype == np.uint8:
        return values
    top = float(np.nanmax(values))
    whites = (1, *SENSOR_WHITES, top)
    white = next(white for white in whites if not top > white * (1 + OVERSHOOT))
    return _scaled(values, (0, white), None)


def _sample_type(values: np.ndarray, bits: int | None) -> str:
    family = {"f": "float", "i": "int"}.get(values.dtype.kind, "uint")
    return f"{family}{bits or (1 if values.dtype == bool else 8 * values.itemsize)}"


def _alone(
    values: np.ndarray,
    bits: int | None,
    no_data: float | None,
    alpha: np.ndarray | None,
) -> tuple[Scale | None, Scale | None]:
    """Return the scale that suits this picture, and its range if it may share another.

    There is no scale if no pixel has a value.
    """
    sample_type = _sample_type(values, bits)
    declared = declared_white(sample_type)
    if values.dtype == bool or (bits or 8) < 8:
        return (0, declared), None
    step = math.ceil(math.sqrt(values[..., 0].size) / SAMPLE_SIDE)
    sample = _measurements(values[::step, ::step], no_data)
    if alpha is not None and (shown := alpha[::step, ::step] > 0).any():
        sample[~shown] = np.nan
    if not len(known := sample[~np.isnan(sample)]):
        return None, None
    sixteen_bits = declared >= 2**15 - 1 and 0 <= known.min() < known.max() < 2**16
    if sixteen_bits and not (known % 257).any():
        return (0, 65535), None  # An 8-bit picture that was saved with 16 bits.
    used = _own_range(sample, known)
    return fitting_scale(*used, sample_type), used


def _own_range(sample: np.ndarray, known: np.ndarray) -> Scale:
    """Find the range of a picture, without its fill value and its hot or dead pixels."""
    for extreme in (np.max, np.min):
        rest = known[known != (fill := extreme(known))]
        if len(rest) and 0 < FILL_GAP * np.ptp(rest) < abs(fill - extreme(rest)):
            sample, known = np.where(sample == fill, np.nan, sample), rest
    low, high = np.percentile(known, [OUTLIER_PERCENT, 100 - OUTLIER_PERCENT])
    # A patch of 3 x 3 pixels is part of the picture, however rare its value is.
    low, high = (
        np.fmin(low, -_highest_patch(-sample)),
        np.fmax(high, _highest_patch(sample)),
    )
    if low == high:
        return known.min(), known.max()
    return -_tail_end(-known, -low, high - low), _tail_end(known, high, high - low)


def _tail_end(known: np.ndarray, start: float, span: float) -> float:
    """Follow the values above ``start`` up to their first gap: those are highlights."""
    tail = np.sort(known[(known >= start) & (known <= start + span / 2)])
    steps = np.concatenate([[start], tail])
    gaps = np.flatnonzero(np.diff(steps) > OVERSHOOT * span)
    return steps[gaps[0] if len(gaps) else -1]


def _highest_patch(sample: np.ndarray) -> float:
    """Return the highest value that all of some 3 x 3 pixels reach, or NaN."""
    rows = np.minimum(np.minimum(sample[:-2], sample[1:-1]), sample[2:])
    patches = np.minimum(np.minimum(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])
    return np.fmax.reduce(patches, axis=None, initial=np.nan)


def _measurements(values: np.ndarray, no_data: float | None) -> np.ndarray:
    """Copy to float64, with NaN wherever a pixel has no value."""
    with np.errstate(invalid="ignore", over="ignore"):
        numbers = values.astype(np.float64)
        missing = ~(np.abs(numbers) < HUGE)
        if values.dtype.kind in "if":
            missing |= np.isin(numbers, USUAL_NO_DATA)
        if no_data is not None:
            missing |= values == no_data
    numbers[missing] = np.nan
    return numbers


def _scaled(values: np.ndarray, scale: Scale, no_data: float | None) -> Levels:
    """Map a scale to 0 to 255. A pixel without a value is black; infinity is white."""
    black, white = scale
    levels = np.empty(values.shape, np.uint8)
    for rows in row_blocks(len(values), 64):
        numbers = (_measurements(values[rows], no_data) - black) * (
            255 / (white - black)
        )
        numbers[np.isposinf(values[rows])] = 255
        levels[rows] = np.fmin(np.fmax(numbers, 0), 255).round()
    return levels
