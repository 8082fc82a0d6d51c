"""Operators that give elements another shape, join tensors, or tell a size."""

from collections.abc import Iterator
from math import prod

from opscope_engine.dialects.tosa.axis import axis_findings
from opscope_engine.dialects.tosa.base import ANY_RANK, MX_VALUES, tosa
from opscope_engine.dialects.tosa.blocks import MovesValues
from opscope_engine.dialects.tosa.fitting_lists import as_values_of, fitting_shape
from opscope_engine.dialects.tosa.layout import HAS_AXES, MOVABLE, same_size, sizes
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.dialects.tosa.shape_arithmetic import ShapeOperator
from opscope_engine.ir.block_scaling import SCALE_TYPE
from opscope_engine.ir.dtypes import Array, Shape
from opscope_engine.ir.edits import SetShape
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.opdef.operator import Random
from opscope_engine.opdef.ports import Argument, Port
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.shapes import differing, has_shape, same_rank
from opscope_engine.opdef.signature import Attribute, Meaning, Operand, Operands, Result, Row, Scales, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p


@tosa.operator("RESHAPE", "Gives the same elements, in the same order, another shape.")
class Reshape(MovesValues):
    input1 = Operand(rank=ANY_RANK)
    shape = sizes(aliases="new_shape")
    output = Result(rank=ANY_RANK)
    input1_scale = Scales("input1", since="1.1")
    output_scale = Scales("output", since="1.1")
    types = TypeTable("T", *MOVABLE)

    @property
    def new_shape(self) -> Shape:
        """One size may be -1, and is then what the others leave: from 1.0, only if the output's is left open."""
        given = self.shape.ints()
        is_open = self.output.sizes is None or None in self.output.sizes
        if (self.since("1.0") and not is_open) or given.count(-1) != 1 or (others := -prod(given)) < 1:
            return given
        return tuple(self.input1.size // others if size == -1 else size for size in given)

    def shape_findings(self) -> Iterator[Finding]:
        if not self.shape.is_known:
            yield from same_size(self.input1, self.output, None)
            return
        given, shape, total = self.shape.ints(), self.new_shape, self.input1.size
        is_whole = prod(shape) == total and min(shape, default=1) > 0
        if not self.since("1.0") and given.count(-1) > 1:
            yield self.misfit("ReshapeOutputSizeMultiInference", "leaves more than one size open", "at most one is -1")
        elif shape != given and not is_whole:
            problem = f"leaves a size open, but {total:,} is no multiple of {-prod(given):,}"
            yield self.misfit("ReshapeOutputSizeNonInteger", problem, "the given sizes divide the number of elements")
        elif resized := list(same_size(self.input1, self.output, shape if is_whole else None)):
            yield from resized
        elif not is_whole:
            problem = f"is no shape for {counted(total, 'element')}"
            yield self.misfit("ReshapeNewShapeOutputMismatch", problem, "the sizes multiply to the number of elements")
        else:
            yield from has_shape(self.output, shape, rule="ReshapeNewShapeOutputMismatch", needs="the new shape")

    def suggest(self, argument: Argument, random: Random) -> Array | None:
        if argument is not self.shape:
            return None
        return as_values_of(argument, fitting_shape(self.input1, self.output, argument.size))

    def misfit(self, rule: str, problem: str, needs: str) -> Finding:
        given = self.shape.ints()
        wrong = tuple(axis for axis, size in enumerate(given) if size < 1)
        rows = (LineupRow(called(self.input1), self.input1.shape), LineupRow("new shape", given, wrong))
        return Finding(
            rule,
            f"the new shape {bracketed(given)} {problem}",
            needs=f"in the new shape, {needs}",
            here=f"{bracketed(self.input1.shape)} to {bracketed(given)}",
            attributes=("shape",),
            # A shape that is computed cannot be set, so the tensors have to follow it.
            fix=() if wrong or self.shape.tensor.data is not None else self._edits_to(given),
            picture=LineupPicture(rows),
        )

    def _edits_to(self, shape: Shape) -> tuple[SetShape, ...]:
        return tuple(SetShape.here(port.name, shape) for port in (self.input1, self.output))

    def move(self, t: Tape) -> Value:
        return self.input1.reshape(self.new_shape)


@tosa.operator("CONCAT", "Joins tensors along one axis.")
class Concat(MovesValues):
    input1 = Operands(rank=HAS_AXES)
    output = Result(rank=HAS_AXES)
    input1_scale = Scales("input1", is_variadic=True, since="1.1")
    output_scale = Scales("output", since="1.1")
    axis = Attribute(int, 0, means=Meaning.AXIS)
    types = TypeTable("T", *MOVABLE, Row("SHAPE", since="0.80", until="0.80"))
    int16_is_extension = True

    def ranks(self, port: Port) -> tuple[int, int] | None:
        """0.80 builds a shape out of scalars."""
        low = int(self.version != "0.80" or port is self.output)
        return low, 1 if port.tensor.type_name == "SHAPE" else HAS_AXES[1]

    def findings(self) -> Iterator[Finding]:
        if not self.input1:
            yield Finding("ConcatNoInputList", "there is nothing to join", "at least one input", "inputs = []")
            return
        yield from axis_findings(self.axis, self.input1[0], self.version)
        yield from same_rank(self.input1, rule="ConcatInputRankMismatch")

    def shape_findings(self) -> Iterator[Finding]:
        if any(self.findings()):
            return
        first, axis = self.input1[0], self.axis
        if (odd := next((part for part in self.input1 if self.clashes(part)), None)) is not None:
            rows = tuple(LineupRow(part.name, part.shape, self.clashes(part)) for part in self.input1)
            at = self.clashes(odd)[0]
            yield Finding(
                "ConcatInputDimMismatch",
                f"axis {at} has size {first.shape[at]} in {first.name} but {odd.shape[at]} in {odd.name}",
                needs=f"the inputs' shapes differ only on axis {axis}",
                here=", ".join(f"{part.name} is {bracketed(part.shape)}" for part in self.input1),
                tensors=(first.name, odd.name),
                picture=LineupPicture(rows),
            )
            return
        total = sum((part.shape or (1,))[axis] for part in self.input1)
        shape = (*first.shape[:axis], total, *first.shape[axis + 1 :])
        rule = "ConcatShapeSumMismatch" if axis in differing(self.output.sizes or (), shape) else "OutputShapeMismatch"
        needs = f"the inputs' shape, with their sizes on axis {axis} added up"
        yield from has_shape(self.output, shape, rule=rule, needs=needs, given=self.input1)

    def clashes(self, part: Argument) -> tuple[int, ...]:
        return tuple(axis for axis in differing(part.shape, self.input1[0].shape) if axis != self.axis)

    def move(self, t: Tape) -> Value:
        return p.Concat(self.axis)(*(part.reshape(part.shape or (1,)) for part in self.input1))


@tosa.operator("DIM", "Gives the size of one axis.", since="0.80", gap="1.0")
class Dim(TosaOperator):
    input1 = Operand(rank=HAS_AXES)
    output = Result(type="SHAPE")
    input1_scale = Scales("input1", since="1.1")
    axis = Attribute(int, 0, means=Meaning.AXIS)
    types = TypeTable("T", *MOVABLE, Row(f"{MX_VALUES}|{SCALE_TYPE}", since="1.1"))

    def ranks(self, port: Port) -> tuple[int, int] | None:
        """In 0.80 the size is a scalar, and in 1.1 a shape of length 1."""
        return (0, 0) if port is self.output and not self.since("1.1") else super().ranks(port)

    def rule_name(self, key: str) -> str | None:
        return ShapeOperator.rule_names.get(key) if self.since("1.1") and key != "type(input1)" else None

    def extensions(self) -> Iterator[str]:
        yield from super().extensions()
        if self.since("1.1"):
            yield "EXT-SHAPE"

    def findings(self) -> Iterator[Finding]:
        return axis_findings(self.axis, self.input1, self.version)

    def lower(self, t: Tape) -> Value:
        return t.constant(self.input1.shape[self.axis]).reshape((1,) if self.since("1.1") else ())
