"""Comparisons, and operations on truth values."""

from collections.abc import Iterator

from opscope_engine.dialects.nnapi.axes import same_shape
from opscope_engine.dialects.nnapi.base import BOOL8, FLOATS, I32, QUANT8, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.elementwise import Binary
from opscope_engine.dialects.nnapi.quantization import (
    convert,
    is_quantized,
    real,
)
from opscope_engine.ir.dtypes import BOOL, FLOAT32, INT32
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p


class Comparison(Binary):
    output = Result(type=BOOL8)
    types = TypeTable("T", f"{FLOATS}|{QUANT8}|{I32}|{BOOL8}")

    @property
    def sides(self) -> tuple[Value, Value]:
        return _comparable(self.a), _comparable(self.b)


def _comparable(x: Argument) -> Value:
    """Quantised values are compared as float32, in which two scales may meet where exact products would not."""
    if is_quantized(x):
        return real(x).cast(FLOAT32)
    return x.cast(INT32) if x.dtype is BOOL else x


@nnapi.operator("EQUAL", "Tells where a equals b.")
class Equal(Comparison):
    def lower(self, t: Tape) -> Value:
        return p.equal(*self.sides)


@nnapi.operator("NOT_EQUAL", "Tells where a differs from b.")
class NotEqual(Comparison):
    def lower(self, t: Tape) -> Value:
        return ~p.equal(*self.sides)


@nnapi.operator("GREATER", "Tells where a is above b.")
class Greater(Comparison):
    def lower(self, t: Tape) -> Value:
        a, b = self.sides
        return a > b


@nnapi.operator("GREATER_EQUAL", "Tells where a is at least b.")
class GreaterEqual(Comparison):
    def lower(self, t: Tape) -> Value:
        a, b = self.sides
        return a >= b


@nnapi.operator("LESS", "Tells where a is below b.")
class Less(Comparison):
    def lower(self, t: Tape) -> Value:
        a, b = self.sides
        return a < b


@nnapi.operator("LESS_EQUAL", "Tells where a is at most b.")
class LessEqual(Comparison):
    def lower(self, t: Tape) -> Value:
        a, b = self.sides
        return a <= b


@nnapi.operator("LOGICAL_AND", "Tells where both tensors are true.")
class LogicalAnd(Binary):
    types = TypeTable("T", BOOL8)

    def lower(self, t: Tape) -> Value:
        return self.a & self.b


@nnapi.operator("LOGICAL_OR", "Tells where either tensor is true.")
class LogicalOr(Binary):
    types = TypeTable("T", BOOL8)

    def lower(self, t: Tape) -> Value:
        return self.a | self.b


@nnapi.operator("LOGICAL_NOT", "Tells where a tensor is false.")
class LogicalNot(NnapiOperator):
    input = Operand(type=BOOL8)
    output = Result(type=BOOL8)

    def lower(self, t: Tape) -> Value:
        return ~self.input


@nnapi.operator("SELECT", "Takes each element from a where a condition holds, and from b elsewhere.")
class Select(NnapiOperator):
    condition = Operand(type=BOOL8)
    a = Operand()
    b = Operand()
    output = Result()
    types = TypeTable("T", f"{FLOATS}|{QUANT8}|{I32}")

    def shape_findings(self) -> Iterator[Finding]:
        yield from same_shape([self.condition, self.a, self.b])

    def lower(self, t: Tape) -> Value:
        return p.where(self.condition, convert(self.a, self.output), convert(self.b, self.output))
