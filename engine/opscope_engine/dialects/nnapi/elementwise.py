"""Arithmetic on the elements of two tensors, which broadcast."""

from collections.abc import Callable, Iterator

from opscope_engine.dialects.nnapi.base import FLOATS, I32, QUANT8, UP_TO_4, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.quantization import (
    NONE,
    fused_activation,
    is_quantized,
    on_reals,
    quantization_of,
    scale_products,
)
from opscope_engine.ir.dtypes import INT32
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.rules.shapes import broadcastable
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p


class Binary(NnapiOperator):
    a = Operand()
    b = Operand()
    output = Result()
    types = TypeTable("T", f"{FLOATS}|{QUANT8}|{I32}")

    def shape_findings(self) -> Iterator[Finding]:
        yield from broadcastable([self.a, self.b], rule="BroadcastShapesMismatch")


class Arithmetic(Binary):
    a = Operand(rank=UP_TO_4)
    b = Operand(rank=UP_TO_4)
    activation = fused_activation()

    def shape_findings(self) -> Iterator[Finding]:
        yield from super().shape_findings()
        if self.a.dtype is INT32:
            yield from within("activation", self.activation, NONE, NONE, rule="ActivationOnIntegers")

    def apply(self, function: Callable[[Value, Value], Value]) -> Value:
        return on_reals(function, self.a, self.b, output=self.output, activation=self.activation)


@nnapi.operator("ADD", "Adds two tensors element by element, then applies an activation.")
class Add(Arithmetic):
    def lower(self, t: Tape) -> Value:
        return self.apply(p.add)


@nnapi.operator("SUB", "Subtracts one tensor from another element by element, then applies an activation.")
class Sub(Arithmetic):
    def lower(self, t: Tape) -> Value:
        return self.apply(p.subtract)


@nnapi.operator("MUL", "Multiplies two tensors element by element, then applies an activation.")
class Mul(Arithmetic):
    def shape_findings(self) -> Iterator[Finding]:
        yield from super().shape_findings()
        if is_quantized(self.a) and is_quantized(self.b) and is_quantized(self.output):
            scale, product = quantization_of(self.output).scales[0], scale_products(self.a, self.b)[0]
            if 0 < scale <= product:
                yield Finding(
                    "OutputScaleTooSmall",
                    f"the output's scale is {scale:g} but must exceed {product:g}, the product of the inputs' scales",
                    needs="output scale > a scale * b scale",
                    here=f"{scale:g} <= {product:g}",
                    tensors=(self.output.name,),
                )

    def lower(self, t: Tape) -> Value:
        return self.apply(p.multiply)


@nnapi.operator("DIV", "Divides element by element, rounding integers down, then applies an activation.")
class Div(Arithmetic):
    types = TypeTable("T", f"{FLOATS}|{I32}")

    def lower(self, t: Tape) -> Value:
        return self.apply(_floor_divide if self.a.dtype is INT32 else p.divide)


def _floor_divide(a: Value, b: Value) -> Value:
    """NNAPI leaves a division by zero undefined; its CPU reference gives 0."""
    truncated = a / b
    was_rounded_up = ~p.equal(truncated * b, a) & ((a < 0) ^ (b < 0))
    return p.where(p.equal(b, 0), 0, truncated - was_rounded_up.cast(INT32))


@nnapi.operator("MAXIMUM", "Takes the larger of each pair of elements.")
class Maximum(Binary):
    def lower(self, t: Tape) -> Value:
        return on_reals(p.maximum, self.a, self.b, output=self.output)


@nnapi.operator("MINIMUM", "Takes the smaller of each pair of elements.")
class Minimum(Binary):
    def lower(self, t: Tape) -> Value:
        return on_reals(p.minimum, self.a, self.b, output=self.output)


@nnapi.operator("POW", "Raises each element of one tensor to the power that the other gives.")
class Pow(Binary):
    types = TypeTable("T", FLOATS)

    def lower(self, t: Tape) -> Value:
        return on_reals(p.power, self.a, self.b, output=self.output)
