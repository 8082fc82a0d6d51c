"""Operators that combine the elements along some axes."""

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import ClassVar

from opscope_engine.dialects.webnn.base import ANY, FLOATS, SUMMABLE, Axes, Int, WebnnOperator, webnn, wide
from opscope_engine.dialects.webnn.rules import axes_of
from opscope_engine.dialects.webnn.tolerance import Budget
from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import DType
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import counted
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Attribute, Meaning, Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.layout import pad, reverse
from opscope_engine.tape.formulas.reduction import arg_extreme, log_sum_exp, mean, reduce
from opscope_engine.tape.primitives import Combine

Formula = Callable[[Value, Sequence[int]], Value]


class Reducing(WebnnOperator):
    input = Operand()
    output = Result()
    given_axes = Axes()
    keepDimensions = Attribute(bool, False, means=Meaning.KEEPS_AXES)

    @property
    def reduced_axes(self) -> Sequence[int]:
        return range(self.input.rank) if self.given_axes is None else tuple(self.given_axes)

    @property
    def count(self) -> int:
        return prod(self.input.shape[axis] for axis in self.reduced_axes)

    def shape_findings(self) -> Iterator[Finding]:
        yield from axes_of(self.input, "axes", self.reduced_axes)

    def keep_axes(self, result: Value) -> Value:
        shape = (1 if axis in self.reduced_axes else size for axis, size in enumerate(self.input.shape))
        return result.reshape(shape) if self.keepDimensions else result


class Reduction(Reducing):
    formula: ClassVar[Formula]

    @property
    def cost(self) -> tuple[int, int]:
        """The budget: so many ULP for each element that is combined, and so many more."""
        raise NotImplementedError

    def lower(self, t: Tape) -> Value:
        return self.keep_axes(type(self).formula(wide(self.input), self.reduced_axes)).cast(self.input.dtype)

    def budget(self, dtype: DType) -> Budget:
        each, more = self.cost
        derivation = f"{each} for each of {counted(self.count, 'element')}" + (f", and {more} more" if more else "")
        return Budget(each * self.count + more, derivation if each else "")

    def shared_budget(self, dtype: DType) -> Budget:
        """The shared function allows integers the same."""
        return self.budget(dtype)

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return (0.125, 2) if self.name == "reduceLogSum" else None


def _define(name: str, what: str, formula: Formula, types: str, cost: tuple[int, int]) -> None:
    members = {"formula": formula, "types": TypeTable("T", types), "cost": cost}
    webnn.operator(name, f"Gives {what} along some axes.")(type(name, (Reduction,), members))


def _sum(x: Value, axes: Sequence[int]) -> Value:
    return reduce(x, axes, Combine.SUM)


def _root_sum_square(x: Value, axes: Sequence[int]) -> Value:
    return p.sqrt(_sum(x * x, axes))


_define("reduceSum", "the sum", _sum, SUMMABLE, (1, 0))
_define("reduceL1", "the sum of magnitudes", lambda x, axes: _sum(abs(x), axes), SUMMABLE, (1, 0))
_define("reduceSumSquare", "the sum of squares", lambda x, axes: _sum(x * x, axes), SUMMABLE, (2, 0))
_define("reduceLogSum", "the logarithm of the sum", lambda x, axes: p.log(_sum(x, axes)), FLOATS, (1, 18))
_define("reduceLogSumExp", "the logarithm of the sum of exponentials", log_sum_exp, FLOATS, (2, 18))
_define("reduceMean", "the average", mean, FLOATS, (1, 2))
_define("reduceProduct", "the product", lambda x, axes: reduce(x, axes, Combine.PRODUCT), SUMMABLE, (1, 0))
_define("reduceMax", "the largest element", lambda x, axes: reduce(x, axes, Combine.MAX), ANY, (0, 0))
_define("reduceMin", "the smallest element", lambda x, axes: reduce(x, axes, Combine.MIN), ANY, (0, 0))


@webnn.operator("reduceL2", "Gives the root of the sum of squares along some axes.")
class ReduceL2(Reduction):
    formula: ClassVar[Formula] = _root_sum_square

    @property
    def cost(self) -> tuple[int, int]:
        return 2, 2 if self.since("2025") else 1


class ArgExtreme(Reducing):
    """The early signature has `axes` for `axis`, counts through them in row-major order, and gives int64."""

    output = Result(type="I")
    axis = Attribute(Int, None, means=Meaning.AXIS)
    outputDataType = Attribute(str, "", choices="int32 int64", type="I")
    selectLastIndex = Attribute(bool, False)
    types = TypeTable("T I", f"{ANY} int32|int64")
    combine: ClassVar[Combine]

    @property
    def reduced_axes(self) -> Sequence[int]:
        return super().reduced_axes if self.axis is None else (self.axis,)

    def shape_findings(self) -> Iterator[Finding]:
        if self.axis is not None:
            yield from axes_of(self.input, "axis", self.axis)
        elif self.given_axes is None and self.since("2025"):
            yield Finding("WrongAttribute", "axis is missing", "axis is given", "axis is absent", attributes=("axis",))
        else:
            yield from super().shape_findings()

    def lower(self, t: Tape) -> Value:
        limits.TENSOR_ELEMENTS.enforce(self.count, f"the search of {self.name}")
        others = [axis for axis in range(self.input.rank) if axis not in self.reduced_axes]
        rows = self.input.transpose((*others, *sorted(self.reduced_axes)))
        rows = rows.reshape((*rows.shape[: len(others)], self.count))
        indices = arg_extreme(rows, len(others), self.combine, last=self.selectLastIndex)
        return self.keep_axes(indices).cast(
            webnn.types[self.outputDataType or ("int64" if self.axis is None else "int32")]
        )


@webnn.operator("argMax", "Gives the index of the largest element along an axis.")
class ArgMax(ArgExtreme):
    combine = Combine.MAX


@webnn.operator("argMin", "Gives the index of the smallest element along an axis.")
class ArgMin(ArgExtreme):
    combine = Combine.MIN


@webnn.operator("cumulativeSum", "Gives the running total along an axis, from either end.")
class CumulativeSum(WebnnOperator):
    input = Operand()
    output = Result()
    axis = Attribute(Int, means=Meaning.AXIS)
    exclusive = Attribute(bool, False)
    reversed = Attribute(bool, False)
    types = TypeTable("T", SUMMABLE)

    def shape_findings(self) -> Iterator[Finding]:
        yield from axes_of(self.input, "axis", self.axis)

    def lower(self, t: Tape) -> Value:
        flipped = [-1] if self.reversed else []
        rows = reverse(self.input.move_axis(self.axis, -1), flipped)
        if self.exclusive:
            rows = pad(rows, [*[(0, 0)] * (rows.rank - 1), (1, -1)], 0)
        return reverse(p.cumulative_sum(rows), flipped).move_axis(-1, self.axis)

    def budget(self, dtype: DType) -> Budget:
        additions = self.input.shape[self.axis] - 1
        return Budget(additions, f"1 for each of {counted(additions, 'addition')}")
