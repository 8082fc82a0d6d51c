"""Operators that change a tensor's type, and the one that makes a tensor from two numbers."""

from collections.abc import Iterator
from math import prod

from opscope_engine.dialects.webnn.base import ANY, FLOATS, Ints, WebnnOperator, webnn
from opscope_engine.dialects.webnn.rules import shape_rule, stretches_to, valid_shape
from opscope_engine.dialects.webnn.tolerance import Budget
from opscope_engine.ir.dtypes import FLOAT64, DType
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Attribute, Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.borders import positions
from opscope_engine.tape.formulas.quantization import dequantize, quantize
from opscope_engine.tape.primitives import Overflow, Rounding
from opscope_engine.tape.roles import Role

_TYPE_NAMES = " ".join(webnn.types)


def _convert(x: Value, dtype: DType) -> Value:
    # A float beyond an integer type is left to the implementation; this one saturates.
    t, to_whole = x.tape, x.dtype.is_float and dtype.is_integer
    rounding = t.role(Role.ROUNDING, Rounding.TOWARD_ZERO if to_whole else Rounding.NEAREST_EVEN)
    return x.cast(dtype, rounding, t.role(Role.OVERFLOW, Overflow.SATURATE if to_whole else Overflow.WRAP))


@webnn.operator("cast", "Converts each element to another type: floats are truncated to integers, and integers wrap.")
class Cast(WebnnOperator):
    input = Operand(type=ANY)
    output = Result(type="U")
    type = Attribute(str, choices=_TYPE_NAMES, aliases="dataType", type="U")
    types = TypeTable("U", ANY)
    ulps = (1, 1)

    def lower(self, t: Tape) -> Value:
        return _convert(self.input, webnn.types[self.type])


@webnn.operator("constant", "Fills a tensor with start, start + step, start + 2 * step and so on.", until="2024")
class Constant(WebnnOperator):
    start = Operand(type=ANY, rank=0)
    step = Operand(type=ANY, rank=0)
    output = Result(type="U")
    outputShape = Attribute(Ints)
    type = Attribute(str, "float32", choices=_TYPE_NAMES, aliases="dataType", type="U")
    types = TypeTable("U", ANY)
    ulps = (2, 2)

    def shape_findings(self) -> Iterator[Finding]:
        yield from valid_shape("the output", self.outputShape, attributes=("outputShape",))

    def lower(self, t: Tape) -> Value:
        counts = positions(t, prod(self.outputShape)).cast(FLOAT64).reshape(self.outputShape)
        return _convert(self.start.cast(FLOAT64) + counts * self.step.cast(FLOAT64), webnn.types[self.type])


class Quantizing(WebnnOperator):
    """Each scale and zero point serves one block of the input.

    The specification now wants them in the input's rank. The vectors leave out leading axes, as it then allowed.
    """

    input = Operand()
    scale = Operand(type="F")
    zeroPoint = Operand(type="Q")
    types = TypeTable("F Q", f"{FLOATS} int8|uint8|int4|uint4|int32|uint32")

    def validation(self) -> Iterator[Finding]:
        yield from stretches_to(self.scale, "the input", self.input.shape, in_blocks=True)
        yield from shape_rule(self.zeroPoint, self.scale.shape, "shape(scale)")

    def per_element(self, x: Value) -> Value:
        for axis, (blocks, size) in enumerate(zip(x.shape, self.input.shape[self.input.rank - x.rank :], strict=True)):
            if blocks not in (1, size):
                x = p.Take(axis)(x, positions(x.tape, size) / (size // blocks))
        return x

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return {"scale": (0.02, 0.5), "zeroPoint": (-4, 4)}.get(argument.slot)


@webnn.operator("quantizeLinear", "Gives round(x / scale) + zeroPoint, saturated, with a scale for each block.")
class QuantizeLinear(Quantizing):
    input = Operand(type="F")
    output = Result(type="Q")

    def lower(self, t: Tape) -> Value:
        scale, zero_point = self.per_element(self.scale), self.per_element(self.zeroPoint)
        return quantize(self.input, scale, zero_point, zero_point.dtype, Rounding.NEAREST_EVEN)

    def integer_budget(self, dtype: DType) -> Budget:
        return Budget(1, "a quotient near a tie may round either way") if dtype is self.zeroPoint.dtype else Budget()


@webnn.operator("dequantizeLinear", "Gives (x - zeroPoint) * scale, with a scale for each block.")
class DequantizeLinear(Quantizing):
    input = Operand(type="Q")
    output = Result(type="F")
    ulps = (1, 1)

    def lower(self, t: Tape) -> Value:
        scale, zero_point = self.per_element(self.scale), self.per_element(self.zeroPoint)
        return dequantize(self.input, scale, zero_point).cast(scale.dtype)
