"""Results that are rounded another way."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from opscope_engine.explain.diagnosis.catalogue.changes import (
    data_of,
    replace_with,
)
from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, Kind, Mistake
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.ir.dtypes import FLOAT32, FLOAT64, INT64, Array
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Rounding
from opscope_engine.tape.roles import Role

_CAUSES = {
    Rounding.NEAREST_UP: "ties are rounded up",
    Rounding.NEAREST_AWAY: "ties are rounded away from zero",
    Rounding.NEAREST_EVEN: "ties are rounded to even",
    Rounding.TOWARD_ZERO: "the result is truncated toward zero",
    Rounding.DOWN: "the result is rounded down",
}
_DIRECTED = {Rounding.TOWARD_ZERO, Rounding.DOWN}
_CAUSES_IN_A_SHIFT = _CAUSES | {
    Rounding.DOWN: "no rounding term is added before the shift",
    Rounding.DOUBLE: "rounding is double where single is asked for",
}


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    asked, shifts = suspect.players(Role.ROUNDING), suspect.uses(p.shift_right, p.Rescale)
    causes = _CAUSES_IN_A_SHIFT if shifts else _CAUSES
    if Rounding.DOUBLE in asked:
        causes = causes | {Rounding.NEAREST_UP: "rounding is single where double is asked for"}
    for rounding, cause in causes.items():
        roles = {Role.ROUNDING: replace_with(rounding)}
        if asked and _DIRECTED.issuperset(asked) and rounding not in _DIRECTED:
            prior = COMMON - (0.1 if rounding is Rounding.NEAREST_EVEN else 0)
            yield Mistake(
                Kind.ROUNDING, f"the result is rounded to nearest, and not {asked[0]}", cause, prior, roles=roles
            )
        elif asked and set(asked) != {rounding}:
            yield Mistake(Kind.ROUNDING, cause, roles=roles)
    if asked and shifts:
        yield from _pipelines()
    for rounding, cause in _CAUSES.items():
        if shifts and suspect.players(Role.DIVISOR):
            yield Mistake(Kind.ROUNDING, cause, "after a true division", rewrite=partial(_divide_truly, rounding))
        if not asked and suspect.result.dtype.is_float and rounding is not Rounding.NEAREST_EVEN:
            yield Mistake(Kind.ROUNDING, cause, rewrite=partial(_round_floats, rounding))
        if not asked and suspect.result.dtype.is_integer and suspect.uses(p.divide) and _are_small(suspect):
            yield Mistake(Kind.ROUNDING, cause, "in a division", rewrite=partial(_round_quotient, rounding))
        for zero in suspect.values(Role.OUTPUT_ZERO_POINT)[:1] if asked else ():
            if zero.any() and rounding not in (Rounding.DOWN, Rounding.NEAREST_UP):
                prior, rewrite = COMMON if rounding in asked else PLAUSIBLE, partial(_round_late, rounding, zero)
                yield Mistake(
                    Kind.ROUNDING, "the zero point is added before rounding", rounding, prior, rewrite=rewrite
                )


def _are_small(suspect: Suspect) -> bool:
    """Whether a float64 holds each operand exactly."""
    return all(np.abs(data_of(x).astype(np.float64)).max(initial=0) < 2**53 for x in suspect.tensors)


def _pipelines() -> Iterator[Mistake]:
    """Other ways to scale an integer than by one exact product."""
    for second in (Rounding.NEAREST_UP, Rounding.NEAREST_AWAY, Rounding.NEAREST_EVEN, Rounding.DOWN):
        cause, rewrite = (
            "the product is rounded twice: at bit 31, and again after the shift",
            partial(_round_twice, second),
        )
        yield Mistake(Kind.ROUNDING, cause, f"the second time {second}", PLAUSIBLE, rewrite=rewrite)
    for bits, rounds in ((bits, rounds) for bits in (16, 8) for rounds in (True, False)):
        cause, rewrite = f"the multiplier is held in {bits} bits", partial(_shorten_multiplier, bits, rounds)
        yield Mistake(Kind.PRECISION, cause, "rounded" if rounds else "truncated", PLAUSIBLE + 0.5, rewrite=rewrite)
    for rounding in (Rounding.NEAREST_EVEN, Rounding.NEAREST_AWAY):
        rewrite = partial(_scale_in_float32, rounding)
        yield Mistake(
            Kind.ROUNDING, "the scaling is done in float32", f"rounded {rounding}", PLAUSIBLE, rewrite=rewrite
        )


def _shorten_multiplier(bits: int, rounds: bool, primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    if not isinstance(primitive, p.Rescale):
        return None
    value, multiplier, shift = operands
    short = (multiplier.cast(INT64) + (rounds << 31 - bits)) >> 32 - bits << 32 - bits
    return primitive(value.cast(INT64), short, shift.cast(INT64))


def _round_twice(second: Rounding, primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    if not isinstance(primitive, p.Rescale):
        return None
    value, multiplier, shift = (operand.cast(INT64) for operand in operands)
    high = p.Rescale(Rounding.NEAREST_UP)(value, multiplier, p.minimum(shift, 31))
    return p.where(shift > 31, p.Rescale(second)(high, 1, shift - 31), high)


def _scale_in_float32(rounding: Rounding, primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    if not isinstance(primitive, p.Rescale):
        return None
    value, multiplier, shift = (operand.cast(FLOAT64) for operand in operands)
    return (value.cast(FLOAT32) * (multiplier / p.power(2, shift)).cast(FLOAT32)).cast(INT64, rounding)


def _round_floats(rounding: Rounding, primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    is_narrowing = isinstance(primitive, p.Cast) and primitive.dtype.is_float
    return replace(primitive, rounding=rounding)(*operands) if isinstance(primitive, p.Cast) and is_narrowing else None


def _round_quotient(rounding: Rounding, primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    if primitive is not p.divide:
        return None
    return (operands[0].cast(FLOAT64) / operands[1].cast(FLOAT64)).cast(operands[0].dtype, rounding)


def _divide_truly(rounding: Rounding, primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    """In place of a product with the divisor's fixed-point reciprocal."""
    if not isinstance(primitive, p.Rescale):
        return None
    total, multiplier, shift = (operand.cast(FLOAT64) for operand in operands)
    return (total / p.round_even(p.power(2, shift) / multiplier)).cast(INT64, rounding)


def _round_late(rounding: Rounding, zero: Array, primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    """Rounds with the zero point in, and takes it out again for the lowering to add."""
    if isinstance(primitive, p.Rescale):
        value, multiplier, shift = (operand.cast(FLOAT64) for operand in operands)
        steps, dtype = value * multiplier / p.power(2, shift), INT64
    elif isinstance(primitive, p.Cast) and operands[0].dtype.is_float and primitive.dtype.is_integer:
        steps, dtype = operands[0].cast(FLOAT64), primitive.dtype
    else:
        return None
    offset = steps.tape.constant(zero.astype(np.float64), FLOAT64)
    return (steps + offset).cast(dtype, rounding, p.Overflow.SATURATE) - offset.cast(dtype)
