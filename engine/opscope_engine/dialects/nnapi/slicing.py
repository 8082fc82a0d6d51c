"""Operations that take parts of a tensor, or join parts into one."""

from collections.abc import Iterator, Sequence

from opscope_engine.dialects.nnapi.axes import axis_in_range, divisible, one_for_each_axis, same_shape
from opscope_engine.dialects.nnapi.base import FLOATS, FROM_1_TO_4, I32, QUANT8, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.conditions import indices_below
from opscope_engine.dialects.nnapi.quantization import convert, same_quantization
from opscope_engine.dialects.nnapi.shapes import WITH_INTEGERS, Moving
from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.signature import Meaning, Operand, Operands, Result, Results, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.layout import split, stack


@nnapi.operator("SLICE", "Cuts out a block, given by where it begins and its size.")
class Slice(Moving):
    input = Operand()
    begin = Operand("axis", I32)
    size = Operand("axis", I32)
    types = WITH_INTEGERS

    @property
    def cuts(self) -> list[slice]:
        """A size of -1 reaches to the end of its axis."""
        axes = zip(self.begin.ints(), self.size.ints(), self.input.shape, strict=True)
        return [slice(begin, length if size == -1 else begin + size) for begin, size, length in axes]

    def shape_findings(self) -> Iterator[Finding]:
        yield from one_for_each_axis(self.input, self.begin, self.size) or self._bounds_findings()

    def _bounds_findings(self) -> Iterator[Finding]:
        for axis, (cut, length) in enumerate(zip(self.cuts, self.input.shape, strict=True)):
            if not 0 <= cut.start <= cut.stop <= length:
                rows = (
                    (called(self.input), self.input.shape),
                    ("begin", self.begin.ints()),
                    ("size", self.size.ints()),
                )
                yield Finding(
                    "SliceOutOfBounds",
                    f"on axis {axis} the slice runs from {cut.start} to {cut.stop} but the input has size {length}",
                    needs="0 <= begin <= begin + size <= the input's size",
                    here=f"begin = {cut.start}, begin + size = {cut.stop}, the input's size = {length}",
                    tensors=(self.begin.name, self.size.name),
                    picture=LineupPicture(tuple(LineupRow(label, cells, (axis,)) for label, cells in rows)),
                )

    def lower(self, t: Tape) -> Value:
        return self.input[tuple(self.cuts)]


@nnapi.operator("STRIDED_SLICE", "Takes evenly spaced elements along each axis, forwards or backwards.")
class StridedSlice(Moving):
    begin = Operand("axis", I32)
    end = Operand("axis", I32)
    strides = Operand("axis", I32)
    begin_mask = Scalar(int, "INT32")
    end_mask = Scalar(int, "INT32")
    shrink_axis_mask = Scalar(int, "INT32")

    @property
    def cuts(self) -> list[slice]:
        """As in Python. An axis whose bit is set in a mask runs from, or to, its very end."""
        axes = enumerate(zip(self.begin.ints(), self.end.ints(), self.strides.ints(), strict=True))
        return [
            slice(
                None if _has_bit(self.begin_mask, axis) else begin,
                None if _has_bit(self.end_mask, axis) else end,
                stride,
            )
            for axis, (begin, end, stride) in axes
        ]

    def shape_findings(self) -> Iterator[Finding]:
        yield from one_for_each_axis(self.input, self.begin, self.end, self.strides) or self._stride_findings()

    def _stride_findings(self) -> Iterator[Finding]:
        for axis, (cut, length) in enumerate(zip(self.cuts, self.input.shape, strict=True)):
            if cut.step == 0:
                here = f"strides = {bracketed(self.strides.ints())}"
                yield Finding(
                    "StrideZero", f"the stride on axis {axis} is 0", "no stride is 0", here, (self.strides.name,)
                )
            elif _has_bit(self.shrink_axis_mask, axis) and (len(taken := range(length)[cut]) != 1 or cut.step < 0):
                yield Finding(
                    "ShrunkAxisNotSingle",
                    f"shrink_axis_mask removes axis {axis}, on which the slice takes "
                    f"{counted(len(taken), 'element')} with the stride {cut.step}",
                    needs="on an axis that is removed, the slice takes exactly 1 element, with a positive stride",
                    here=f"from {taken.start} to {taken.stop} in steps of {taken.step} takes {len(taken)}",
                    tensors=(self.begin.name, self.end.name),
                    attributes=("shrink_axis_mask",),
                    picture=LineupPicture((LineupRow(called(self.input), self.input.shape, (axis,)),)),
                )

    def lower(self, t: Tape) -> Value:
        part = self.input[tuple(self.cuts)]
        kept = [size for axis, size in enumerate(part.shape) if not _has_bit(self.shrink_axis_mask, axis)]
        return part.reshape(kept or [1])


