"""Pools."""

from collections.abc import Iterator
from math import prod
from typing import ClassVar

import numpy as np

from opscope_engine.dialects.tosa.base import tosa, zero_point_findings
from opscope_engine.dialects.tosa.dot_product import DotProduct
from opscope_engine.dialects.tosa.elementwise import ChoosesNans
from opscope_engine.dialects.tosa.operator import MAX_KERNEL, MAX_STRIDE, LevelLimit, TosaOperator
from opscope_engine.dialects.tosa.weighted_sum import HasZeroPoints
from opscope_engine.ir.dtypes import FLOAT64, INT32, INT64
from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.window import Window, window_of
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.rules.windows import fills_output, fits_input, steps_evenly, window_picture
from opscope_engine.opdef.signature import Attribute, Meaning, Operand, Parameter, Result, Row, Slot, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.pooling import max_pool, sum_pool
from opscope_engine.tape.primitives import Overflow, Rounding
from opscope_engine.tape.roles import Role

Ints = tuple[int, ...]


class Pool(TosaOperator):
    input = Operand("N IH IW C")
    output = Result("N OH OW C")
    kernel: Slot[Ints] = Attribute(Ints, parts="y x")
    stride: Slot[Ints] = Attribute(Ints, parts="y x")
    pad: Slot[Ints] = Attribute(Ints, parts="top bottom left right", means=Meaning.PADDING)
    rule_names: ClassVar = {"acc_type": "WrongAccumulatorType", "N": "BatchMismatch", "C": "ChannelMismatch"}
    int16_is_extension = True

    @property
    def window(self) -> Window:
        return window_of(self.input.shape[1:-1], self.kernel, self.stride, pad=self.pad)

    def level_limits(self) -> Iterator[LevelLimit]:
        yield LevelLimit("a kernel value", max(self.kernel, default=0), MAX_KERNEL)
        yield LevelLimit("a pad value", max(self.pad, default=0), MAX_KERNEL)
        yield LevelLimit("a stride value", max(self.stride, default=0), MAX_STRIDE)
        yield from super().level_limits()

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        picture = window_picture(self.window, self.output) if self.input.rank == 4 else None
        yield from within("kernel", self.kernel, 1, rule="KernelSmallerOne", picture=picture)
        yield from within("stride", self.stride, 1, rule="StrideSmallerOne", picture=picture)
        yield from within("pad", self.pad, 0, rule="PadSmallerZero", picture=picture)
        limited = tuple(min(pad, self.kernel[side // 2] - 1) for side, pad in enumerate(self.pad))
        if limited != self.pad and min(self.kernel) >= 1:
            yield Finding(
                "PadLargerEqualKernel",
                f"pad is {bracketed(self.pad)}, so a kernel of {bracketed(self.kernel)} can cover padding alone",
                needs="pad_top, pad_bottom < kernel_y and pad_left, pad_right < kernel_x",
                here=f"pad = {bracketed(self.pad)}, kernel = {bracketed(self.kernel)}",
                attributes=("pad", "kernel"),
                fix=(SetAttribute.here("pad", limited),),
                picture=picture,
            )

    def shape_findings(self) -> Iterator[Finding]:
        picture = window_picture(self.window, self.output)
        uneven = list(
            steps_evenly(picture, rule="PoolingOutputShapeNonInteger", blames=("pad", "stride"), dilates=False)
        )
        rule = "PoolingOutputShapeMismatch"
        yield from uneven or fills_output(picture, self.output, rule=rule, noun="pool", dilates=False)
        if set(picture.declared) == {None}:
            yield from fits_input(picture, rule=rule)


@tosa.operator("MAX_POOL2D", "Takes the largest value in each window of an NHWC image.")
class MaxPool2d(Pool, ChoosesNans):
    types = TypeTable("T", "INT8|INT16|FP32", Row("FP16|BF16", since="0.60"), Row("FP8E4M3|FP8E5M2", since="1.0"))

    def lower(self, t: Tape) -> Value:
        return max_pool(self.input, self.window, propagate_nan=self.propagates_nan)


@tosa.operator("AVG_POOL2D", "Averages each window of an NHWC image, counting no padding.")
class AvgPool2d(Pool, HasZeroPoints, DotProduct):
    input_zp = Parameter("1", attribute_until="0.80", means=Meaning.ZERO_POINT)
    output_zp = Parameter("1", attribute_until="0.80", means=Meaning.ZERO_POINT)
    acc_type = Attribute(str, type="acc", since="0.60", aliases="accum_dtype")
    types = TypeTable(
        "T acc",
        "INT8|INT16 INT32",
        "FP32 FP32",
        Row("FP16 FP16|FP32", since="0.60"),
        Row("BF16 FP32", since="0.60"),
        Row("FP8E4M3|FP8E5M2 FP16", since="1.0"),
    )

    @property
    def terms(self) -> int:
        return prod(self.kernel)

    def findings(self) -> Iterator[Finding]:
        yield from zero_point_findings(self.input_zp, self.input.dtype, rule="InputZeroPointNotZero")
        yield from zero_point_findings(self.output_zp, self.output.dtype, rule="OutputZeroPointNotZero")
        yield from super().findings()

    def lower(self, t: Tape) -> Value:
        return self._of_floats(t) if self.input.dtype.is_float else self._of_integers(t)

    def _of_floats(self, t: Tape) -> Value:
        accumulator = t.role(Role.ACCUMULATOR, self.accumulator)
        total, count = sum_pool(self.input.cast(FLOAT64), self.window)
        return (total.cast(accumulator) / count.cast(accumulator)).cast(self.output.dtype)

    def _of_integers(self, t: Tape) -> Value:
        """Divides by multiplying with a 31-bit reciprocal."""
        wide = INT32 if self.terms << self.input.dtype.bits <= INT32.max else INT64
        values = self.input.cast(wide) - self.input_zp.reshape(()).playing(Role.INPUT_ZERO_POINT).cast(wide)
        total, count = sum_pool(values, self.window)
        t.require_within(total, INT32.min, INT32.max, "IntegerOverflow", "the accumulator")
        cells = np.maximum(t.evaluate(count), 1)
        bits = np.frexp(cells - 1)[1].astype(np.int64)
        multiplier, shift = t.constant((((1 << 30) + 1) << bits) // cells), t.constant(30 + bits)
        mean = p.Rescale(t.role(Role.ROUNDING, Rounding.NEAREST_UP))(total, multiplier, shift)
        result = mean + self.output_zp.reshape(()).playing(Role.OUTPUT_ZERO_POINT).cast(INT64)
        return result.cast(self.output.dtype, overflow=t.role(Role.OVERFLOW, Overflow.SATURATE))
