"""Quirks that show only on certain values: negative numbers, NaNs, infinities and repeated indices."""

from collections.abc import Sequence

from opscope_engine.dialects.tosa.base import UNSIGNED, tosa
from opscope_engine.dialects.tosa.convolution import Conv2d, Conv3d, DepthwiseConv2d
from opscope_engine.dialects.tosa.dot_product import has_special_values
from opscope_engine.dialects.tosa.logic import LogicalRightShift
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.dialects.tosa.reduction import Argmax
from opscope_engine.dialects.tosa.scatter_gather import Scatter, row_places
from opscope_engine.ir.dtypes import INT32
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.deviation import Deviation
from opscope_engine.tape.formulas.indexing import scatter
from opscope_engine.tape.formulas.reduction import arg_extreme, reduce
from opscope_engine.tape.primitives import Combine, Primitive


@tosa.quirk("signed-right-shift", "fills with the sign bit instead of with zeros")
def signed_right_shift(operator: TosaOperator) -> Deviation | None:
    if operator.version != "0.60" or not isinstance(operator, LogicalRightShift):
        return None

    def keep_sign(primitive: Primitive, operands: Sequence[Value]) -> Value | None:
        return operands[0] if isinstance(primitive, p.Cast) and primitive.dtype in UNSIGNED.values() else None

    return Deviation(rewrite=keep_sign)


@tosa.quirk("last-nan", "gives the index of the last of several NaNs")
def last_nan(operator: TosaOperator) -> Deviation | None:
    if operator.version != "0.80" or not isinstance(operator, Argmax) or not operator.input.dtype.is_float:
        return None

    def lower(argmax: Argmax, t: Tape) -> Value:
        is_nan = p.is_nan(argmax.input).cast(INT32)
        last = arg_extreme(is_nan, argmax.axis, Combine.MAX, last=True).cast(INT32)
        return p.where(reduce(is_nan, [argmax.axis], Combine.MAX) > 0, last, argmax.lower(t))

    return Deviation(lower=lower)


@tosa.quirk("multiplied-padding", "multiplies its padding too, where a weight that is not finite gives NaN")
def multiplied_padding(operator: TosaOperator) -> Deviation | None:
    if operator.since("1.0") or not isinstance(operator, Conv2d | Conv3d | DepthwiseConv2d):
        return None
    if not any(operator.pad) or not has_special_values(operator.weight):
        return None
    return Deviation(slots={"extra_multiplies": lambda bound: True})


@tosa.quirk("repeated-indices", "keeps the last write to a row, where a second is unpredictable", only_waives=True)
def repeated_indices(operator: TosaOperator) -> Deviation | None:
    if operator.since("0.80") or not isinstance(operator, Scatter):
        return None

    def lower(node: Scatter, t: Tape) -> Value:
        return scatter(node.values_in, row_places(node.values_in, node.indices), node.input)

    return Deviation(lower=lower)
