"""What written numbers stand for: decimals, bit patterns, and how many digits a printout holds."""

import re
from collections.abc import Sequence

import numpy as np

from opscope_converters.io.number_lists import numbers
from opscope_converters.io.raw_bytes import byte_width
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.errors import Unreadable

_SUFFIX = re.compile(r"(?<=[\d.])(?:_?[fiu](?:8|16|32|64)|[fn]|[ul]+)$")
_DECIMAL = re.compile(r"[+-]?(\d*)\.?(\d*)([eE])?")
# No common way of printing floats gives fewer significant digits, so shorter numbers have lost only zeros.
_USUAL_DIGITS = 6
_NUMPY_DECIMALS = 8


def parse_numerals(words: Sequence[str], dtype: DType | None) -> Array:
    """Integers stay integers, so that 64 bits survive. Hexadecimal digits are the bits of a `dtype` value."""
    is_float = dtype is not None and dtype.is_float
    try:
        values = list(map(float if is_float else int, words))
    except ValueError:
        values = [_value(word.lower(), dtype) for word in words]
    return np.array(values, np.float64) if is_float else numbers(values)


def _value(word: str, dtype: DType | None) -> float:
    if word in ("true", "false"):
        return word == "true"
    if word == "null":
        raise Unreadable("it holds null, which JSON writes for NaN and for both infinities; print those as words")
    try:
        if "0x" in word:
            return (
                float.fromhex(word.removesuffix("f")) if "p" in word else _from_bits(int(word.rstrip("ul"), 16), dtype)
            )
        bare = _SUFFIX.sub("", word)
        return int(bare) if bare.lstrip("+-").isdecimal() and not (dtype and dtype.is_float) else float(bare)
    except (ValueError, OverflowError) as error:
        raise Unreadable(f"{word[:40]!r} is no number") from error


def _from_bits(bits: int, dtype: DType | None) -> float:
    if dtype is None or not (dtype.is_float or dtype.is_signed):
        return bits
    if dtype.is_float:
        if not 0 <= bits < 1 << dtype.bits:
            raise Unreadable(f"{bits:#x} is no bit pattern of a {dtype}, which has {dtype.bits} bits")
        return float(dtype.from_codes(np.array(bits, f"u{byte_width(dtype)}")))
    # printf widens a negative number to an int or a long before it shows the bits.
    negatives = (bits - (1 << width) for width in (dtype.bits, 8, 16, 32, 64))
    return next((negative for negative in negatives if dtype.min <= negative < 0 and bits > dtype.max), bits)


def printing_uncertainty(words: Sequence[str], values: Array, dtype: DType) -> Array:
    """Half a unit of the last digit that each float can be taken to hold, or 0 where that settles its value.

    A format keeps either so many significant digits or so many decimals, and may drop trailing zeros. So the longest
    numbers show what the short ones hold too.
    """
    parts = [match.groups() for word in words if (match := _DECIMAL.match(word))]
    is_decimal = np.array(["x" not in word for word in words])
    fractions = [(whole, fraction, exponent) for whole, fraction, exponent in parts if fraction not in ("", "0")]
    digits = [len((whole + fraction).lstrip("0")) for whole, fraction, _ in fractions]
    decimals = [len(fraction) for _, fraction, exponent in fractions if not exponent]
    is_padded = any(fraction.endswith("0") for _, fraction, _ in fractions)
    significant = max(digits) if _is_format(digits, is_padded) else max([*digits, _USUAL_DIGITS])
    with np.errstate(all="ignore"):
        magnitude = np.abs(np.where(np.isfinite(values), values, 0))
        unit = 10.0 ** (np.floor(np.log10(magnitude)) - significant + 1)
        is_positional = np.array(["e" not in word.lower() for word in words])
        unit = np.where(is_positional, np.minimum(unit, 1), unit)
        if _is_format(decimals, is_padded) or max(decimals, default=0) == _NUMPY_DECIMALS:
            unit = np.maximum(unit, 10.0 ** -max(decimals))
        spacing = 2.0 ** (np.floor(np.log2(np.maximum(magnitude, dtype.smallest_normal))) - dtype.fraction_bits)
    return np.where(is_decimal & np.isfinite(values) & (unit >= spacing), unit / 2, 0)


def _is_format(lengths: Sequence[int], is_padded: bool) -> bool:
    """Whether the longest of these numbers are too many to be so by chance."""
    longest = max(lengths, default=0)
    count = lengths.count(longest)
    if 2 * count < len(lengths):
        return False
    return count >= 8 or (longest >= 2 and (is_padded or longest >= 4 or count == len(lengths) >= 3))
