"""NumPy forms against exact fractions, and float formats against ml_dtypes."""

import math
from fractions import Fraction
from itertools import product

import ml_dtypes
import numpy as np
import pytest

from opscope_engine.execute.runtimes import numpy_engine
from opscope_engine.ir.dtypes import FLOAT4_E2M1, FLOAT8_E4M3, FLOAT8_E8M0, FLOAT32, FLOAT64, INT32, INT64, MXINT8
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Overflow, Rounding
from tests.engine.primitives.steps import FLOATS, INTEGERS, MX_FORMATS, Call, edges

HALF = Fraction(1, 2)
NARROW_FLOATS = [dtype for dtype in FLOATS if dtype.bits <= 16]
WHOLE = {
    Rounding.NEAREST_EVEN: round,
    Rounding.NEAREST_AWAY: lambda x: math.floor(x + HALF) if x > 0 else math.ceil(x - HALF),
    Rounding.NEAREST_UP: lambda x: math.floor(x + HALF),
    Rounding.TOWARD_ZERO: math.trunc,
    Rounding.DOWN: math.floor,
}


def wrapped(x, dtype):
    return (x - dtype.min) % (1 << dtype.bits) + dtype.min


def as_integer(x, dtype, rounding, overflow):
    if isinstance(x, float):
        bound = dtype if overflow is Overflow.SATURATE or dtype.bits == 64 else INT64
        x = 0 if math.isnan(x) else WHOLE[rounding](Fraction(min(max(x, bound.min), bound.max)))
    return min(max(x, dtype.min), dtype.max) if overflow is Overflow.SATURATE else wrapped(x, dtype)


def as_float(x, dtype, rounding, overflow):
    if math.isfinite(x):
        exponent = max(math.frexp(x)[1] - 1, ml_dtypes.finfo(dtype.float_format).minexp)
        spacing = Fraction(2) ** (exponent - dtype.fraction_bits)
        x = WHOLE[rounding](Fraction(x) / spacing) * spacing
    if abs(x) > dtype.max:
        beyond = dtype.max if overflow is Overflow.SATURATE else math.nan if dtype is FLOAT8_E4M3 else math.inf
        return beyond if x > 0 else -beyond
    return float(x)


def ties(dtype, every=1):
    """Each value of a narrow format, and the points halfway to the next."""
    with np.errstate(invalid="ignore"):
        values = dtype.from_codes(np.arange(1 << dtype.bits, dtype=f"u{max(dtype.bits // 8, 1)}")).astype(np.float64)
    values = np.unique(values[np.isfinite(values)])
    values = np.array([2 * values[0] - values[1], *values, 2 * values[-1] - values[-2]])
    return np.concatenate([values[1:-1:every], ((values[:-1] + values[1:]) / 2)[::every]])


def with_neighbours(x):
    return np.concatenate([x, np.nextafter(x, x.dtype.type(np.inf)), np.nextafter(x, x.dtype.type(-np.inf))])


@pytest.mark.parametrize("dtype", NARROW_FLOATS, ids=str)
def test_float32_is_rounded_as_ml_dtypes_rounds_it(dtype):
    x = np.concatenate([with_neighbours(ties(dtype).astype(np.float32)), edges(FLOAT32)])
    with np.errstate(all="ignore"):
        expected = x.astype(dtype.float_format).astype(np.float32)
    np.testing.assert_array_equal(p.round_float(x, dtype), expected)
    Call(p.Cast(dtype, Rounding.NEAREST_EVEN, Overflow.WRAP), [(FLOAT32, x)]).assert_forms_agree()


@pytest.mark.parametrize("dtype", MX_FORMATS, ids=str)
def test_both_forms_round_to_a_nearest_value_of_an_mx_format(dtype):
    values = dtype.from_codes(np.arange(1 << dtype.bits, dtype=np.uint8)).astype(np.float64)
    x = with_neighbours(ties(dtype))
    x = x[(dtype.min <= x) & (x <= dtype.max)]
    gaps = np.nanmin(np.abs(x[:, None] - values), axis=1)
    np.testing.assert_array_equal(np.abs(p.round_float(x, dtype) - x), gaps)
    cast = p.Cast(dtype, Rounding.NEAREST_EVEN, Overflow.WRAP)
    Call(cast, [(FLOAT64, np.concatenate([x, edges(FLOAT64)]))]).assert_forms_agree()


