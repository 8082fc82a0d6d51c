"""Operators that do away with one axis."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from opscope_engine.dialects.tosa.axis import axis_findings
from opscope_engine.dialects.tosa.base import ANY_RANK, FLOATS, FP8, INTEGERS, WIDE_INTEGER, tosa
from opscope_engine.dialects.tosa.compliance import Compliance, ReduceProductInfo
from opscope_engine.dialects.tosa.dot_product import DotProduct
from opscope_engine.dialects.tosa.elementwise import ChoosesNans
from opscope_engine.dialects.tosa.int64 import add_int64
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.dialects.tosa.product_accuracy import ProductErrors
from opscope_engine.ir.dtypes import INT32, INT64
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument, Port
from opscope_engine.opdef.rerun import operand_values, precise_results
from opscope_engine.opdef.rules.shapes import has_shape
from opscope_engine.opdef.signature import Attribute, Meaning, Operand, Result, Row, TypeTable
from opscope_engine.opdef.tolerance import Tolerance
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.reduction import arg_extreme, reduce
from opscope_engine.tape.primitives import Combine

_HALF_FLOATS = Row("FP16|BF16", since="0.60")


class AlongAxis(TosaOperator):
    input = Operand(rank=(1, 6))
    output = Result(rank=ANY_RANK)
    axis = Attribute(int, 0, means=Meaning.AXIS)

    @property
    def has_axis(self) -> bool:
        return 0 <= self.axis < self.input.rank

    def ranks(self, port: Port) -> tuple[int, int] | None:
        return (1, 4) if port is self.input and not self.since("0.80") else super().ranks(port)

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        yield from axis_findings(self.axis, self.input, self.version)


class IndexOfExtreme(AlongAxis, ChoosesNans):
    output = Result(type="index", rank=ANY_RANK)
    types = TypeTable(
        "T index",
        "INT8|INT16|FP32 INT32",
        Row("FP16|BF16 INT32", since="0.60"),
        Row(f"{FP8} INT32", since="1.0"),
        Row(f"{INTEGERS}|INT64|{FLOATS}|{FP8} INT64", since="1.1"),
    )
    combine: ClassVar[Combine]
    int16_is_extension = True

    def shape_findings(self) -> Iterator[Finding]:
        if self.has_axis:
            shape = (*self.input.shape[: self.axis], *self.input.shape[self.axis + 1 :])
            rule = f"{self.name.title()}Output{'Shape' if self.output.rank == len(shape) else 'Rank'}Mismatch"
            needs = f"shape(input) without axis {self.axis}"
            yield from has_shape(self.output, shape, rule=rule, needs=needs, given=[self.input])

    def lower(self, t: Tape) -> Value:
        index = arg_extreme(self.input, self.axis, self.combine, propagate_nan=self.propagates_nan)
        return index.cast(self.dtype_of("index"))


@tosa.operator("ARGMAX", "Gives the index of the first largest value along an axis.")
class Argmax(IndexOfExtreme):
    combine = Combine.MAX


@tosa.operator("ARGMIN", "Gives the index of the first smallest value along an axis.", since="1.1")
class Argmin(IndexOfExtreme):
    combine = Combine.MIN
    extension = "EXT-ARGMIN"


class Reduction(AlongAxis):
    combine: ClassVar[Combine]

    def shape_findings(self) -> Iterator[Finding]:
        if self.has_axis:
            shape = tuple(1 if axis == self.axis else size for axis, size in enumerate(self.input.shape))
            is_kept = self.output.rank == len(shape) and self.output.shape[self.axis] != 1
            rule = "ShapeOfAxisNotOne" if is_kept else "OutputShapeMismatch"
            needs = f"shape(input) with size 1 on axis {self.axis}"
            yield from has_shape(self.output, shape, rule=rule, needs=needs, given=[self.input])

    def lower(self, t: Tape) -> Value:
        if not self.input.dtype.is_float:
            return reduce(self.input, [self.axis], self.combine, keep=True)
        return reduce(self.widened(self.input), [self.axis], self.combine, keep=True).cast(self.output.dtype)


@tosa.operator("REDUCE_ALL", "Tells whether every value along an axis is true.")
class ReduceAll(Reduction):
    types = TypeTable("T", "BOOL")
    combine = Combine.MIN


@tosa.operator("REDUCE_ANY", "Tells whether some value along an axis is true.")
class ReduceAny(Reduction):
    types = TypeTable("T", "BOOL")
    combine = Combine.MAX


class Extreme(Reduction, ChoosesNans):
    types = TypeTable("T", "INT8|INT16|INT32|FP32", _HALF_FLOATS, WIDE_INTEGER)

    def lower(self, t: Tape) -> Value:
        return reduce(self.input, [self.axis], self.combine, keep=True, propagate_nan=self.propagates_nan)


@tosa.operator("REDUCE_MAX", "Takes the largest value along an axis.")
class ReduceMax(Extreme):
    combine = Combine.MAX


@tosa.operator("REDUCE_MIN", "Takes the smallest value along an axis.")
class ReduceMin(Extreme):
    combine = Combine.MIN


@tosa.operator("REDUCE_PRODUCT", "Multiplies the values along an axis.")
class ReduceProduct(Reduction):
    types = TypeTable("T", "FP32", _HALF_FLOATS)
    combine = Combine.PRODUCT

    def float_compliance(self) -> Compliance:
        return Compliance("REDUCE_PRODUCT", reduce_product_info=ReduceProductInfo(self.input.shape[self.axis]))

    def own_tolerance(self, compliance: Compliance, position: int) -> Tolerance | None:
        if compliance.mode != self.name or not self.since("1.1"):
            return None
        (factors,) = operand_values(self)
        (largest,) = precise_results(self, [np.maximum(np.abs(factors), 1)])
        return ProductErrors(precise_results(self)[0], largest, compliance.reduce_product_info.n, self.output.dtype)


@tosa.operator("REDUCE_SUM", "Adds up the values along an axis.")
class ReduceSum(Reduction, DotProduct):
    types = TypeTable(
        "T acc",
        "INT32 INT32",
        "FP32 FP32",
        Row("FP16 FP16", since="0.60"),
        Row("BF16 FP32", since="0.60"),
        Row("INT64 INT64", since="1.1"),
    )
    combine = Combine.SUM

    @property
    def terms(self) -> int:
        return self.input.shape[self.axis]

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return None if argument.dtype.is_float else (-(INT32.max // self.terms), INT32.max // self.terms)

    def lower(self, t: Tape) -> Value:
        if self.input.dtype.is_float:
            return super().lower(t)
        # The sum must fit after every addition, and not only in the end.
        running = p.cumulative_sum(self.input.cast(INT64).move_axis(self.axis, -1)).move_axis(-1, self.axis)
        if self.input.dtype is INT64:
            add_int64(running - self.input, self.input, "the sum so far")
        else:
            t.require_within(running, INT32.min, INT32.max, "IntegerOverflow", "the sum so far")
        return super().lower(t)
