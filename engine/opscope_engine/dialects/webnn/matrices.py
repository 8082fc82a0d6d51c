"""Matrix products, and triangles of matrices."""

from collections.abc import Iterator

from opscope_engine.dialects.webnn.base import ANY, Double, Int, WebnnOperator, number_as, webnn, wide
from opscope_engine.dialects.webnn.rules import rank_at_least, stretches_to
from opscope_engine.dialects.webnn.tolerance import Budget
from opscope_engine.ir.dtypes import FLOAT64, DType
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import counted, listed
from opscope_engine.opdef.ports import Port
from opscope_engine.opdef.rules.shapes import broadcastable
from opscope_engine.opdef.signature import Attribute, Operand, OptionalOperand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.borders import positions
from opscope_engine.tape.formulas.convolution import matmul
from opscope_engine.tape.formulas.layout import arranged
from opscope_engine.tape.roles import Role

_AXES = {"a": ("M", "K"), "b": ("K", "N"), "output": ("M", "N")}


@webnn.operator("matmul", "Multiplies the matrices in the last two axes, and broadcasts the other axes.")
class Matmul(WebnnOperator):
    a = Operand()
    b = Operand()
    output = Result()

    def axes(self, port: Port) -> tuple[str, ...]:
        """Leading axes broadcast, so no two tensors share their names."""
        rank = len(port.sizes or ())
        return (*(f"{port.slot}{axis}" for axis in range(rank - 2)), *_AXES[port.slot]) if rank >= 2 else ()

    def shape_findings(self) -> Iterator[Finding]:
        yield from rank_at_least(self.a, 2)
        yield from rank_at_least(self.b, 2)
        yield from broadcastable([self.a, self.b], rule="BroadcastShapesMismatch", keep=2)

    def lower(self, t: Tape) -> Value:
        return matmul(self.a, self.b, accumulator=FLOAT64).cast(self.a.dtype)

    def budget(self, dtype: DType) -> Budget:
        return Budget(2 * self.a.shape[-1], f"2 for each of {counted(self.a.shape[-1], 'product')}")


@webnn.operator("gemm", "Gives alpha * A * B + beta * C, where A and B may be transposed first.")
class Gemm(WebnnOperator):
    a = Operand("M K")
    b = Operand("K N")
    c = OptionalOperand(rank=(0, 2))
    output = Result("M N")
    alpha = Attribute(Double, 1)
    beta = Attribute(Double, 1)
    aTranspose = Attribute(bool, False)
    bTranspose = Attribute(bool, False)

    def axes(self, port: Port) -> tuple[str, ...]:
        is_transposed = {"a": self.aTranspose, "b": self.bTranspose}.get(port.slot)
        return super().axes(port)[:: -1 if is_transposed else 1]

    def shape_findings(self) -> Iterator[Finding]:
        if self.c is not None:
            shape = self.a.shape[self.axes(self.a).index("M")], self.b.shape[self.axes(self.b).index("N")]
            yield from stretches_to(self.c, "the product", shape)

    def lower(self, t: Tape) -> Value:
        a, b = (arranged(x, self.axes(x), _AXES[x.slot]) for x in (self.a, self.b))
        total = wide(matmul(a, b, accumulator=FLOAT64))
        if self.alpha != 1:
            total *= number_as(self.alpha, a.dtype)
        if self.c is not None:
            total += number_as(self.beta, a.dtype) * wide(self.c.playing(Role.BIAS))
        return total.cast(a.dtype)

    def budget(self, dtype: DType) -> Budget:
        depth, adds = self.a.shape[self.axes(self.a).index("K")], self.c is not None and self.beta != 0
        steps = {"alpha": self.alpha != 1, "beta": adds and self.beta != 1, "adding c": adds}
        extras = [f"1 for {step}" for step, is_taken in steps.items() if is_taken]
        return Budget(2 * depth + len(extras), listed([f"2 for each of {counted(depth, 'product')}", *extras]))


@webnn.operator("triangular", "Keeps the upper or lower triangle of each matrix, and zeroes the rest.")
class Triangular(WebnnOperator):
    input = Operand()
    output = Result()
    upper = Attribute(bool, True)
    diagonal = Attribute(Int, 0)
    types = TypeTable("T", ANY)

    def shape_findings(self) -> Iterator[Finding]:
        yield from rank_at_least(self.input, 2)

    def lower(self, t: Tape) -> Value:
        rows, columns = self.input.shape[-2:]
        diagonals = positions(t, columns) - positions(t, rows).reshape((rows, 1))
        return p.where(diagonals >= self.diagonal if self.upper else diagonals <= self.diagonal, self.input, 0)