@pytest.mark.parametrize(
    ("dtype", "x", "rounded"),
    [
        (FLOAT4_E2M1, [100, -np.inf, 5, 0.25, 0.75, np.nan], [6, -6, 4, 0, 1, 0]),
        (MXINT8, [100, -100, 1 / 128, 3 / 128], [127 / 64, -2, 0, 2 / 64]),
        (FLOAT8_E8M0, [0, 2.0**-140, 100, 2.0**128, -1], [2.0**-127, 2.0**-127, 128, np.nan, np.nan]),
    ],
    ids=["fp4", "mxint8", "e8m0"],
)
def test_a_format_gives_only_what_it_has(dtype, x, rounded):
    np.testing.assert_array_equal(p.round_float(np.array(x), dtype), rounded)


@pytest.mark.parametrize("rounding", WHOLE)
@pytest.mark.parametrize("target", [*NARROW_FLOATS, FLOAT32], ids=str)
def test_float64_is_rounded_once(target, rounding):
    halfway = (2**24 + np.arange(9.0)) / 2**24 if target is FLOAT32 else ties(target, 7 if target.bits == 8 else 1499)
    x = np.concatenate([with_neighbours(halfway), edges(FLOAT64)])
    for overflow in Overflow:
        call = Call(p.Cast(target, rounding, overflow), [(FLOAT64, x)])
        call.assert_forms_agree()
        np.testing.assert_array_equal(
            call.on(numpy_engine), [as_float(v, target, rounding, overflow) for v in x.tolist()]
        )


@pytest.mark.parametrize("overflow", Overflow)
def test_an_int64_is_rounded_once_to_float32(overflow):
    x = np.array([(1 << 60) + (1 << 36) + 1])
    call = Call(p.Cast(FLOAT32, Rounding.NEAREST_EVEN, overflow), [(INT64, x)])
    call.assert_forms_agree()
    assert call.on(numpy_engine).tolist() == [(1 << 60) + (1 << 37)]


@pytest.mark.parametrize("target", INTEGERS, ids=str)
def test_casts_to_integers_are_exact(target):
    sources = [*product([FLOAT32, FLOAT64], WHOLE), *product(INTEGERS, [Rounding.NEAREST_EVEN])]
    for (source, rounding), overflow in product(sources, Overflow):
        cast = Call(p.Cast(target, rounding, overflow), [(source, edges(source))]).on(numpy_engine)
        assert cast.tolist() == [as_integer(x, target, rounding, overflow) for x in edges(source).tolist()]


@pytest.mark.parametrize("rounding", Rounding)
def test_rescale_is_exact(rounding):
    def rescaled(value, multiplier, shift):
        if rounding is not Rounding.DOUBLE:
            return WHOLE[rounding](Fraction(value * multiplier, 1 << shift))
        if shift <= 31:
            return WHOLE[Rounding.NEAREST_UP](Fraction(value * multiplier, 1 << shift))
        high_half = WHOLE[Rounding.NEAREST_UP](Fraction(value * multiplier, 1 << 31))
        return WHOLE[Rounding.NEAREST_AWAY](Fraction(high_half, 1 << (shift - 31)))

    multipliers = [0, 1, 3, (1 << 30) - 1, 1 << 30, (1 << 30) + 1, INT32.max]
    rows = list(product(edges(INT32).tolist(), multipliers, [1, 2, 15, 30, 31, 32, 33, 38, 61, 62]))
    result = Call(p.Rescale(rounding), [(INT64, column) for column in np.array(rows).T]).on(numpy_engine)
    assert result.tolist() == [rescaled(*row) for row in rows]
