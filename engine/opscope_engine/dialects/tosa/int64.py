"""Arithmetic on 64-bit integers, whose overflow no wider type can show."""

from opscope_engine.ir.dtypes import INT64
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p


def add_int64(a: Value, b: Value, subject: str) -> Value:
    """A sum has overflowed if its sign differs from those of both terms."""
    total = a + b
    _require_fit(((a ^ total) & (b ^ total)) >= 0, subject, "{a} + {b}", a=a, b=b)
    return total


def subtract_int64(a: Value, b: Value, subject: str) -> Value:
    difference = a - b
    _require_fit(((a ^ b) & (a ^ difference)) >= 0, subject, "{a} - {b}", a=a, b=b)
    return difference


def require_negatable(x: Value, subject: str, where: Value | None = None) -> None:
    """The lowest integer has no positive counterpart."""
    is_lowest = p.equal(x, INT64.min)
    _require_fit(~(is_lowest if where is None else is_lowest & where), subject, "-({x})", x=x)


def bit_length(x: Value) -> Value:
    """How many bits a number that is not negative takes."""
    length = x.tape.constant(0)
    for step in (32, 16, 8, 4, 2, 1):
        length = length + (x >> (length + (step - 1)) > 0).cast(INT64) * step
    return length


def _require_fit(fits: Value, subject: str, formula: str, **quoted: Value) -> None:
    fits.tape.require(
        fits,
        "IntegerOverflow",
        message=f"{subject} is {formula}, which does not fit an int64",
        needs=f"{INT64.min} <= {subject} <= {INT64.max}",
        here=f"{subject} = {formula}",
        **quoted,
    )
