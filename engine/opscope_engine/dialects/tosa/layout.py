"""Operators that move elements about and keep the rank."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Annotated, Any

from msgspec import Meta

from opscope_engine.dialects.tosa.axis import axis_findings
from opscope_engine.dialects.tosa.base import BLOCK_SCALED, FLOATS, FP8, INTEGERS, WIDE_INTEGER, tosa
from opscope_engine.dialects.tosa.block_accuracy import to_blocks, tolerance_to_blocks
from opscope_engine.dialects.tosa.block_rules import TYPE_FORM_RULE
from opscope_engine.dialects.tosa.blocks import MovesValues
from opscope_engine.dialects.tosa.compliance import Compliance
from opscope_engine.dialects.tosa.fitting_lists import as_values_of, size_pairs
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.block_scaling import BLOCK_SIZE
from opscope_engine.ir.dtypes import INT32, Array, Shape
from opscope_engine.ir.edits import SetAttribute, SetShape
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.opdef.operator import Random
from opscope_engine.opdef.ports import Argument, Output, Port
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.shapes import has_shape, same_rank
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Attribute, Meaning, Operand, Parameter, Result, Row, Scales, TypeTable
from opscope_engine.opdef.tolerance import Tolerance
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.formulas.layout import pad, reverse, tile

HAS_AXES = (1, 6)
_PLAIN = (f"BOOL|{INTEGERS}|{FLOATS}", Row(FP8, since="1.0"), WIDE_INTEGER)
MOVABLE = (*_PLAIN, Row(BLOCK_SCALED, since="1.1"))
_Int32: Any = Annotated[int, Meta(ge=INT32.min, le=INT32.max)]


def sizes(**marks: Any) -> Parameter:
    """A list of sizes, which 1.0 gives as a shape operand."""
    return Parameter(type="SHAPE", rank=1, attribute_until="0.80", absent=(), **marks)


class KeepsRank(TosaOperator):
    input1 = Operand(rank=HAS_AXES)
    output = Result()
    types = TypeTable("T", *_PLAIN)

    def list_findings(self) -> Iterator[Finding]:
        """Rules on the lengths of the operator's lists."""
        yield from ()

    def value_findings(self) -> Iterator[Finding]:
        """Rules that may count on those lengths, and on the output's rank."""
        yield from ()

    def shape_findings(self) -> Iterator[Finding]:
        findings = [*self.list_findings(), *same_rank([self.input1, self.output], rule="RankMismatch")]
        yield from findings or self.value_findings()

    def has_length(self, name: str, length: int, *, rule: str, per_axis: int = 1) -> Iterator[Finding]:
        rank = self.input1.rank
        if length != per_axis * rank:
            rows = (LineupRow(called(self.input1), self.input1.shape), LineupRow(name, ("any",) * min(length, 32)))
            yield Finding(
                rule,
                f"{name} has {counted(length, 'value')} but an input of rank {rank} needs {per_axis * rank}",
                needs=f"length({name}) = {'' if per_axis == 1 else f'{per_axis} * '}rank(input1)",
                here=f"length({name}) = {length}, rank(input1) = {rank}",
                attributes=(name,),
                picture=LineupPicture(rows),
            )

    def lined_up(self, name: str, values: Sequence[int], is_wrong: Sequence[bool]) -> LineupPicture:
        wrong = tuple(axis for axis, flag in enumerate(is_wrong) if flag)
        return LineupPicture((LineupRow(called(self.input1), self.input1.shape), LineupRow(name, tuple(values), wrong)))

    def gives(self, shape: Shape, *, rule: str, needs: str) -> Iterator[Finding]:
        return has_shape(self.output, shape, rule=rule, needs=needs, given=[self.input1])


@tosa.operator("PAD", "Surrounds a tensor with a constant.")
class Pad(KeepsRank):
    padding = sizes(means=Meaning.PADDING)
    pad_const = Operand("1", since="1.0")
    pad_const_int = Attribute(_Int32, 0, until="0.80")
    pad_const_fp = Attribute(float, 0.0, until="0.80")

    @property
    def widths(self) -> list[tuple[int, int]]:
        flat = self.padding.ints()
        return list(zip(flat[::2], flat[1::2], strict=False))

    def compile_time_constants(self) -> Sequence[Argument]:
        return self.padding, self.pad_const

    def list_findings(self) -> Iterator[Finding]:
        return self.has_length("padding", self.padding.size, rule="PaddingLengthMismatch", per_axis=2)

    def value_findings(self) -> Iterator[Finding]:
        rows = (
            LineupRow(side, cells, tuple(axis for axis, width in enumerate(cells) if width < 0))
            for side, cells in zip(("before", "after"), zip(*self.widths, strict=True), strict=True)
        )
        picture = LineupPicture((LineupRow(called(self.input1), self.input1.shape), *rows))
        negative = list(within("padding", self.padding.ints(), 0, rule="PadSmallerZero", picture=picture))
        shape = tuple(size + sum(width) for size, width in zip(self.input1.shape, self.widths, strict=True))
        yield from negative or self.gives(shape, rule="PadOutputShapeMismatch", needs="before + shape(input1) + after")

    def suggest(self, argument: Argument, random: Random) -> Array | None:
        widths = (width for before, after in size_pairs(self.input1, self.output) for width in (0, after - before))
        return as_values_of(argument, widths) if argument is self.padding else None

    def lower(self, t: Tape) -> Value:
        dtype = self.output.dtype
        if self.since("1.0"):
            fill: Value = self.pad_const
        elif dtype.is_float:
            fill = t.constant(self.pad_const_fp, dtype)
        else:
            fill = t.constant(self.pad_const_int, INT32)
        return pad(self.input1, self.widths, fill)


