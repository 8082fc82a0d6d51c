"""How many bits it takes to write values down without a cause: as a shuffle, as flipped bits, or as a short list."""

from math import lgamma, log

import numpy as np

from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.opdef.tolerance import distance

_BITS_FOR_A_PLAIN_VALUE = 8.0  # such as 0, an infinity or the limit of a type
_MOST_BITS_FOR_A_VALUE = 24.0


def bits_to_shuffle(actual: Array, right: Array, dtype: DType) -> float:
    """Their order, and what then still differs from the right values."""
    actual, right = np.sort(actual), np.sort(right)
    steps = distance(right, actual) / spacing_at(np.maximum(finite_size(actual), finite_size(right)), dtype)
    return _bits_to_order(actual) + float(np.log2(1 + np.minimum(steps, 2.0**32)).sum())


def bits_to_flip(actual: Array, right: Array, dtype: DType) -> Array:
    """Where one flipped bit makes the difference, it is enough to say which, and some are likelier than others."""
    element = np.dtype(dtype.float_format or dtype.storage)
    a, b = (x.astype(element).view(f"u{element.itemsize}") for x in (actual, right))
    return np.where(np.bitwise_count(a ^ b) == 1, max(np.log2(dtype.bits) - 1, 1), np.inf)


def bits_to_list(values: Array, dtype: DType) -> float:
    """Each distinct value once, and then their order. A value with few binary digits is cheap."""
    distinct = np.unique(values).astype(np.float64)
    is_plain = ~np.isfinite(distinct) | np.isin(distinct, (0, dtype.min, dtype.max))
    digits = (np.frexp(np.where(is_plain, 1, np.abs(distinct)))[0] * 2.0**53).astype(np.int64)
    significant = 53 - np.log2(digits & -digits) - 1 + np.where(is_plain | (np.abs(distinct) < 256), 0, 2)
    each = np.minimum(_BITS_FOR_A_PLAIN_VALUE + significant, _MOST_BITS_FOR_A_VALUE + _BITS_FOR_A_PLAIN_VALUE)
    return float(each.sum()) + _bits_to_order(values)


def spacing_at(size: Array, dtype: DType) -> Array:
    """Between neighbouring values of the type."""
    if not dtype.is_float:
        return np.ones(size.shape)
    return np.asarray(np.maximum(size, dtype.smallest_normal) * 2.0**-dtype.fraction_bits)


def _bits_to_order(values: Array) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return (lgamma(values.size + 1) - sum(lgamma(count + 1) for count in counts[counts > 1])) / log(2)


def finite_size(values: Array) -> Array:
    return np.asarray(np.nan_to_num(np.abs(values.astype(np.float64)), nan=0, posinf=0))
