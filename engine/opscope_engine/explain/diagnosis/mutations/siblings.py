"""For each elementwise primitive, the functions that get written in its place."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, RARE, UNUSUAL, Kind
from opscope_engine.ir.dtypes import FLOAT16, FLOAT32, Array, DType
from opscope_engine.ir.rounding import Rounding, round_float, round_whole
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.elementwise import Elementwise


class Sibling(NamedTuple):
    formula: str
    function: Callable[..., Array]
    prior: float = UNUSUAL
    kind: Kind = Kind.FORMULA


OPPOSITES = ((p.add, p.subtract), (p.multiply, p.divide), (p.maximum, p.minimum), (p.shift_left, p.shift_right))
_FAMILIES = (
    (p.add, p.subtract, p.multiply, p.divide, p.maximum, p.minimum),
    (p.equal, p.greater, p.greater_equal),
    (p.bitwise_and, p.bitwise_or, p.bitwise_xor),
    (p.shift_left, p.shift_right),
    (p.floor, p.ceil, p.round_even),
    (p.sin, p.cos),
    (p.exp, p.log),
    (p.absolute, p.negate),
)
_COMPARISONS = (
    Sibling("{} != {}", np.not_equal),
    Sibling("{1} > {0}", np.less),
    Sibling("{1} >= {0}", np.less_equal),
)
# These differ only where there is a NaN.
_COMPLEMENTS = {
    p.greater_equal: Sibling("not {1} > {0}", lambda a, b: ~(a < b), PLAUSIBLE - 0.25, Kind.NAN),
    p.greater: Sibling("not {1} >= {0}", lambda a, b: ~(a <= b), PLAUSIBLE - 0.25, Kind.NAN),
}
_ROUNDINGS = tuple(
    Sibling(f"{{}} rounded {rounding}", lambda x, rounding=rounding: round_whole(x, rounding), PLAUSIBLE, Kind.ROUNDING)
    for rounding in (Rounding.TOWARD_ZERO, Rounding.NEAREST_AWAY, Rounding.NEAREST_UP)
)


def _divide_unsigned(dtype: DType, a: Array, b: Array) -> Array:
    a, b = (x.astype(np.uint64) & np.uint64((1 << dtype.bits) - 1) for x in (a, b))
    return np.asarray(a // np.maximum(b, 1)).astype(np.int64)


def _compare_by_difference(comparison: Elementwise, dtype: DType, a: Array, b: Array) -> Array:
    """Shifting the difference to the top of an int64 wraps it, and keeps its sign bit."""
    return comparison.numpy_form((a.astype(np.int64) - b.astype(np.int64)) << (64 - dtype.bits), 0)


def _choose_by_difference(extreme: Elementwise, dtype: DType, a: Array, b: Array) -> Array:
    return np.where(_compare_by_difference(p.greater, dtype, a, b) == (extreme is p.maximum), a, b)


def _divide_by_reciprocal(held: DType, rounding: Rounding, a: Array, b: Array) -> Array:
    reciprocal = round_float(1 / round_float(b, held).astype(np.float64), held, rounding)
    quotient = round_float(round_float(a, held) * reciprocal, held)
    return quotient if a.dtype.kind == "f" else np.trunc(quotient).astype(np.int64)


_OF_FLOATS: dict[p.Primitive, tuple[Sibling, ...]] = {
    p.floor: _ROUNDINGS,
    p.ceil: _ROUNDINGS,
    p.round_even: _ROUNDINGS,
    p.sqrt: (Sibling("1 / sqrt({})", lambda x: 1 / np.sqrt(x)), Sibling("{} ^ 2", np.square)),
    p.exp: (Sibling("2 ^ {}", np.exp2), Sibling("exp({}) - 1", np.expm1)),
    p.log: (Sibling("log2({})", np.log2), Sibling("log10({})", np.log10), Sibling("log(1 + {})", np.log1p)),
    p.power: (
        Sibling("exp({1} * log({0}))", lambda a, b: np.exp(b * np.log(a)), PLAUSIBLE),
        Sibling("|{}| ^ {}", lambda a, b: np.abs(a) ** b, PLAUSIBLE + 1),
        Sibling("{} * {}", np.multiply),
    ),
}


def siblings_of(primitive: Elementwise, dtype: DType) -> Iterator[Sibling]:
    """`dtype` is that of the operands."""
    for family in (family for family in _FAMILIES if primitive in family):
        for other in (other for other in family if other is not primitive):
            is_near = len(family) < 4 or any({primitive, other} == set(pair) for pair in OPPOSITES)
            if dtype.bits > 1 or other not in (p.subtract, p.negate, p.divide):
                yield Sibling(other.formula, other.numpy_form, UNUSUAL - 0.5 if is_near else RARE)
    if primitive in (p.equal, p.greater, p.greater_equal):
        yield from _COMPARISONS
        if primitive in _COMPLEMENTS:
            yield _COMPLEMENTS[primitive]
        if dtype.is_integer and primitive is not p.equal:
            formula = primitive.formula.format("{} - {}", "0") + ", where the difference wraps"
            yield Sibling(formula, partial(_compare_by_difference, primitive, dtype), UNUSUAL - 1, Kind.OVERFLOW)
    if primitive in (p.maximum, p.minimum) and dtype.is_integer:
        formula = f"{primitive.formula}, chosen by the sign of a difference that wraps"
        yield Sibling(formula, partial(_choose_by_difference, primitive, dtype), UNUSUAL - 1, Kind.OVERFLOW)
    if primitive is p.equal and dtype.is_float:
        for margin in (1e-5, 1e-6, 1e-7, 1e-4, 1e-3, 1e-8):
            yield Sibling(
                f"|{{}} - {{}}| < {margin:g}", lambda a, b, margin=margin: np.abs(a - b) < margin, COMMON + 0.2
            )
    if primitive is p.divide and dtype.is_signed and dtype.is_integer:
        yield Sibling("{} / {}, a division of unsigned integers", partial(_divide_unsigned, dtype), PLAUSIBLE + 0.5)
    if primitive is p.divide:
        for held in (FLOAT32, FLOAT16):
            formula = f"{{}} * (1 / {{}}) in {held}"
            exact = partial(_divide_by_reciprocal, held, Rounding.NEAREST_EVEN)
            low = partial(_divide_by_reciprocal, held, Rounding.TOWARD_ZERO)
            yield Sibling(formula, exact, PLAUSIBLE + 0.5, Kind.PRECISION)
            yield Sibling(f"{formula}, with a reciprocal that is a little low", low, UNUSUAL - 0.5, Kind.PRECISION)
    if dtype.is_float:
        yield from _OF_FLOATS.get(primitive, ())
    elif primitive in (p.shift_left, p.shift_right):
        yield from _other_shifts(primitive, dtype)
    elif primitive is p.bitwise_not:
        yield Sibling("{} == 0", lambda x: x == 0)
        yield Sibling("-{}", lambda x: 0 - x.astype(np.int64))


def _other_shifts(shift: Elementwise, dtype: DType) -> Iterator[Sibling]:
    for width in (8, 16, 32):
        formula = shift.formula.format("{}", f"({{}} mod {width})")
        yield Sibling(formula, lambda x, n, width=width: shift.numpy_form(x, n % width), kind=Kind.OVERFLOW)
    if shift is p.shift_right:
        yield Sibling(
            "{} / 2^{}, a division toward zero",
            lambda x, n: np.where(x < 0, -shift.numpy_form(-x, n), shift.numpy_form(x, n)),
            COMMON + 0.25,
            Kind.ROUNDING,
        )
        for width in sorted({8, 16, 32, min(dtype.bits, 32)}):
            sign = 1 << width - 1
            yield Sibling(
                f"{{}} >> {{}}, a logical shift of {width} bits",
                lambda x, n, sign=sign: (x.astype(np.int64) & 2 * sign - 1) >> n.astype(np.int64),
                PLAUSIBLE + 1 if width == dtype.bits else UNUSUAL + 0.25,
            )
            yield Sibling(
                f"{{}} >> {{}}, an arithmetic shift of {width} bits",
                lambda x, n, sign=sign: ((x.astype(np.int64) + sign & 2 * sign - 1) - sign) >> n.astype(np.int64),
                PLAUSIBLE + 1 if width == dtype.bits else UNUSUAL + 0.25,
            )
