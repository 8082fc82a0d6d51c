"""Rounding to a whole number or to a float format."""

from enum import StrEnum

import numpy as np

from opscope_engine.ir.dtypes import Array, DType


class Rounding(StrEnum):
    NEAREST_EVEN = "to nearest, ties to even"
    NEAREST_AWAY = "to nearest, ties away from zero"
    NEAREST_UP = "to nearest, ties up"
    TOWARD_ZERO = "toward zero"
    DOWN = "down"
    DOUBLE = "twice: at bit 31, then ties away from zero"


def round_whole(x: Array, rounding: Rounding) -> Array:
    match rounding:
        case Rounding.NEAREST_EVEN:
            return np.asarray(np.rint(x))
        case Rounding.TOWARD_ZERO:
            return np.asarray(np.trunc(x))
        case Rounding.DOWN:
            return np.asarray(np.floor(x))
        case Rounding.NEAREST_UP:
            return np.where(x - np.floor(x) >= 0.5, np.ceil(x), np.floor(x))
    return np.asarray(np.copysign(round_whole(np.abs(x), Rounding.NEAREST_UP), x))


def round_float(x: Array, dtype: DType, rounding: Rounding = Rounding.NEAREST_EVEN) -> Array:
    """Rounds once to a float format, and gives the result in its carrier.

    An overflow gives infinity, or NaN in a format without that. A format with neither saturates, and makes NaN 0.
    A format without a sign has no zero either: it gives its smallest value for less, and NaN for a negative number.
    """
    x = np.asarray(x)
    if x.dtype.type is dtype.carrier and dtype.fills_carrier:
        return x
    with np.errstate(all="ignore"):
        if (rounding is Rounding.NEAREST_EVEN and dtype.fills_storage) or dtype.bits == 64:
            return np.asarray(x, dtype.storage).astype(dtype.carrier, copy=False)
        x = np.asarray(x, np.float64)
        binade = np.maximum(np.ldexp(1.0, np.frexp(x)[1] - 1), dtype.smallest_normal)
        spacing = binade * 2.0**-dtype.fraction_bits
        rounded = round_whole(x / spacing, rounding) * spacing
        if not dtype.has_nan:
            return np.asarray(np.clip(np.where(np.isnan(rounded), 0, rounded), dtype.min, dtype.max), dtype.carrier)
        if not dtype.has_sign:
            rounded = np.where(x < 0, np.nan, np.maximum(rounded, dtype.min))
        beyond = rounded * (np.inf if dtype.has_infinity else np.nan)
        return np.asarray(np.where(np.abs(rounded) > dtype.max, beyond, rounded), dtype.carrier)