class Rearranges(KeepsRank, MovesValues):
    input1_scale = Scales("input1", since="1.1")
    output_scale = Scales("output", since="1.1")
    types = TypeTable("T", *MOVABLE)

    def splits_blocks(self, attribute: str, problem: str, needs: str, values: Sequence[int]) -> Finding:
        is_last = [axis == len(values) - 1 for axis in range(len(values))]
        return Finding(
            TYPE_FORM_RULE,
            f"{attribute} {problem}, which would split the blocks of {called(self.input1)}",
            needs=needs,
            here=f"{attribute} = {bracketed(values)}",
            attributes=(attribute,),
            picture=self.lined_up(attribute, values, is_last),
        )


@tosa.operator("SLICE", "Cuts a box out of a tensor.")
class Slice(Rearranges):
    start = sizes()
    size = sizes()

    def ranks(self, port: Port) -> tuple[int, int] | None:
        return (1, 4) if port is self.input1 and not self.since("0.60") else super().ranks(port)

    @property
    def extent(self) -> Shape:
        """The size. Where the output's is left open, -1 reaches the end of the axis."""
        if self.output.sizes is not None and None not in self.output.sizes:
            return self.size.ints()
        axes = zip(self.size.ints(), self.start.ints(), self.input1.shape, strict=True)
        return tuple(whole - first if count == -1 else count for count, first, whole in axes)

    def list_findings(self) -> Iterator[Finding]:
        for given in (self.start, self.size):
            yield from self.has_length(given.slot, given.size, rule="InputSizeStartLengthMismatch")

    def value_findings(self) -> Iterator[Finding]:
        start, size = self.start.ints(), self.extent
        findings = [
            *within(
                "start", start, 0, rule="StartSmallerZero", picture=self.lined_up("start", start, _below(start, 0))
            ),
            *within("size", size, 1, rule="SizeSmallerEqualZero", picture=self.lined_up("size", size, _below(size, 1))),
            *self.overruns(start, size),
        ]
        yield from findings
        if min(size) > 0:
            yield from self.gives(size, rule="SizeOutputShapeMismatch", needs="size")
        if self.input1_scale is not None and start[-1] % BLOCK_SIZE:
            needs = f"the last start is a multiple of {BLOCK_SIZE}"
            yield self.splits_blocks("start", f"is {start[-1]} on the last axis", needs, start)

    def overruns(self, start: Shape, size: Shape) -> Iterator[Finding]:
        shape, ends = self.input1.shape, [first + count for first, count in zip(start, size, strict=True)]
        is_past = [end > limit for end, limit in zip(ends, shape, strict=True)]
        if any(is_past):
            axis, room = is_past.index(True), tuple(n - count for n, count in zip(shape, size, strict=True))
            yield Finding(
                "StartSizeOutsideBounds",
                f"on axis {axis} the slice ends at {ends[axis]} but {called(self.input1)} at {shape[axis]}",
                needs="start + size <= shape(input1)",
                here=f"{bracketed(start)} + {bracketed(size)} = {bracketed(ends)} against {bracketed(shape)}",
                tensors=(self.input1.name,),
                attributes=("start", "size"),
                fix=(SetAttribute.here("start", tuple(map(min, start, room))),) if min(room) >= 0 else (),
                picture=self.lined_up("start + size", ends, is_past),
            )

    def suggest(self, argument: Argument, random: Random) -> Array | None:
        box = (after if argument is self.size else 0 for _, after in size_pairs(self.input1, self.output))
        return as_values_of(argument, box) if argument.slot in ("start", "size") else None

    def move(self, t: Tape) -> Value:
        box = zip(self.start.ints(), self.extent, strict=True)
        return self.input1[tuple(slice(first, first + count) for first, count in box)]


def _below(values: Sequence[int], lowest: int) -> list[bool]:
    return [value < lowest for value in values]


