"""Quirks in how a result is brought to its type. Before 1.0, Arm holds narrow types in 32 bits."""

from collections.abc import Sequence

from opscope_engine.dialects.tosa.activations import Clamp
from opscope_engine.dialects.tosa.arithmetic import Arithmetic
from opscope_engine.dialects.tosa.base import UNSIGNED, tosa
from opscope_engine.dialects.tosa.cast import Cast
from opscope_engine.dialects.tosa.elementwise import FloatFunction
from opscope_engine.dialects.tosa.logic import LogicalShift
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.dialects.tosa.pooling import AvgPool2d
from opscope_engine.dialects.tosa.reduction import ReduceProduct, ReduceSum
from opscope_engine.dialects.tosa.weighted_sum import WeightedSum
from opscope_engine.ir.dtypes import BFLOAT16, FLOAT32, INT8, INT16, INT32, INT48, Array, DType
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.deviation import Deviation
from opscope_engine.tape.primitives import Overflow, Primitive, Rounding
from opscope_engine.tape.primitives.wires import Circuit, Wire
from opscope_engine.tape.roles import Role


@tosa.quirk("truncated-bf16", "truncates its result to bf16 instead of rounding it to nearest")
def truncated_bf16(operator: TosaOperator) -> Deviation | None:
    rounds = isinstance(operator, Arithmetic | FloatFunction | Clamp | ReduceSum | ReduceProduct | Cast)
    if operator.since("1.0") or not rounds or operator.outputs[0].dtype is not BFLOAT16:
        return None
    if operator.arguments[0].dtype.is_integer:
        return None

    def truncate(primitive: Primitive, operands: Sequence[Value]) -> Value | None:
        return operands[0].cast(BFLOAT16, Rounding.TOWARD_ZERO) if _rounds_to_bf16(primitive) else None

    return Deviation(rewrite=truncate)


@tosa.quirk("unrounded-bf16-average", "keeps all the bits of a float32 in its bf16 result")
def unrounded_bf16_average(operator: TosaOperator) -> Deviation | None:
    if operator.since("1.0") or not isinstance(operator, AvgPool2d) or operator.output.dtype is not BFLOAT16:
        return None

    def keep_bits(primitive: Primitive, operands: Sequence[Value]) -> Value | None:
        if _rounds_to_bf16(primitive) and operands[0].dtype is FLOAT32:
            return Unrounded(BFLOAT16, Rounding.NEAREST_EVEN, Overflow.WRAP)(operands[0])
        return None

    return Deviation(rewrite=keep_bits)


@tosa.quirk("unnarrowed-cast", "keeps all 32 bits instead of narrowing its result to its type")
def unnarrowed_cast(operator: TosaOperator) -> Deviation | None:
    if operator.since("1.0") or not isinstance(operator, Cast):
        return None
    source, target = operator.input.dtype, operator.output.dtype
    if target is BFLOAT16 and source in (INT16, INT32):
        return Deviation(lower=lambda cast, t: cast.input.cast(FLOAT32))
    if not operator.since("0.80") and (source, target) in ((INT32, INT16), (INT32, INT8), (INT16, INT8)):
        return Deviation(lower=lambda cast, t: cast.input.cast(INT32))
    return None


@tosa.quirk("ties-away-from-zero", "rounds halves away from zero instead of to the even integer")
def ties_away_from_zero(operator: TosaOperator) -> Deviation | None:
    if not isinstance(operator, Cast) or not operator.output.dtype.is_integer:
        return None
    source = operator.input.tensor.dtype
    if (operator.version, source) not in (("0.40", FLOAT32), ("0.60", BFLOAT16)):
        return None
    return Deviation(roles={Role.ROUNDING: lambda way: Rounding.NEAREST_AWAY if way is Rounding.NEAREST_EVEN else way})


@tosa.quirk("unsigned-shift-result", "gives its bits as an unsigned number")
def unsigned_shift_result(operator: TosaOperator) -> Deviation | None:
    if operator.since("0.60") or not isinstance(operator, LogicalShift) or operator.output.dtype not in (INT8, INT16):
        return None
    return Deviation(result=lambda result: result.cast(UNSIGNED[operator.output.dtype]))


@tosa.quirk("wrapping-bias", "wraps where its bias makes the sum overflow, which is unpredictable", only_waives=True)
def wrapping_bias(operator: TosaOperator) -> Deviation | None:
    return _let_bias_overflow(operator, INT32, Overflow.WRAP)


@tosa.quirk("saturating-bias", "saturates where its bias makes the sum overflow, which is unpredictable")
def saturating_bias(operator: TosaOperator) -> Deviation | None:
    return _let_bias_overflow(operator, INT48, Overflow.SATURATE)


def _let_bias_overflow(operator: TosaOperator, dtype: DType, overflow: Overflow) -> Deviation | None:
    if not isinstance(operator, WeightedSum) or operator.output.dtype is not dtype or not operator.bias_may_overflow():
        return None
    return Deviation(lower=lambda weighted, t: weighted.add_bias(weighted.sum_of_products(), overflow))


def _rounds_to_bf16(primitive: Primitive) -> bool:
    return isinstance(primitive, p.Cast) and (primitive.dtype, primitive.rounding) == (BFLOAT16, Rounding.NEAREST_EVEN)


class Unrounded(p.Cast, frozen=True):
    """A cast that calls a float32 a bfloat16 and keeps all its bits."""

    def numpy(self, types: p.Types, *operands: Array) -> Array:
        return p.identity.numpy(types, *operands)

    def onnx(self, g: Circuit, types: p.Types, *operands: Wire) -> Wire:
        return p.identity.onnx(g, types, *operands)
