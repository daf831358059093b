"""From samples of any depth and range to the 256 levels of a picture.

A 16-bit or float file seldom says which values are black and white. A usual scale is
kept if the picture fills enough of it, and otherwise the picture's own range is
stretched. docs/sorting/images.md states the rules for users.
"""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crowlib.core.arrays import row_blocks

Levels = NDArray[np.uint8]
Scale = tuple[float, float]

SENSOR_WHITES = (255, 1023, 4095, 16383, 65535)
USUAL_NO_DATA = (-9999, -99999)
HUGE = 1e30  # From here on, a float is a stand-in such as 3.4e38 and no measurement.
SAMPLE_SIDE = 1024
OUTLIER_PERCENT = 0.5
OVERSHOOT = 0.05
FILL_GAP = 5  # A fill value lies this many times the picture's range away from it.


def from_samples(
    values: np.ndarray,
    alpha: np.ndarray | None = None,
    *,
    bits: int | None = None,
    no_data: float | None = None,
    inverted: bool = False,
    premultiplied: bool = False,
) -> Image.Image:
    """Make an 8-bit image of grey or RGB samples.

    Parameters
    ----------
    values : array of shape (height, width) or (height, width, bands)
        A second or fourth band is alpha.
    bits : the depth that the file declares, if it is less than the array's
    no_data : the value that the file declares as missing
    inverted : whether the lowest value is white
    """
    values = np.atleast_3d(values)
    if values.shape[2] in (2, 4):
        values, alpha = values[..., :-1], values[..., -1]
    if values.dtype == np.uint8 and bits in (None, 8):
        levels = values
    elif (scale := find_scale(values, bits, no_data, alpha)) is None:
        return Image.new("LA", values.shape[1::-1])
    else:
        levels = _scaled(values, scale, no_data)
    if inverted:
        levels = 255 - levels
    if alpha is not None:
        levels = np.dstack([levels, on_fixed_scale(alpha)])
    mode = ("L", "LA", "RGB", "RGBA")[levels.shape[2] - 1]
    stored = mode.replace("A", "a") if premultiplied else mode
    image = Image.frombytes(stored, levels.shape[1::-1], np.ascontiguousarray(levels))
    return image.convert(mode) if stored != mode else image


def on_fixed_scale(values: np.ndarray) -> Levels:
    """Scale alpha or ink, for which 0 always means none, so nothing is stretched."""
    if values.dtype == np.uint8:
        return values
    top = float(np.nanmax(values))
    whites = (1, *SENSOR_WHITES, top)
    white = next(white for white in whites if not top > white * (1 + OVERSHOOT))
    return _scaled(values, (0, white), None)


def find_scale(
    values: np.ndarray,
    bits: int | None = None,
    no_data: float | None = None,
    alpha: np.ndarray | None = None,
) -> Scale | None:
    """Choose the values that become black and white; None if no pixel has a value."""
    is_float = values.dtype.kind == "f"
    bits = bits or (1 if values.dtype == bool else 8 * values.itemsize)
    declared = 1 if is_float else 2 ** (bits - (values.dtype.kind == "i")) - 1
    if bits < 8:
        return 0, declared
    step = math.ceil(math.sqrt(values[..., 0].size) / SAMPLE_SIDE)
    sample = _measurements(values[::step, ::step], no_data)
    if alpha is not None and (shown := alpha[::step, ::step] > 0).any():
        sample[~shown] = np.nan
    if not len(known := sample[~np.isnan(sample)]):
        return None
    sixteen_bits = (
        not is_float and bits >= 16 and 0 <= known.min() < known.max() < 2**16
    )
    if sixteen_bits and not (known % 257).any():
        return 0, 65535  # An 8-bit picture that was saved with 16 bits.
    return _fitting_scale(*_own_range(sample, known), declared, is_float)


def _fitting_scale(low: float, high: float, declared: int, is_float: bool) -> Scale:
    """Keep the first usual scale that holds the range and is filled well enough."""

    def share(black: float, white: float) -> float:
        slack = OVERSHOOT * (white - black) if is_float else 0
        inside = black - slack <= low and high <= white + slack
        return (high - low) / (white - black) if inside else -1

    if high >= 255 and math.log2(high + 1).is_integer() and share(0, high) >= 1 / 2:
        return 0, high  # A sensor that saturates at this depth.
    if share(0, declared) >= 1 / 4:
        return 0, declared
    for white in SENSOR_WHITES:
        if share(0, white) >= 1 / 2 and high >= 2 / 3 * white:
            return 0, white
    if share(*(signed := (-1 if is_float else -declared - 1, declared))) >= 2 / 3:
        return signed
    if low < high:
        return low, high
    # One plain colour has no range to stretch.
    return 0, next((w for w in (declared, *SENSOR_WHITES) if high <= w), high)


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
