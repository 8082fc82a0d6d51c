"""Operators that rearrange, repeat, cut, join or pad tensors."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

from opscope_engine.dialects.webnn.base import ANY, Axes, Int, Ints, Number, WebnnOperator, number_as, webnn
from opscope_engine.dialects.webnn.rules import (
    MOST_TENSORS,
    axes_of,
    names_results,
    one_for_each_axis,
    shape_rule,
    stretches_to,
    valid_shape,
)
from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Attribute, Meaning, Operand, Operands, Result, Results, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas import layout
from opscope_engine.tape.formulas.borders import Border, extend

_BORDERS = {"edge": Border.EDGE, "reflection": Border.REFLECT, "symmetric": Border.SYMMETRIC}
_Splits: Any = Int | Ints


class Moving(WebnnOperator):
    types = TypeTable("T", ANY)


class Rearranging(Moving):
    input = Operand()
    output = Result()

    def against_input(self, name: str, values: Sequence[int], wrong: Sequence[int] = ()) -> LineupPicture:
        rows = LineupRow(called(self.input), self.input.shape), LineupRow(name, tuple(values), tuple(wrong))
        return LineupPicture(rows)


@webnn.operator("reshape", "Gives the same elements, in the same order, another shape.")
class Reshape(Rearranging):
    newShape = Attribute(Ints)

    def validation(self) -> Iterator[Finding]:
        yield from valid_shape("the output", self.newShape, attributes=("newShape",))
        if prod(self.newShape) != self.input.size:
            yield Finding(
                "ElementCountMismatch",
                f"newShape holds {counted(prod(self.newShape), 'element')} but the input has {self.input.size:,}",
                needs="product(newShape) = product(shape(input))",
                here=f"product({bracketed(self.newShape)}) is not product({bracketed(self.input.shape)})",
                tensors=(self.input.name,),
                attributes=("newShape",),
                picture=self.against_input("newShape", self.newShape),
            )

    def lower(self, t: Tape) -> Value:
        return self.input.reshape(self.newShape)


@webnn.operator("expand", "Broadcasts a tensor to a larger shape.")
class Expand(Rearranging):
    newShape = Attribute(Ints)

    def validation(self) -> Iterator[Finding]:
        yield from valid_shape("the output", self.newShape, attributes=("newShape",))
        yield from stretches_to(self.input, "newShape", self.newShape)

    def lower(self, t: Tape) -> Value:
        return self.input.broadcast_to(self.newShape)


@webnn.operator("transpose", "Reorders the axes, by default from last to first.")
class Transpose(Rearranging):
    permutation = Attribute(Ints, None)

    def validation(self) -> Iterator[Finding]:
        if self.permutation is not None:
            yield from axes_of(self.input, "permutation", self.permutation)
            yield from one_for_each_axis(self.input, "permutation", self.permutation, at_least=0)

    def lower(self, t: Tape) -> Value:
        return self.input.transpose(self.permutation or reversed(range(self.input.rank)))


@webnn.operator("reverse", "Reverses the order of the elements along some axes, by default all.")
class Reverse(Rearranging):
    given_axes = Axes()

    def validation(self) -> Iterator[Finding]:
        yield from axes_of(self.input, "axes", self.given_axes or ())

    def lower(self, t: Tape) -> Value:
        return layout.reverse(self.input, range(self.input.rank) if self.given_axes is None else self.given_axes)


@webnn.operator("tile", "Repeats a whole tensor along each axis.")
class Tile(Rearranging):
    repetitions = Attribute(Ints)

    def validation(self) -> Iterator[Finding]:
        yield from one_for_each_axis(self.input, "repetitions", self.repetitions, at_least=1)
        shape = [size * count for size, count in zip(self.input.shape, self.repetitions, strict=True)]
        yield from valid_shape("the output", shape, attributes=("repetitions",))

    def lower(self, t: Tape) -> Value:
        return layout.tile(self.input, self.repetitions)


@webnn.operator("slice", "Cuts out a box, and may keep only every so many elements of it.")
class Slice(Rearranging):
    starts = Attribute(Ints)
    sizes = Attribute(Ints)
    strides = Attribute(Ints, None)

    @property
    def ends(self) -> list[int]:
        return [start + size for start, size in zip(self.starts, self.sizes, strict=True)]

    def validation(self) -> Iterator[Finding]:
        yield from one_for_each_axis(self.input, "starts", self.starts, at_least=0)
        yield from one_for_each_axis(self.input, "sizes", self.sizes, at_least=1)
        if self.strides is not None:
            yield from one_for_each_axis(self.input, "strides", self.strides, at_least=1)
        shape = self.input.shape
        if wrong := [axis for axis, end in enumerate(self.ends) if end > shape[axis]]:
            axis, sizes = wrong[0], tuple(min(a, b) - s for a, b, s in zip(self.ends, shape, self.starts, strict=True))
            yield Finding(
                "SliceOutOfBounds",
                f"the slice ends at {self.ends[axis]} on axis {axis}, where the input has size {shape[axis]}",
                needs="starts + sizes <= shape(input)",
                here=f"{self.starts[axis]} + {self.sizes[axis]} > {shape[axis]}",
                tensors=(self.input.name,),
                attributes=("starts", "sizes"),
                fix=(SetAttribute.here("sizes", sizes),) if min(sizes) > 0 else (),
                picture=self.against_input("starts + sizes", self.ends, wrong),
            )

    def lower(self, t: Tape) -> Value:
        return self.input[tuple(map(slice, self.starts, self.ends, self.strides or [1] * self.input.rank))]


@webnn.operator("pad", "Extends each axis at both ends with a value, the edge, or a mirror image.")
class Pad(Rearranging):
    beginningPadding = Attribute(Ints, means=Meaning.PADDING)
    endingPadding = Attribute(Ints, means=Meaning.PADDING)
    mode = Attribute(str, "constant", choices=" ".join(["constant", *_BORDERS]))
    value = Attribute(Number, 0)

    @property
    def widths(self) -> list[tuple[int, int]]:
        return list(zip(self.beginningPadding, self.endingPadding, strict=True))

    def validation(self) -> Iterator[Finding]:
        for name, widths in (("beginningPadding", self.beginningPadding), ("endingPadding", self.endingPadding)):
            yield from one_for_each_axis(self.input, name, widths, at_least=0)
            if self.mode in _BORDERS:
                yield from self._within_reach(name, widths)
        shape = [size + sum(width) for size, width in zip(self.input.shape, self.widths, strict=True)]
        yield from valid_shape("the output", shape, attributes=("beginningPadding", "endingPadding"))

    def _within_reach(self, name: str, widths: tuple[int, ...]) -> Iterator[Finding]:
        reaches = map(_BORDERS[self.mode].reach, self.input.shape)
        held = tuple(
            width if reach is None else min(width, reach) for width, reach in zip(widths, reaches, strict=True)
        )
        if wrong := [axis for axis, width in enumerate(widths) if width != held[axis]]:
            axis = wrong[0]
            yield Finding(
                "PaddingTooWide",
                f"{name} is {widths[axis]} on axis {axis}, where {self.mode} mode can mirror only {held[axis]}",
                needs=f"{name} {'<' if self.mode == 'reflection' else '<='} shape(input)",
                here=f"{name} = {bracketed(widths)}, shape(input) = {bracketed(self.input.shape)}",
                tensors=(self.input.name,),
                attributes=(name, "mode"),
                fix=(SetAttribute.here(name, held),),
                picture=self.against_input(name, widths, wrong),
            )

    def lower(self, t: Tape) -> Value:
        if self.mode in _BORDERS:
            return extend(self.input, self.widths, _BORDERS[self.mode])
        return layout.pad(self.input, self.widths, number_as(self.value, self.input.dtype))


@webnn.operator("concat", "Joins tensors along an axis.")
class Concat(Moving):
    inputs = Operands()
    output = Result()
    axis = Attribute(Int, means=Meaning.AXIS)

    def validation(self) -> Iterator[Finding]:
        if not 1 <= len(self.inputs) <= MOST_TENSORS:
            message = f"concat has {counted(len(self.inputs), 'input')} but needs 1 to {MOST_TENSORS:,}"
            yield Finding("WrongInputList", message, f"1 <= inputs <= {MOST_TENSORS}", f"inputs = {len(self.inputs)}")
        model, axis = self.inputs[0], self.axis
        yield from axes_of(model, "axis", axis)
        before, after = model.shape[:axis], model.shape[axis + 1 :]
        for x in self.inputs:
            size = (x if x.rank > axis else model).shape[axis]
            yield from shape_rule(x, (*before, size, *after), f"shape({model.name}) on every axis but {axis}")
        yield from valid_shape("the output", (*before, sum(x.shape[axis] for x in self.inputs), *after))

    def lower(self, t: Tape) -> Value:
        return p.Concat(self.axis)(*self.inputs)


@webnn.operator("split", "Cuts a tensor along an axis into equal parts, or parts of given sizes.")
class Split(Moving):
    input = Operand()
    parts = Results()
    splits = Attribute(_Splits)
    axis = Attribute(Int, 0, means=Meaning.AXIS)

    @property
    def sizes(self) -> Sequence[int]:
        is_count = isinstance(self.splits, int)
        return [self.input.shape[self.axis] // self.splits] * self.splits if is_count else list(self.splits)

    def validation(self) -> Iterator[Finding]:
        yield from axes_of(self.input, "axis", self.axis)
        is_count, size = isinstance(self.splits, int), self.input.shape[self.axis]
        yield from within("splits", self.splits, 1, MOST_TENSORS if is_count else None, rule="ValueOutOfRange")
        if sum(self.sizes) != size or len(self.sizes) > MOST_TENSORS:
            asked = f"{self.splits} equal parts" if is_count else f"parts of {bracketed(self.splits)}"
            yield Finding(
                "SplitMismatch",
                f"axis {self.axis} has size {size}, which cannot be cut into {asked}",
                needs="splits divides the size" if is_count else f"at most {MOST_TENSORS} splits add up to the size",
                here=f"{size} / {self.splits} = {size / self.splits:g}"
                if is_count
                else f"they add up to {sum(self.sizes)}",
                tensors=(self.input.name,),
                attributes=("splits",),
                picture=LineupPicture((LineupRow(called(self.input), self.input.shape, (self.axis,)),)),
            )
        yield from names_results(self.parts, len(self.sizes), "splits")

    def lower(self, t: Tape) -> Sequence[Value]:
        return layout.split(self.input, self.sizes[: len(self.parts)], self.axis)
