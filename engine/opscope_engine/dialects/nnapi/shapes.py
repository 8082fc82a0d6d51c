"""Operations that change a tensor's shape, or the order of its elements."""

from collections.abc import Iterator
from math import prod

import numpy as np

from opscope_engine.dialects.nnapi.axes import axis_in_range, divisible, one_for_each_axis
from opscope_engine.dialects.nnapi.base import (
    FLOATS,
    FLOATS_WITH_SCALAR,
    I32,
    QUANT8,
    UP_TO_4,
    NnapiOperator,
    nnapi,
)
from opscope_engine.dialects.nnapi.conditions import size_rule
from opscope_engine.dialects.nnapi.quantization import same_quantization
from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import INT32, Array, Shape
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed, counted, crossed
from opscope_engine.opdef.operator import Random
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Meaning, Operand, OptionalOperand, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.formulas.layout import reverse, tile


class Moving(NnapiOperator):
    """Its output holds elements of its input, unchanged."""

    input = Operand(rank=UP_TO_4)
    output = Result()
    types = TypeTable("T", f"{FLOATS}|{QUANT8}")

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        yield from same_quantization(self.input, self.output)


WITH_INTEGERS = TypeTable("T", f"{FLOATS}|{QUANT8}|{I32}")


@nnapi.operator("RESHAPE", "Gives the same elements another shape, in which one size may be left to follow.")
class Reshape(Moving):
    shape = Operand(type=I32, rank=1)
    types = WITH_INTEGERS

    @property
    def sizes(self) -> Shape:
        """A -1 stands for whatever size the others leave."""
        asked = self.shape.ints()
        rest = self.input.size // max(prod(size for size in asked if size != -1), 1)
        return tuple(rest if size == -1 else size for size in asked)

    def shape_findings(self) -> Iterator[Finding]:
        asked, count = self.shape.ints(), self.input.size
        here = f"shape = {bracketed(asked)}"
        if min(asked, default=0) < -1 or asked.count(-1) > 1:
            message = f"shape is {bracketed(asked)} but only one size may be negative, and that must be -1"
            yield Finding("NegativeSize", message, "each size >= 0, but for one -1", here, (self.shape.name,))
        elif prod(self.sizes) != count:
            yield Finding(
                "ElementCountMismatch",
                f"the input's {counted(count, 'element')} do not fit the shape {bracketed(asked)}",
                needs="the product of shape is the number of input elements",
                here=f"{crossed(self.sizes)} = {prod(self.sizes)}, against {crossed(self.input.shape)} = {count}",
                tensors=(self.input.name, self.shape.name),
                picture=LineupPicture((LineupRow(called(self.input), self.input.shape), LineupRow("shape", asked))),
            )

    def suggest(self, argument: Argument, random: Random) -> Array | None:
        return np.array(self.output.shape) if argument is self.shape else None

    def lower(self, t: Tape) -> Value:
        limits.NESTING.enforce(self.shape.size, f"the rank of {self.output.name}")
        return self.input.reshape(self.sizes)


@nnapi.operator("EXPAND_DIMS", "Inserts an axis of size 1.")
class ExpandDims(Moving):
    input = Operand()
    axis = Scalar(int, "INT32", means=Meaning.AXIS)
    types = WITH_INTEGERS

    def shape_findings(self) -> Iterator[Finding]:
        yield from axis_in_range("axis", self.axis, self.input.rank + 1)

    def lower(self, t: Tape) -> Value:
        axis, shape = self.axis % (self.input.rank + 1), self.input.shape
        return self.input.reshape((*shape[:axis], 1, *shape[axis:]))


@nnapi.operator("SQUEEZE", "Removes the given axes of size 1, or all of them.")
class Squeeze(Moving):
    dimensions = OptionalOperand(type=I32, rank=1, means=Meaning.AXES)
    forms = ("input dimensions",)

    @property
    def removed(self) -> set[int]:
        if self.dimensions is None:
            return {axis for axis, size in enumerate(self.input.shape) if size == 1}
        return {axis % self.input.rank for axis in self.dimensions.ints()}

    def shape_findings(self) -> Iterator[Finding]:
        if self.dimensions is not None and (
            wrong := axis_in_range("dimensions", self.dimensions.ints(), self.input.rank)
        ):
            yield from wrong
            return
        for axis in sorted(self.removed):
            yield from size_rule(self.input, axis, self.input.shape[axis] == 1, "1 to be removed")

    def lower(self, t: Tape) -> Value:
        return self.input.reshape(
            [size for axis, size in enumerate(self.input.shape) if axis not in self.removed] or [1]
        )


