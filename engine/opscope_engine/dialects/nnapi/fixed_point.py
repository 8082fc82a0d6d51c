"""The fixed-point functions of the quantised LSTMs, which must round at the same places as a driver's.

A number is held in an int64. Qn is a 16-bit number with n integer bits: its value is the integer * 2^(n - 15).
"""

import math

from opscope_engine.ir.dtypes import INT16, INT32, INT64, DType
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Overflow, Rounding
from opscope_engine.tape.roles import Role

# The nearest that Q0 comes to 1.
ONE = INT16.max


def saturate(x: Value, dtype: DType = INT16) -> Value:
    return x.cast(dtype, overflow=Overflow.SATURATE).cast(INT64)


def rounding_shift(x: Value, bits: int) -> Value:
    """x / 2^bits, with halves rounded away from zero."""
    return p.Rescale(Rounding.NEAREST_AWAY)(x, 1, bits)


def product(a: Value, b: Value | int, fraction_bits: int = 15) -> Value:
    """Qm times Qn gives Q(m + n)."""
    return p.Rescale(Rounding.NEAREST_UP)(a, b, fraction_bits)


def rescale(x: Value, scale: float) -> Value:
    """x * scale, by a 31-bit multiplier and a shift."""
    t, (fraction, exponent) = x.tape, math.frexp(scale)
    multiplier = round(fraction * 2**31) if math.isfinite(scale) else INT32.max
    factors = (t.constant(factor).playing(Role.SCALE) for factor in (multiplier, 31 - exponent))
    return p.Rescale(t.role(Role.ROUNDING, Rounding.DOUBLE))(x, *factors)


def sigmoid(x: Value) -> Value:
    """From Q3 to Q0."""
    upper = saturate(_two_over_one_plus(_exp(-abs(x), 3)) * 2)
    return p.where(x > 0, upper, p.where(x < 0, ONE - upper, _to_fixed(0.5)))


def tanh(x: Value, integer_bits: int) -> Value:
    """Gives Q0. One more integer bit doubles the argument of the exponential."""
    magnitude = saturate((_two_over_one_plus(_exp(-abs(x), integer_bits + 1)) - _to_fixed(1, 2)) * 4)
    return p.where(x > 0, magnitude, p.where(x < 0, -magnitude, 0))


def over_square_root(x: Value, square: Value) -> Value:
    """x / sqrt(square), by Newton's method on 32-bit numbers. A square of at most 1 counts as 1."""
    # Powers of 4 bring the square between 2^27 and 2^29.
    quadruplings = sum(((square < 1 << bits).cast(INT64) for bits in range(3, 30, 2)), x.tape.constant(-1))
    half = rounding_shift(((square << 2 * quadruplings + 2) >> 3), 1)
    estimate = x.tape.constant(1 << 28).broadcast_to(square.shape)
    for _ in range(5):
        cube = saturate(product(product(estimate, estimate, 31), estimate, 31) * 64, INT32)
        estimate = saturate((product(estimate, 3 << 27, 31) - product(half, cube, 31)) * 8, INT32)
    multiplier = product(estimate, round(math.sqrt(0.5) * 2**31), 31)
    return p.where(square > 1, p.Rescale(Rounding.DOUBLE)(x, multiplier, 42 - quadruplings), x)


def _to_fixed(number: float, integer_bits: int = 0) -> int:
    return round(math.ldexp(number, 15 - integer_bits))


def _exp(x: Value, integer_bits: int) -> Value:
    """e^x in Q0, for x < 0: a Taylor series about -1/8, times one factor for each bit of the whole quarters."""
    quarter = _to_fixed(0.25, integer_bits)
    rest = (x & (quarter - 1)) - quarter
    quarters = rest - x
    y = (rest << integer_bits) + _to_fixed(0.125)
    square = product(y, y)
    higher_terms = rounding_shift(
        product(rounding_shift(product(square, square), 2) + product(square, y), _to_fixed(1 / 3)) + square, 1
    )
    centre = _to_fixed(math.exp(-0.125))
    result = saturate(product(y + higher_terms, centre) + centre)
    for exponent in range(-2, integer_bits):
        is_set = (quarters & _to_fixed(2.0**exponent, integer_bits)) > 0
        result = p.where(is_set, product(result, _to_fixed(math.exp(-(2.0**exponent)))), result)
    return result


def _two_over_one_plus(x: Value) -> Value:
    """From Q0 between 0 and 1 to Q2, by Newton's method."""
    half = rounding_shift(x + ONE, 1)
    estimate = product(half, _to_fixed(-32 / 17, 2)) + _to_fixed(48 / 17, 2)
    for _ in range(3):
        estimate += product(estimate, _to_fixed(1, 2) - product(half, estimate)) * 4
    return estimate
