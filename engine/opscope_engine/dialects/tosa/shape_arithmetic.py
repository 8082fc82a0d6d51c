"""Operators on shapes, which are lists of sizes."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.dialects.tosa.int64 import add_int64, bit_length, subtract_int64
from opscope_engine.dialects.tosa.operator import LevelLimit, TosaOperator
from opscope_engine.ir.dtypes import INT64
from opscope_engine.ir.edits import SetAttribute, SetShape
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.shapes import has_shape
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Attribute, Operand, Operands, Result
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p

_MAX_SHAPE_LENGTH = 16


class ShapeOperator(TosaOperator):
    extension = "EXT-SHAPE"
    in_both_profiles = True
    rule_names: ClassVar = {
        "type(input)": "WrongInputShapeType",
        "type(input1)": "WrongInputShapeType",
        "type(input2)": "WrongInputShapeType",
        "type(output)": "WrongOutputShapeType",
        "OutputShapeMismatch": "OutputShapeRankMismatch",
    }

    def level_limits(self) -> Iterator[LevelLimit]:
        lengths = [size or 0 for port in self.ports for size in port.sizes or ()]
        yield LevelLimit("the length of a shape", max(lengths, default=0), _MAX_SHAPE_LENGTH)
        yield from super().level_limits()


class TwoShapes(ShapeOperator):
    input1 = Operand(type="SHAPE")
    input2 = Operand(type="SHAPE")

    def findings(self) -> Iterator[Finding]:
        first, second = self.input1, self.input2
        if first.shape != second.shape:
            odd, model = (first, second) if any(x.admits(second.shape) for x in self.outputs) else (second, first)
            yield Finding(
                "InputShapeRankMismatch",
                f"{called(first)} has {counted(first.size, 'size')} but {called(second)} has {second.size}",
                needs="length(input1) = length(input2)",
                here=f"length(input1) = {first.size}, length(input2) = {second.size}",
                tensors=(first.name, second.name),
                fix=(SetShape.here(odd.name, model.shape),),
                picture=LineupPicture(tuple(LineupRow(called(x), _sizes_in(x)) for x in (first, second))),
            )


class BinaryShape(TwoShapes):
    output = Result(type="SHAPE")


@tosa.operator("ADD_SHAPE", "Adds two shapes size by size.", since="1.1")
class AddShape(BinaryShape):
    def lower(self, t: Tape) -> Value:
        return add_int64(self.input1, self.input2, "the sum")


@tosa.operator("SUB_SHAPE", "Subtracts the second shape from the first, size by size.", since="1.1")
class SubShape(BinaryShape):
    def lower(self, t: Tape) -> Value:
        return subtract_int64(self.input1, self.input2, "the difference")


@tosa.operator("MUL_SHAPE", "Multiplies two shapes size by size.", since="1.1")
class MulShape(BinaryShape):
    def lower(self, t: Tape) -> Value:
        return self.input1 * self.input2


@tosa.operator("MAX_SHAPE", "Takes the larger of each pair of sizes.", since="1.1")
class MaxShape(BinaryShape):
    def lower(self, t: Tape) -> Value:
        return p.maximum(self.input1, self.input2)


@tosa.operator("MIN_SHAPE", "Takes the smaller of each pair of sizes.", since="1.1")
class MinShape(BinaryShape):
    def lower(self, t: Tape) -> Value:
        return p.minimum(self.input1, self.input2)


class DividesShapes(BinaryShape):
    def divide(self, t: Tape) -> tuple[Value, Value]:
        """The quotients and the remainders."""
        t.require_within(self.input1, 0, INT64.max, "SizeOutOfRange", "the dividend")
        t.require_within(self.input2, 1, INT64.max, "SizeOutOfRange", "the divisor")
        quotient = self.input1 / self.input2
        return quotient, self.input1 - quotient * self.input2


@tosa.operator("DIV_FLOOR_SHAPE", "Divides two shapes size by size, rounding down.", since="1.1")
class DivFloorShape(DividesShapes):
    def lower(self, t: Tape) -> Value:
        return self.divide(t)[0]


@tosa.operator("DIV_CEIL_SHAPE", "Divides two shapes size by size, rounding up.", since="1.1")
class DivCeilShape(DividesShapes):
    def lower(self, t: Tape) -> Value:
        quotient, remainder = self.divide(t)
        return quotient + (remainder > 0).cast(INT64)


@tosa.operator("MOD_SHAPE", "Gives the remainders of dividing two shapes size by size.", since="1.1")
class ModShape(DividesShapes):
    def lower(self, t: Tape) -> Value:
        return self.divide(t)[1]


@tosa.operator("ASSERT_EQUAL_SHAPE", "Makes the graph invalid unless two shapes are equal, or broadcast.", since="1.1")
class AssertEqualShape(TwoShapes):
    allow_broadcast = Attribute(bool, False)

    def shape_findings(self) -> Iterator[Finding]:
        if self.input1.shape != self.input2.shape:
            return
        first, second = self.input1.ints(), self.input2.ints()
        pairs = enumerate(zip(first, second, strict=True))
        if wrong := tuple(at for at, (a, b) in pairs if a != b and not (self.allow_broadcast and 1 in (a, b))):
            rows = (LineupRow(called(self.input1), first, wrong), LineupRow(called(self.input2), second, wrong))
            yield Finding(
                "AssertShapesNotEqual",
                f"the shapes {bracketed(first)} and {bracketed(second)} differ at position {wrong[0]}",
                needs="each pair of sizes is equal" + (", or has a 1" if self.allow_broadcast else ""),
                here=f"{first[wrong[0]]} is not {second[wrong[0]]}",
                tensors=(self.input1.name, self.input2.name),
                fix=(SetAttribute.here("input2", first),),
                picture=LineupPicture(rows),
            )

    def lower(self, t: Tape) -> Sequence[Value]:
        return ()


class UnaryShape(ShapeOperator):
    input = Operand(type="SHAPE")
    output = Result(type="SHAPE")


@tosa.operator("EXP2_SHAPE", "Raises 2 to the power of each size.", since="1.1")
class Exp2Shape(UnaryShape):
    def lower(self, t: Tape) -> Value:
        t.require_within(self.input, 0, 62, "SizeOutOfRange", "the exponent")
        return t.constant(1) << self.input


@tosa.operator("LOG2_FLOOR_SHAPE", "Takes the logarithm to base 2 of each size, rounding down.", since="1.1")
class Log2FloorShape(UnaryShape):
    def lower(self, t: Tape) -> Value:
        t.require_within(self.input, 1, INT64.max, "SizeOutOfRange", "the size")
        return bit_length(self.input) - 1


@tosa.operator("LOG2_CEIL_SHAPE", "Takes the logarithm to base 2 of each size, rounding up.", since="1.1")
class Log2CeilShape(UnaryShape):
    def lower(self, t: Tape) -> Value:
        t.require_within(self.input, 1, INT64.max, "SizeOutOfRange", "the size")
        return bit_length(self.input - 1)


@tosa.operator("CONCAT_SHAPE", "Joins shapes end to end.", since="1.1")
class ConcatShape(ShapeOperator):
    input = Operands(type="SHAPE")
    output = Result(type="SHAPE")

    def findings(self) -> Iterator[Finding]:
        if not self.input:
            yield Finding("ConcatNoInputList", "there is nothing to join", "at least one input", "inputs = []")
        elif empty := [part.name for part in self.input if part.size == 0]:
            yield Finding(
                "ConcatShapeRankZeroInput",
                f"{empty[0]} is the shape of a scalar, and has no size to join",
                needs="every input has at least one size",
                here=f"{empty[0]} = []",
                tensors=tuple(empty),
            )

    def lower(self, t: Tape) -> Value:
        return p.Concat(0)(*self.input)


@tosa.operator("SLICE_SHAPE", "Cuts consecutive sizes out of a shape.", since="1.1")
class SliceShape(UnaryShape):
    start = Operand("1", "INT32")
    size = Operand("1", "INT32")

    def findings(self) -> Iterator[Finding]:
        if self.input.size == 0:
            message = f"{called(self.input)} is the shape of a scalar, and has no size to cut out"
            yield Finding("WrongRank", message, "length(input) >= 1", "length(input) = 0", (self.input.name,))

    def shape_findings(self) -> Iterator[Finding]:
        if self.start.size != 1 or self.size.size != 1:
            return
        (start,), (size,), length = self.start.ints(), self.size.ints(), self.input.size
        yield from within("start", start, 0, rule="StartSmallerZero")
        yield from within("size", size, 1, rule="SizeSmallerEqualZero")
        if start + size > length:
            yield Finding(
                "StartSizeOutsideBounds",
                f"the slice ends at {start + size} but {called(self.input)} at {length}",
                needs="start + size <= length(input)",
                here=f"{start} + {size} = {start + size} against {length}",
                tensors=(self.input.name,),
                attributes=("start", "size"),
                fix=(SetAttribute.here("start", length - size),) if size <= length else (),
            )
        if size > 0:
            yield from has_shape(self.output, (size,), rule="SizeOutputShapeMismatch", needs="[size]")

    def lower(self, t: Tape) -> Value:
        (start,), (size,) = self.start.ints(), self.size.ints()
        return self.input[start : start + size]


def _sizes_in(shape: Argument) -> tuple[object, ...]:
    return shape.ints()[:32] if shape.is_known and shape.dtype.is_integer else ("any",) * min(shape.size, 32)