@nnapi.operator("TRANSPOSE", "Puts the axes in a given order, or reverses their order.")
class Transpose(Moving):
    permutation = OptionalOperand(type=I32, rank=1)
    forms = ("input permutation",)

    @property
    def order(self) -> Shape:
        return tuple(reversed(range(self.input.rank))) if self.permutation is None else self.permutation.ints()

    def shape_findings(self) -> Iterator[Finding]:
        if sorted(self.order) != list(range(self.input.rank)):
            yield Finding(
                "NotAPermutation",
                f"permutation is {bracketed(self.order)} but must name each of the input's {self.input.rank} axes once",
                needs=f"permutation is {bracketed(range(self.input.rank))} in some order",
                here=f"permutation = {bracketed(self.order)}",
                attributes=("permutation",),
            )

    def lower(self, t: Tape) -> Value:
        return self.input.transpose(self.order)


@nnapi.operator("REVERSE", "Reverses the order of the elements along one axis.")
class Reverse(Moving):
    input = Operand(rank=(1, 8))
    axis = Operand("1", I32, means=Meaning.AXIS)
    types = WITH_INTEGERS

    def shape_findings(self) -> Iterator[Finding]:
        yield from axis_in_range("axis", self.axis.ints(), self.input.rank, from_end=False)

    def lower(self, t: Tape) -> Value:
        return reverse(self.input, self.axis.ints())


@nnapi.operator("CHANNEL_SHUFFLE", "Cuts an axis into groups and deals their elements out in turn.")
class ChannelShuffle(Moving):
    groups = Scalar(int, "INT32")
    axis = Scalar(int, "INT32", means=Meaning.AXIS)

    def shape_findings(self) -> Iterator[Finding]:
        yield from within("groups", self.groups, 1, rule="GroupsSmallerOne")
        yield from axis_in_range("axis", self.axis, self.input.rank) or divisible(
            self.input, self.axis, self.groups, "groups"
        )

    def lower(self, t: Tape) -> Value:
        axis, shape = self.axis % self.input.rank, self.input.shape
        grouped = self.input.reshape((*shape[:axis], self.groups, shape[axis] // self.groups, *shape[axis + 1 :]))
        return grouped.move_axis(axis, axis + 1).reshape(shape)


@nnapi.operator("TILE", "Repeats a tensor along each axis.")
class Tile(Moving):
    input = Operand()
    multiples = Operand("axis", I32)
    types = WITH_INTEGERS

    def shape_findings(self) -> Iterator[Finding]:
        yield from one_for_each_axis(self.input, self.multiples)
        yield from within("multiples", self.multiples.ints(), 0, rule="NegativeSize")

    def suggest(self, argument: Argument, random: Random) -> Array | None:
        if argument is not self.multiples or self.output.rank != self.input.rank:
            return None
        return np.array([size // max(part, 1) for size, part in zip(self.output.shape, self.input.shape, strict=True)])

    def lower(self, t: Tape) -> Value:
        return tile(self.input, self.multiples.ints())


@nnapi.operator("FILL", "Makes a tensor of a given shape whose elements are all the same.")
class Fill(NnapiOperator):
    shape = Operand("axis", I32)
    value = Operand(type="value", rank=0)
    output = Result()
    types = TypeTable("T value", *FLOATS_WITH_SCALAR, f"{I32} INT32")

    def shape_findings(self) -> Iterator[Finding]:
        yield from within("shape", self.shape.ints(), 0, rule="NegativeSize")

    def suggest(self, argument: Argument, random: Random) -> Array | None:
        return np.array(self.output.shape) if argument is self.shape else None

    def lower(self, t: Tape) -> Value:
        limits.NESTING.enforce(self.shape.size, f"the rank of {self.output.name}")
        return self.value.broadcast_to(self.shape.ints())


@nnapi.operator("RANK", "Counts a tensor's axes.")
class Rank(NnapiOperator):
    input = Operand(type="|".join(name for name in nnapi.types if name.startswith("TENSOR_")))
    output = Result(type="INT32", rank=0)

    def lower(self, t: Tape) -> Value:
        return t.constant(self.input.rank, INT32)
