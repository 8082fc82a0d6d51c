"""Matrix products."""

from collections.abc import Iterator
from functools import partial

from opscope_engine.dialects.nnapi.base import F16, F32, FLOATS, I32, Q8_SIGNED, QUANT8, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.conditions import not_empty, size_rule
from opscope_engine.dialects.nnapi.quantization import NONE, accumulate, bias_quantization, fused_activation
from opscope_engine.ir.dtypes import INT32
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import counted
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.shapes import same_rank
from opscope_engine.opdef.signature import Operand, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.formulas.convolution import dense, matmul


@nnapi.operator("FULLY_CONNECTED", "Weighs each row of inputs for every unit, adds a bias and applies an activation.")
class FullyConnected(NnapiOperator):
    input = Operand(rank=(2, 4))
    weights = Operand("unit feature")
    bias = Operand("unit", "bias")
    activation = fused_activation()
    output = Result("batch unit")
    types = TypeTable("T bias", f"{F32} {F32}", f"{F16} {F16}", f"{QUANT8} {I32}")

    def shape_findings(self) -> Iterator[Finding]:
        yield from not_empty(self.weights)
        count, features = self.input.size, self.weights.shape[1]
        if features and count % features:
            rows = (
                LineupRow(called(self.input), self.input.shape),
                LineupRow(called(self.weights), self.weights.shape, (1,)),
            )
            yield Finding(
                "OperandShapeMismatch",
                f"the input's {counted(count, 'element')} do not make whole rows of {counted(features, 'feature')}",
                needs="the number of input elements is a multiple of the weights' second size",
                here=f"{count} / {features} = {count / features:g}",
                tensors=(self.input.name, self.weights.name),
                picture=LineupPicture(rows, align_right=True),
            )
        yield from bias_quantization(self.input, self.weights, self.bias)

    def lower(self, t: Tape) -> Value:
        features = self.weights.shape[1]
        products = partial(dense, self.input.reshape((self.input.size // features, features)), self.weights)
        return accumulate(products, self.input, self.weights, self.bias, self.output, self.activation)


@nnapi.operator("BATCH_MATMUL", "Multiplies matrices pair by pair, transposing either side first if asked.")
class BatchMatmul(NnapiOperator):
    a = Operand(rank=(2, 4))
    b = Operand(rank=(2, 4))
    transpose_a = Scalar(bool, "BOOL")
    transpose_b = Scalar(bool, "BOOL")
    output = Result(rank=(2, 4))
    types = TypeTable("T", f"{FLOATS}|{Q8_SIGNED}|{I32}")

    def shape_findings(self) -> Iterator[Finding]:
        a, b = self.a, self.b
        yield from same_rank([a, b], rule="RankMismatch")
        if a.rank == b.rank:
            for axis, size in enumerate(a.shape[:-2]):
                yield from size_rule(b, axis, b.shape[axis] in (size, 1), f"{size}, as in a")
        depth, axis = a.shape[-2 if self.transpose_a else -1], b.rank - (1 if self.transpose_b else 2)
        yield from size_rule(b, axis, b.shape[axis] == depth, f"{depth}, the length of the rows that it multiplies")

    def lower(self, t: Tape) -> Value:
        a = self.a.move_axis(-1, -2) if self.transpose_a else self.a
        b = self.b.move_axis(-1, -2) if self.transpose_b else self.b
        if a.dtype is INT32:
            return matmul(a, b, accumulator=INT32).cast(INT32)
        return accumulate(partial(matmul, a, b), self.a, self.b, None, self.output, NONE)
