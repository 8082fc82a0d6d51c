"""The operators and built-in names that a constant expression may use, with JavaScript's meaning."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

_LARGEST_SAFE = 2**53 - 1


class BigInt(int):
    pass


def tidy(value: float) -> float:
    """JavaScript has one type of number. A whole one becomes an int here, so that it can be a size."""
    is_negative_zero = value == 0 and math.copysign(1, value) < 0
    return int(value) if abs(value) <= 2**64 and value == int(value) and not is_negative_zero else float(value)


def _on_floats(function: Callable[..., Any]) -> Callable[..., float]:
    def apply(*operands: Any) -> float:
        if not all(isinstance(operand, int | float) for operand in operands):
            raise TypeError("an operand is no number")
        with np.errstate(all="ignore"):
            return tidy(float(function(*map(float, operands))))

    return apply


def _int32(value: float) -> int:
    return (int(value) + 2**31) % 2**32 - 2**31


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# For each operator: how tightly it binds, and what it does to numbers and to BigInts.
BINARY: dict[str, tuple[int, Callable[..., Any], Callable[[int, int], int]]] = {
    "<<": (1, lambda a, b: _int32(_int32(a) << int(b) % 32), lambda a, b: a << min(b, 256)),
    ">>": (1, lambda a, b: _int32(a) >> int(b) % 32, int.__rshift__),
    "+": (2, np.add, int.__add__),
    "-": (2, np.subtract, int.__sub__),
    "*": (3, np.multiply, int.__mul__),
    "/": (3, np.divide, _quotient),
    "%": (3, np.fmod, lambda a, b: a - b * _quotient(a, b)),
    "**": (4, np.power, lambda a, b: a ** min(b, 256 + b % 2)),
}


def combine(sign: str, a: Any, b: Any) -> Any:
    """Raises TypeError, ValueError or ArithmeticError where it has no result. So do the functions."""
    if sign == "+" and str in (type(a), type(b)):
        return as_text(a) + as_text(b)
    _, on_numbers, on_big = BINARY[sign]
    if isinstance(a, BigInt) and isinstance(b, BigInt):
        return _big(on_big(a, b))
    return _on_floats(on_numbers)(a, b)


def negate(value: Any) -> Any:
    return BigInt(-value) if isinstance(value, BigInt) else -0.0 if value == 0 and isinstance(value, int) else -value


def as_text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise TypeError("only numbers and strings are joined")
    return str(value)


def _big(value: Any) -> BigInt:
    whole = int(value, 0) if isinstance(value, str) else int(value)
    if whole.bit_length() > 128:
        raise OverflowError("the number has over 128 bits")
    return BigInt(whole)


VALUES: dict[str, Any] = {
    "true": True,
    "false": False,
    "null": None,
    "undefined": None,
    "NaN": math.nan,
    "Infinity": math.inf,
    "Math.PI": math.pi,
    "Math.E": math.e,
    "Math.LN2": math.log(2),
    "Math.SQRT2": math.sqrt(2),
    "Number.NaN": math.nan,
    "Number.POSITIVE_INFINITY": math.inf,
    "Number.NEGATIVE_INFINITY": -math.inf,
    "Number.MAX_SAFE_INTEGER": _LARGEST_SAFE,
    "Number.MIN_SAFE_INTEGER": -_LARGEST_SAFE,
    "Number.MAX_VALUE": sys.float_info.max,
    "Number.MIN_VALUE": math.ulp(0),
    "Number.EPSILON": math.ulp(1),
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "BigInt": _big,
    "Number": lambda value: tidy(float(value)),
    "Math.pow": _on_floats(np.power),
    "Math.fround": _on_floats(np.float32),
    "Math.max": _on_floats(lambda *values: np.max(values)),
    "Math.min": _on_floats(lambda *values: np.min(values)),
    **{f"Math.{name}": _on_floats(getattr(np, name)) for name in "abs ceil exp floor log sqrt trunc".split()},
}
