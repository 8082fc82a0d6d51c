"""Gathers and scatters. An index below zero counts from the end, and one outside its axis is clamped into it."""

from collections.abc import Iterator

from opscope_engine.dialects.webnn.base import ANY, Int, WebnnOperator, webnn
from opscope_engine.dialects.webnn.rules import axes_of, rank_at_least, shape_rule, valid_shape
from opscope_engine.ir.dtypes import INT64
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.shapes import same_rank
from opscope_engine.opdef.signature import Attribute, Meaning, Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.borders import positions
from opscope_engine.tape.formulas.indexing import gather, scatter


def _inside(indices: Value, size: int) -> Value:
    held = p.minimum(p.maximum(indices.cast(INT64), -size), size - 1)
    return p.where(held < 0, held + size, held)


class Indexing(WebnnOperator):
    input = Operand()
    indices = Operand(type="int32|uint32|int64")
    output = Result()
    types = TypeTable("T", ANY)


class AlongAxis(Indexing):
    axis = Attribute(Int, 0, means=Meaning.AXIS)

    def validation(self) -> Iterator[Finding]:
        yield from axes_of(self.input, "axis", self.axis)

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return (0, self.input.shape[self.axis] - 1) if argument is self.indices else None


@webnn.operator("gather", "Picks slices along an axis by a tensor of indices.")
class Gather(AlongAxis):
    def validation(self) -> Iterator[Finding]:
        yield from super().validation()
        shape = self.input.shape
        yield from valid_shape("the output", (*shape[: self.axis], *self.indices.shape, *shape[self.axis + 1 :]))

    def lower(self, t: Tape) -> Value:
        return p.Take(self.axis)(self.input, _inside(self.indices, self.input.shape[self.axis]))


class ByElement(AlongAxis):
    """Each index replaces one coordinate of its own place."""

    def validation(self) -> Iterator[Finding]:
        yield from super().validation()
        yield from same_rank([self.input, self.indices], rule="WrongRank")
        shape, axis = self.input.shape, self.axis
        wanted = (*shape[:axis], self.indices.shape[axis], *shape[axis + 1 :])
        yield from shape_rule(self.indices, wanted, f"shape(input) on every axis but {axis}")

    def coordinates(self, t: Tape) -> list[Value]:
        trailing = self.input.rank - 1
        return [
            _inside(self.indices, size)
            if axis == self.axis
            else positions(t, size).reshape((size, *[1] * (trailing - axis)))
            for axis, size in enumerate(self.input.shape)
        ]


@webnn.operator("gatherElements", "Picks single elements, each by its own index along an axis.")
class GatherElements(ByElement):
    def lower(self, t: Tape) -> Value:
        return gather(self.input, self.coordinates(t))


@webnn.operator("scatterElements", "Copies a tensor and overwrites single elements, each at its index along an axis.")
class ScatterElements(ByElement):
    updates = Operand()

    def validation(self) -> Iterator[Finding]:
        yield from super().validation()
        yield from shape_rule(self.updates, self.indices.shape, "shape(indices)")

    def lower(self, t: Tape) -> Value:
        return scatter(self.input, self.coordinates(t), self.updates)


class ByCoordinates(Indexing):
    """The last axis of the indices holds coordinates on the leading axes of the input."""

    @property
    def picked_shape(self) -> tuple[int, ...]:
        return (*self.indices.shape[:-1], *self.input.shape[self.indices.shape[-1] :])

    def validation(self) -> Iterator[Finding]:
        x, indices = self.input, self.indices
        yield from rank_at_least(x, 1)
        yield from rank_at_least(indices, 1)
        if indices.shape[-1] > x.rank:
            rows = LineupRow(called(x), x.shape), LineupRow(called(indices), indices.shape, (indices.rank - 1,))
            yield Finding(
                "TooManyCoordinates",
                f"each index has {indices.shape[-1]} coordinates but {called(x)} has rank {x.rank}",
                needs="last size of indices <= rank(input)",
                here=f"{indices.shape[-1]} > {x.rank}",
                tensors=(x.name, indices.name),
                picture=LineupPicture(rows),
            )
        yield from valid_shape("what the indices pick", self.picked_shape)

    def coordinates(self) -> list[Value]:
        columns = self.indices.move_axis(-1, 0)
        return [_inside(columns[axis], size) for axis, size in enumerate(self.input.shape[: columns.shape[0]])]

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return (0, min(self.input.shape[: argument.shape[-1]]) - 1) if argument is self.indices else None


@webnn.operator("gatherND", "Picks slices by their coordinates on the leading axes.")
class GatherND(ByCoordinates):
    def lower(self, t: Tape) -> Value:
        return gather(self.input, self.coordinates())


@webnn.operator("scatterND", "Copies a tensor and overwrites slices at their coordinates on the leading axes.")
class ScatterND(ByCoordinates):
    updates = Operand()

    def validation(self) -> Iterator[Finding]:
        yield from super().validation()
        yield from shape_rule(self.updates, self.picked_shape, "the shape of the slices that the indices pick")

    def lower(self, t: Tape) -> Value:
        return scatter(self.input, self.coordinates(), self.updates)
