"""Operators that work element by element on operands of one rank."""

from collections.abc import Iterator

from opscope_engine import primitives as p
from opscope_engine.dialects.tosa.base import ANY_RANK, FLOATS, TosaOperator, tosa
from opscope_engine.dtypes import FLOAT32, INT64
from opscope_engine.findings import Finding
from opscope_engine.rules.shapes import broadcastable, has_shape, same_rank
from opscope_engine.signature import Operand, Result, Row, TypeTable
from opscope_engine.tape import Tape, Value


class Broadcasting(TosaOperator):
    output: Result

    def shape_findings(self) -> Iterator[Finding]:
        clash = "BroadcastShapesMismatch" if self.since("0.80") else "DimensionMismatch"
        findings = list(same_rank(self.ports, rule="RankMismatch")) or list(broadcastable(self.arguments, rule=clash))
        yield from findings
        if not findings:
            shape = p.broadcast_shapes(*(argument.shape for argument in self.arguments))
            needs = "the operands' shapes, broadcast"
            yield from has_shape(self.output, shape, rule="DimensionMismatch", needs=needs, given=self.arguments)


class Binary(Broadcasting):
    input1 = Operand(rank=ANY_RANK)
    input2 = Operand(rank=ANY_RANK)
    output = Result(rank=ANY_RANK)


class Sum(Binary):
    types = TypeTable("T", f"INT32|{FLOATS}", Row("SHAPE", since="0.80", until="0.80"))

    def combined(self, primitive: p.Primitive, subject: str) -> Value:
        dtype = self.output.dtype
        if dtype.is_float:
            return self.narrowed(primitive(self.input1.cast(FLOAT32), self.input2.cast(FLOAT32)), dtype)
        return self.checked(primitive(self.input1.cast(INT64), self.input2.cast(INT64)), dtype, subject)


@tosa.operator("ADD", "Adds two tensors element by element.")
class Add(Sum):
    def lower(self, t: Tape) -> Value:
        return self.combined(p.add, "the sum")


@tosa.operator("SUB", "Subtracts the second tensor from the first, element by element.")
class Sub(Sum):
    def lower(self, t: Tape) -> Value:
        return self.combined(p.subtract, "the difference")


class Comparison(Binary):
    output = Result(type="BOOL", rank=ANY_RANK)
    types = TypeTable("T", f"INT32|{FLOATS}")


@tosa.operator("GREATER", "Is true where the first tensor is greater than the second.")
class Greater(Comparison):
    def lower(self, t: Tape) -> Value:
        return self.input1 > self.input2
