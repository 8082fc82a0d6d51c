"""Results that leave their type."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from opscope_engine.explain.diagnosis.catalogue.changes import (
    data_of,
    plays,
    replace_with,
)
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import RESULTS
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.ir.dtypes import FLOAT64, INT8, INT16, INT32, INT64, UINT8, DType
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Overflow
from opscope_engine.tape.roles import Role

_CAUSES = {
    Overflow.WRAP: "the result wraps where it should saturate",
    Overflow.SATURATE: "the result saturates where it should wrap",
}
_ARITHMETIC = (p.add, p.subtract, p.multiply, p.negate, p.absolute, p.shift_left)


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    asked, dtype = suspect.players(Role.OVERFLOW), suspect.result.dtype
    if dtype.is_float:
        if not any(np.isinf(data_of(x)).any() for x in suspect.tensors) or suspect.tensors[0].dtype is not dtype:
            yield Mistake(Kind.OVERFLOW, "the result saturates where it should overflow", rewrite=_saturate)
        values = {RESULTS: partial(np.clip, min=dtype.min, max=dtype.max)}
        yield Mistake(Kind.OVERFLOW, "an infinite result becomes the largest finite one", "", UNUSUAL, values=values)
        return
    for overflow, cause in _CAUSES.items():
        if asked and overflow not in asked:
            yield Mistake(Kind.OVERFLOW, cause, roles={Role.OVERFLOW: replace_with(overflow)})
    if Overflow.SATURATE in asked and suspect.tensors[0].dtype.is_float:
        detail = "through an int32, as x86 converts"
        yield Mistake(Kind.OVERFLOW, _CAUSES[Overflow.WRAP], detail, PLAUSIBLE, rewrite=_through_int32)
    if not asked and dtype.is_integer:
        yield Mistake(Kind.OVERFLOW, _CAUSES[Overflow.SATURATE], rewrite=_saturate)
    if Overflow.SATURATE in asked and dtype.is_signed:
        cause = "the result saturates one step above its type's lowest value"
        yield Mistake(Kind.OVERFLOW, cause, prior=PLAUSIBLE, result=lambda x: p.maximum(x, -x.dtype.max))
    for other in (each for each in (INT8, UINT8, INT16) if each is not dtype and Overflow.SATURATE in asked):
        cause = f"the result saturates to the range of {other}, not of {dtype}"
        yield Mistake(Kind.OVERFLOW, cause, "", PLAUSIBLE + 0.5, rewrite=partial(_saturate_as, other, dtype))
    if any(zero.any() for zero in suspect.values(Role.OUTPUT_ZERO_POINT)):
        cause = "the result is narrowed before the zero point is added"
        for narrow in dict.fromkeys([dtype, INT8, UINT8, INT16]):
            for first, then in ((a, b) for a in Overflow for b in Overflow if Overflow.SATURATE in (a, b)):
                rewrite = partial(_narrow_early, narrow, first)
                detail = f"{first} to {narrow}, add, then {then}"
                yield Mistake(
                    Kind.OVERFLOW, cause, detail, PLAUSIBLE, roles={Role.OVERFLOW: replace_with(then)}, rewrite=rewrite
                )
    source = suspect.tensors[0].dtype
    if source.is_integer and any(zero.any() for zero in suspect.values(Role.INPUT_ZERO_POINT)):
        cause = "the input less its zero point is narrowed to the input's type"
        for overflow in Overflow:
            rewrite = partial(_narrow_difference, source, overflow)
            yield Mistake(Kind.OVERFLOW, cause, overflow, PLAUSIBLE, rewrite=rewrite)


def _saturate(primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    dtype = operands[0].dtype
    if isinstance(primitive, p.Cast):
        return replace(primitive, overflow=Overflow.SATURATE)(*operands)
    if (primitive in _ARITHMETIC or isinstance(primitive, p.Reduce)) and 1 < dtype.bits < 64:
        wide = primitive(*(x.cast(FLOAT64 if dtype.is_float else INT64) for x in operands))
        return wide.cast(dtype, overflow=Overflow.SATURATE)
    return None


def _saturate_as(other: DType, own: DType, primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    if isinstance(primitive, p.Cast) and primitive.dtype is own and primitive.overflow is Overflow.SATURATE:
        return replace(primitive, dtype=other)(*operands).cast(own)
    return None


def _through_int32(primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    """Whatever an int32 cannot hold becomes its lowest value."""
    if not (isinstance(primitive, p.Cast) and operands[0].dtype.is_float and primitive.dtype.is_integer):
        return None
    x = operands[0].cast(FLOAT64)
    return p.where(abs(x) < 2**31, x, INT32.min).cast(INT32, primitive.rounding).cast(primitive.dtype)


def _narrow_early(dtype: DType, overflow: Overflow, primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    if primitive is not p.add or not plays(operands[1], Role.OUTPUT_ZERO_POINT):
        return None
    return operands[0].cast(dtype, overflow=overflow).cast(operands[1].dtype) + operands[1]


def _narrow_difference(
    dtype: DType, overflow: Overflow, primitive: p.Primitive, operands: Sequence[Value]
) -> Value | None:
    if isinstance(primitive, p.Conv):
        x, weight, zero, weight_zero = operands
        narrowed = (x.cast(INT64) - zero.cast(INT64)).cast(dtype, overflow=overflow)
        return primitive(narrowed, weight, x.tape.constant(0, dtype), weight_zero)
    if primitive is p.subtract and plays(operands[1], Role.INPUT_ZERO_POINT):
        return primitive(*operands).cast(dtype, overflow=overflow).cast(operands[0].dtype)
    return None
