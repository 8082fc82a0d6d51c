"""Operations that work element by element."""

from collections.abc import Iterator

from opscope_engine.dialects.nnapi.base import FLOATS, I32, QUANT8, UP_TO_4, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.quantization import fused_activation, real, stored
from opscope_engine.dtypes import INT32
from opscope_engine.findings import Finding
from opscope_engine.rules.shapes import broadcastable
from opscope_engine.rules.values import within
from opscope_engine.signature import Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value


class Arithmetic(NnapiOperator):
    a = Operand(rank=UP_TO_4)
    b = Operand(rank=UP_TO_4)
    activation = fused_activation()
    output = Result(rank=UP_TO_4)
    types = TypeTable("T", f"{FLOATS}|{QUANT8}|{I32}")

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        yield from broadcastable([self.a, self.b], rule="BroadcastShapesMismatch")
        if self.a.dtype is INT32:
            yield from within("activation", self.activation, 0, 0, rule="ActivationOnIntegers")

    def combine(self, a: Value, b: Value) -> Value:
        raise NotImplementedError

    def lower(self, t: Tape) -> Value:
        if self.a.dtype is INT32:
            return self.combine(self.a, self.b)
        return stored(self.combine(real(self.a), real(self.b)), self.output, self.activation)


@nnapi.operator("ADD", "Adds two tensors element by element, then applies an activation.")
class Add(Arithmetic):
    def combine(self, a: Value, b: Value) -> Value:
        return a + b
