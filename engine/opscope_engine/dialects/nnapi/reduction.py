"""Operations that combine the elements along some axes. NNAPI has no tensors of rank 0, so one axis always stays."""

from collections.abc import Iterator
from typing import ClassVar

from opscope_engine.dialects.nnapi.axes import axis_in_range
from opscope_engine.dialects.nnapi.base import BOOL8, FLOATS, FROM_1_TO_4, I32, QUANT8, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.conditions import not_empty
from opscope_engine.dialects.nnapi.quantization import real, same_quantization, stored
from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import INT32
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.signature import Meaning, Operand, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.reduction import arg_extreme, mean, reduce
from opscope_engine.tape.primitives import Combine


def _at_least_1d(x: Value) -> Value:
    return x.reshape(x.shape or (1,))


class OverAxes(NnapiOperator):
    input = Operand(rank=FROM_1_TO_4)
    dimensions = Operand(type=I32, rank=1, means=Meaning.AXES)
    output = Result()

    def shape_findings(self) -> Iterator[Finding]:
        yield from same_quantization(self.input, self.output)
        yield from axis_in_range("dimensions", self.dimensions.ints(), self.input.rank)


class Reduction(OverAxes):
    keep_dims = Scalar(bool, "BOOL")
    types = TypeTable("T", FLOATS)

    def reduce_input(self, x: Value, combine: Combine) -> Value:
        return _at_least_1d(reduce(x, self.dimensions.ints(), combine, keep=self.keep_dims))


@nnapi.operator("REDUCE_SUM", "Adds up the elements along some axes.")
class ReduceSum(Reduction):
    def lower(self, t: Tape) -> Value:
        return self.reduce_input(self.input, Combine.SUM)


@nnapi.operator("REDUCE_PROD", "Multiplies the elements along some axes.")
class ReduceProd(Reduction):
    def lower(self, t: Tape) -> Value:
        # In the CPU reference a zero wins even against an infinity.
        has_zero = self.reduce_input(p.equal(self.input, 0), Combine.MAX)
        return p.where(has_zero, 0, self.reduce_input(self.input, Combine.PRODUCT))


@nnapi.operator("REDUCE_MAX", "Takes the largest element along some axes.")
class ReduceMax(Reduction):
    types = TypeTable("T", f"{FLOATS}|{QUANT8}")

    def lower(self, t: Tape) -> Value:
        return self.reduce_input(self.input, Combine.MAX)


@nnapi.operator("REDUCE_MIN", "Takes the smallest element along some axes.")
class ReduceMin(Reduction):
    types = TypeTable("T", f"{FLOATS}|{QUANT8}")

    def lower(self, t: Tape) -> Value:
        return self.reduce_input(self.input, Combine.MIN)


@nnapi.operator("REDUCE_ANY", "Tells whether any element along some axes is true.")
class ReduceAny(Reduction):
    types = TypeTable("T", BOOL8)

    def lower(self, t: Tape) -> Value:
        return self.reduce_input(self.input, Combine.MAX)


@nnapi.operator("REDUCE_ALL", "Tells whether every element along some axes is true.")
class ReduceAll(Reduction):
    types = TypeTable("T", BOOL8)

    def lower(self, t: Tape) -> Value:
        return self.reduce_input(self.input, Combine.MIN)


@nnapi.operator("MEAN", "Averages the elements along some axes.")
class Mean(OverAxes):
    keep_dims = Scalar(int, "INT32")
    types = TypeTable("T", f"{FLOATS}|{QUANT8}")

    def lower(self, t: Tape) -> Value:
        return stored(
            _at_least_1d(mean(real(self.input), self.dimensions.ints(), keep=self.keep_dims > 0)), self.output
        )


class ArgExtreme(NnapiOperator):
    combine: ClassVar[Combine]

    input = Operand()
    axis = Scalar(int, "INT32", means=Meaning.AXIS)
    output = Result(type=I32)
    types = TypeTable("T", f"{FLOATS}|{QUANT8}|{I32}")

    def shape_findings(self) -> Iterator[Finding]:
        yield from not_empty(self.input)
        yield from axis_in_range("axis", self.axis, self.input.rank)

    def lower(self, t: Tape) -> Value:
        limits.TENSOR_ELEMENTS.enforce(self.input.shape[self.axis], f"axis {self.axis} of {self.input.name}")
        return _at_least_1d(arg_extreme(self.input, self.axis, self.combine).cast(INT32))


@nnapi.operator("ARGMAX", "Finds the index of the first largest element along an axis.")
class ArgMax(ArgExtreme):
    combine = Combine.MAX


@nnapi.operator("ARGMIN", "Finds the index of the first smallest element along an axis.")
class ArgMin(ArgExtreme):
    combine = Combine.MIN