def _has_bit(mask: int, axis: int) -> bool:
    return bool(mask >> axis & 1)


@nnapi.operator("GATHER", "Picks the slices along an axis that a tensor of indices names.")
class Gather(Moving):
    input = Operand()
    axis = Scalar(int, "INT32", means=Meaning.AXIS)
    indices = Operand(type=I32)
    types = WITH_INTEGERS

    def shape_findings(self) -> Iterator[Finding]:
        wrong = axis_in_range("axis", self.axis, self.input.rank)
        yield from wrong or indices_below(self.indices, self.input.shape[self.axis], f"slices along axis {self.axis}")

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return (0, self.input.shape[self.axis] - 1) if argument is self.indices else None

    def lower(self, t: Tape) -> Value:
        return p.Take(self.axis % self.input.rank)(self.input, self.indices)


@nnapi.operator("SPLIT", "Cuts a tensor along an axis into parts of equal size.")
class Split(NnapiOperator):
    input = Operand()
    axis = Scalar(int, "INT32", means=Meaning.AXIS)
    count = Scalar(int, "INT32")
    parts = Results()
    types = WITH_INTEGERS

    def shape_findings(self) -> Iterator[Finding]:
        for part in self.parts:
            yield from same_quantization(self.input, part)
        if self.count != len(self.parts) or not self.parts:
            yield Finding(
                "WrongOutputList",
                f"count is {self.count} and SPLIT has {counted(len(self.parts), 'output')}",
                needs="count = the number of outputs >= 1",
                here=f"count = {self.count}, outputs = {bracketed(part.name for part in self.parts)}",
                attributes=("count",),
                fix=(SetAttribute.here("count", len(self.parts)),) if self.parts else (),
            )
        yield from axis_in_range("axis", self.axis, self.input.rank) or divisible(
            self.input, self.axis, self.count, "count"
        )

    def lower(self, t: Tape) -> list[Value]:
        return split(self.input, [self.input.shape[self.axis] // self.count] * self.count, self.axis)


@nnapi.operator("CONCATENATION", "Joins tensors end to end along an axis.")
class Concatenation(NnapiOperator):
    parts = Operands(rank=FROM_1_TO_4)
    axis = Scalar(int, "INT32", means=Meaning.AXIS)
    output = Result()
    types = TypeTable("T", f"{FLOATS}|{QUANT8}")

    def shape_findings(self) -> Iterator[Finding]:
        wrong = _no_parts(self.parts) or axis_in_range("axis", self.axis, self.parts[0].rank, from_end=False)
        yield from wrong or same_shape(self.parts, but=self.axis)

    def lower(self, t: Tape) -> Value:
        return p.Concat(self.axis)(*(convert(part, self.output) for part in self.parts))


@nnapi.operator("PACK", "Stacks tensors of one shape along a new axis.")
class Pack(NnapiOperator):
    axis = Scalar(int, "INT32", means=Meaning.AXIS)
    parts = Operands()
    output = Result()
    types = WITH_INTEGERS

    def shape_findings(self) -> Iterator[Finding]:
        yield from _no_parts(self.parts) or same_shape(self.parts)
        for part in self.parts:
            yield from same_quantization(self.output, part)
        if self.parts:
            yield from axis_in_range("axis", self.axis, self.parts[0].rank + 1, from_end=False)

    def lower(self, t: Tape) -> Value:
        return stack(self.parts, self.axis)


def _no_parts(parts: Sequence[Argument]) -> list[Finding]:
    needs, here = "the inputs hold at least one tensor beside the axis", "they hold only the axis"
    return [] if parts else [Finding("WrongInputList", "there is no tensor to join", needs, here)]
