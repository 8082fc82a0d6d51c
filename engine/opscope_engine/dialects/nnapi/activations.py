"""Activation functions as operations of their own."""

from collections.abc import Iterator
from typing import ClassVar

from opscope_engine.dialects.nnapi.base import FLOATS, FLOATS_WITH_SCALAR, QUANT8, UP_TO_4, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.conditions import quantized_as
from opscope_engine.dialects.nnapi.quantization import (
    RELU,
    RELU1,
    RELU6,
    activate_stored,
    is_quantized,
    on_reals,
    same_quantization,
)
from opscope_engine.dialects.nnapi.unary import Unary
from opscope_engine.ir.dtypes import INT64
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.ports import Argument, Output
from opscope_engine.opdef.rules.shapes import broadcastable
from opscope_engine.opdef.signature import Operand, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.activations import elu, hard_swish, leaky, sigmoid


class Activation(Unary):
    input = Operand(rank=UP_TO_4)
    types = TypeTable("T", f"{FLOATS}|{QUANT8}")


class Rectifier(Activation):
    code: ClassVar[int]

    def shape_findings(self) -> Iterator[Finding]:
        yield from same_quantization(self.input, self.output)

    def lower(self, t: Tape) -> Value:
        wide = self.input.cast(INT64) if is_quantized(self.input) else self.input
        return activate_stored(wide, self.output, self.code).cast(self.output.dtype)


@nnapi.operator("RELU", "Replaces negative elements by 0.")
class Relu(Rectifier):
    code = RELU


@nnapi.operator("RELU1", "Holds each element between -1 and 1.")
class Relu1(Rectifier):
    code = RELU1


@nnapi.operator("RELU6", "Holds each element between 0 and 6.")
class Relu6(Rectifier):
    code = RELU6


@nnapi.operator("LOGISTIC", "Squashes each element to between 0 and 1: 1 / (1 + exp(-x)).")
class Logistic(Activation):
    def shape_findings(self) -> Iterator[Finding]:
        yield from spans(self.input, self.output, 0, 1)

    def lower(self, t: Tape) -> Value:
        return self.apply(sigmoid)


@nnapi.operator("TANH", "Squashes each element to between -1 and 1 by the hyperbolic tangent.")
class Tanh(Activation):
    def shape_findings(self) -> Iterator[Finding]:
        yield from spans(self.input, self.output, -1, 1)

    def lower(self, t: Tape) -> Value:
        return self.apply(p.tanh)


@nnapi.operator("HARD_SWISH", "Multiplies each element x by (x + 3) / 6, held between 0 and 1.")
class HardSwish(Activation):
    input = Operand()

    def lower(self, t: Tape) -> Value:
        return self.apply(hard_swish)


@nnapi.operator("ELU", "Keeps positive elements, and makes the others alpha * (exp(x) - 1).")
class Elu(Unary):
    alpha = Scalar(float, "scalar")
    types = TypeTable("T scalar", *FLOATS_WITH_SCALAR)

    def lower(self, t: Tape) -> Value:
        return self.apply(lambda x: elu(x, self.alpha))


@nnapi.operator("PRELU", "Keeps positive elements, and multiplies the others by a tensor of slopes.")
class Prelu(NnapiOperator):
    input = Operand()
    alpha = Operand()
    output = Result()
    types = TypeTable("T", f"{FLOATS}|{QUANT8}")

    def shape_findings(self) -> Iterator[Finding]:
        yield from broadcastable([self.input, self.alpha], rule="BroadcastShapesMismatch")

    def lower(self, t: Tape) -> Value:
        return on_reals(leaky, self.input, self.alpha, output=self.output)


def spans(x: Argument, output: Output, low: int, high: int) -> Iterator[Finding]:
    """Where a function's range is fixed, an 8-bit result divides just that range into its 256 steps."""
    if is_quantized(output) and output.dtype is x.dtype and x.size:
        scale = (high - low) / 256
        yield from quantized_as(output, scale, output.dtype.min - round(low / scale))
