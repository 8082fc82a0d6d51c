"""Operations that put a border around a tensor."""

from collections.abc import Iterator

import numpy as np

from opscope_engine.dialects.nnapi.axes import one_for_each_axis
from opscope_engine.dialects.nnapi.base import FLOATS_WITH_SCALAR, I32, QUANT8, nnapi
from opscope_engine.dialects.nnapi.quantization import (
    quantization_of,
)
from opscope_engine.dialects.nnapi.shapes import WITH_INTEGERS, Moving
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import counted
from opscope_engine.opdef.operator import Random
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Meaning, Operand, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.formulas.borders import Border, extend
from opscope_engine.tape.formulas.layout import pad


class Padding(Moving):
    paddings = Operand("axis 2", I32, means=Meaning.PADDING)

    def shape_findings(self) -> Iterator[Finding]:
        yield from one_for_each_axis(self.input, self.paddings)
        yield from within("paddings", self.paddings.ints(), 0, rule="PadSmallerZero")

    def suggest(self, argument: Argument, random: Random) -> Array | None:
        """Paddings that give the declared output."""
        if argument is not self.paddings or self.output.rank != self.input.rank:
            return None
        growth = np.subtract(self.output.shape, self.input.shape)
        return np.stack([growth // 2, growth - growth // 2], axis=1)


@nnapi.operator("PAD", "Surrounds a tensor with zeros, which in a quantised tensor are its zero point.")
class Pad(Padding):
    def lower(self, t: Tape) -> Value:
        return pad(self.input, self.paddings.read().tolist(), quantization_of(self.input).zero_point)


@nnapi.operator("PAD_V2", "Surrounds a tensor with a given value.")
class PadV2(Padding):
    pad_value = Operand(type="value", rank=0)
    types = TypeTable("T value", *FLOATS_WITH_SCALAR, f"{QUANT8} INT32")

    def shape_findings(self) -> Iterator[Finding]:
        yield from super().shape_findings()
        if (dtype := self.input.dtype).is_integer and self.pad_value.dtype.is_integer:
            yield from within("pad_value", self.pad_value.ints()[0], dtype.min, dtype.max, rule="PadValueOutOfRange")

    def lower(self, t: Tape) -> Value:
        return pad(self.input, self.paddings.read().tolist(), self.pad_value.cast(self.input.dtype))


@nnapi.operator("MIRROR_PAD", "Surrounds a tensor with its own mirror image, with or without the edge element.")
class MirrorPad(Padding):
    input = Operand()
    mode = Scalar(int, "INT32", meanings={0: "REFLECT", 1: "SYMMETRIC"})
    types = WITH_INTEGERS

    @property
    def border(self) -> Border:
        return Border.SYMMETRIC if self.mode else Border.REFLECT

    def shape_findings(self) -> Iterator[Finding]:
        yield from super().shape_findings()
        for axis, (size, widths) in enumerate(zip(self.input.shape, self.paddings.read().tolist(), strict=False)):
            if (widest := max(widths, default=0)) > (reach := self.border.reach(size) or 0):
                yield Finding(
                    "PadLargerInput",
                    f"axis {axis} is padded by {widest} but its mirror image has only {counted(reach, 'element')}",
                    needs="padding <= size" + ("" if self.mode else " - 1"),
                    here=f"padding = {widest}, size = {size}",
                    tensors=(self.paddings.name,),
                    picture=LineupPicture((LineupRow(called(self.input), self.input.shape, (axis,)),)),
                )

    def lower(self, t: Tape) -> Value:
        return extend(self.input, self.paddings.read().tolist(), self.border)