@tosa.operator("TILE", "Repeats a tensor along each axis.")
class Tile(Rearranges):
    multiples = sizes()

    def list_findings(self) -> Iterator[Finding]:
        return self.has_length("multiples", self.multiples.size, rule="MultiplesLengthMismatch")

    def value_findings(self) -> Iterator[Finding]:
        shape = tuple(size * count for size, count in zip(self.input1.shape, self.multiples.ints(), strict=True))
        yield from self.gives(shape, rule="TileMultiplesOutputShapeMismatch", needs="shape(input1) * multiples")

    def suggest(self, argument: Argument, random: Random) -> Array | None:
        multiples = (after // before for before, after in size_pairs(self.input1, self.output))
        return as_values_of(argument, multiples) if argument is self.multiples else None

    def move(self, t: Tape) -> Value:
        return tile(self.input1, self.multiples.ints())


@tosa.operator("TRANSPOSE", "Puts the axes in another order.")
class Transpose(Rearranges):
    perms = Attribute(tuple[int, ...], ())

    def list_findings(self) -> Iterator[Finding]:
        return self.has_length("perms", len(self.perms), rule="PermsLengthMismatch")

    def value_findings(self) -> Iterator[Finding]:
        perms, axes = self.perms, range(self.input1.rank)
        if any(strays := [axis not in axes for axis in perms]):
            problem = f"names axis {perms[strays.index(True)]}, which an input of rank {len(axes)} does not have"
            yield self.no_order("IndexOutsideBounds", problem, strays)
        if any(repeats := [axis in perms[:position] for position, axis in enumerate(perms)]):
            yield self.no_order("IndexUsedTwice", f"names axis {perms[repeats.index(True)]} twice", repeats)
        if any(strays + repeats):
            return
        shape = tuple(self.input1.shape[axis] for axis in perms)
        moved = list(self.gives(shape, rule="TransposePermsOutputShapeMismatch", needs="shape(input1)[perms]"))
        resized = list(same_size(self.input1, self.output, shape))
        # Each version's suite has a name for only one of the two.
        yield from moved + resized if self.since("1.0") else resized + moved
        if self.input1_scale is not None and perms[-1] != axes[-1]:
            yield self.splits_blocks("perms", "moves the last axis", "the last axis stays last", perms)

    def no_order(self, rule: str, problem: str, is_wrong: Sequence[bool]) -> Finding:
        order = [axis for axis in dict.fromkeys(self.perms) if 0 <= axis < len(self.perms)]
        unused = iter(axis for axis in range(len(self.perms)) if axis not in order)
        fixed = tuple(
            axis if axis in order and self.perms.index(axis) == position else next(unused)
            for position, axis in enumerate(self.perms)
        )
        return Finding(
            rule,
            f"perms {problem}",
            needs="perms names each axis of input1 once",
            here=f"perms = {bracketed(self.perms)}",
            attributes=("perms",),
            fix=(SetAttribute.here("perms", fixed),),
            picture=self.lined_up("perms", self.perms, is_wrong),
        )

    def move(self, t: Tape) -> Value:
        return self.input1.transpose(self.perms)


@tosa.operator("REVERSE", "Mirrors a tensor along one axis.")
class Reverse(Rearranges):
    axis = Attribute(int, 0, means=Meaning.AXIS)
    types = TypeTable("T", *MOVABLE, Row("SHAPE", since="0.80", until="0.80"))

    def findings(self) -> Iterator[Finding]:
        return axis_findings(self.axis, self.input1, self.version)

    def float_compliance(self) -> Compliance:
        return super().float_compliance() if self.output_scale is None else to_blocks(self.output.dtype)

    def own_tolerance(self, compliance: Compliance, position: int) -> Tolerance | None:
        """A backend may reverse real numbers, and scale them anew."""
        is_rescaled = self.output_scale is not None and compliance.mode == "ULP"
        return tolerance_to_blocks(self, compliance, position) if is_rescaled else None

    def move(self, t: Tape) -> Value:
        return reverse(self.input1, [self.axis])


def same_size(source: Argument, output: Output, fixed: Shape | None) -> Iterator[Finding]:
    if output.sizes is None or None in output.sizes or (size := prod(output.shape)) == source.size:
        return
    yield Finding(
        "TensorSizeInputOutputMismatch",
        f"{called(source)} has {counted(source.size, 'element')} but {called(output)} has {size:,}",
        needs="the input and the output have the same number of elements",
        here=f"{bracketed(source.shape)} holds {source.size:,}, {bracketed(output.shape)} holds {size:,}",
        tensors=(source.name, output.name),
        fix=() if fixed is None else (SetShape.here(output.name, fixed),),
        picture=LineupPicture((LineupRow(called(source), source.shape), LineupRow(called(output), output.shape))),
    )
