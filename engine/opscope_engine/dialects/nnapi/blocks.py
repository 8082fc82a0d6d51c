"""Operations that trade blocks of an image's pixels for channels or for batch entries."""

from collections.abc import Iterator
from math import prod

from opscope_engine.dialects.nnapi.axes import divisible
from opscope_engine.dialects.nnapi.base import FLOATS, I32, QUANT8, nnapi
from opscope_engine.dialects.nnapi.quantization import (
    quantization_of,
    same_quantization,
)
from opscope_engine.dialects.nnapi.windows import ImageOperator
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Meaning, Operand, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.formulas.layout import pad


class Blocks(ImageOperator):
    input = Operand("N IH IW IC")
    output = Result("N OH OW OC")
    types = TypeTable("T", f"{FLOATS}|{QUANT8}")

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        yield from same_quantization(self.input, self.output)

    def axis_divisible(self, axis: str, divisor: int, name: str) -> Iterator[Finding]:
        return divisible(self.input, self.axes(self.input).index(axis), divisor, name)


@nnapi.operator("DEPTH_TO_SPACE", "Spreads each pixel's channels over a square block of pixels.")
class DepthToSpace(Blocks):
    block_size = Scalar(int, "INT32")
    forms = ("input block_size | layout",)

    def shape_findings(self) -> Iterator[Finding]:
        yield from within("block_size", self.block_size, 1, rule="BlockSmallerOne")
        yield from self.axis_divisible("IC", self.block_size**2, "block_size * block_size")

    def lower(self, t: Tape) -> Value:
        (batch, height, width, channels), block = self.nhwc_shape(self.input.shape), self.block_size
        depth = channels // block**2
        x = self.to_nhwc(self.input).reshape((batch, height, width, block, block, depth))
        return self.from_nhwc(x.transpose((0, 1, 3, 2, 4, 5)).reshape((batch, height * block, width * block, depth)))


@nnapi.operator("SPACE_TO_DEPTH", "Gathers each square block of pixels into the channels of one pixel.")
class SpaceToDepth(Blocks):
    block_size = Scalar(int, "INT32")
    forms = ("input block_size | layout",)

    def shape_findings(self) -> Iterator[Finding]:
        yield from within("block_size", self.block_size, 1, rule="BlockSmallerOne")
        for axis in ("IH", "IW"):
            yield from self.axis_divisible(axis, self.block_size, "block_size")

    def lower(self, t: Tape) -> Value:
        (batch, height, width, channels), block = self.nhwc_shape(self.input.shape), self.block_size
        rows, columns = height // block, width // block
        x = self.to_nhwc(self.input).reshape((batch, rows, block, columns, block, channels))
        return self.from_nhwc(x.transpose((0, 1, 3, 2, 4, 5)).reshape((batch, rows, columns, block**2 * channels)))


@nnapi.operator("BATCH_TO_SPACE_ND", "Interleaves the images of a batch into fewer, larger images.")
class BatchToSpace(Blocks):
    input = Operand("IN IH IW C")
    block_shape = Operand("2", I32)
    output = Result("ON OH OW C")
    forms = ("input block_shape | layout",)

    def shape_findings(self) -> Iterator[Finding]:
        yield from within("block_shape", self.block_shape.ints(), 1, rule="BlockSmallerOne")
        yield from self.axis_divisible("IN", prod(self.block_shape.ints()), "the block's area")

    def lower(self, t: Tape) -> Value:
        (images, height, width, channels), (down, across) = self.nhwc_shape(self.input.shape), self.block_shape.ints()
        batch = images // (down * across)
        x = self.to_nhwc(self.input).reshape((down, across, batch, height, width, channels))
        return self.from_nhwc(x.transpose((2, 3, 0, 4, 1, 5)).reshape((batch, height * down, width * across, channels)))


@nnapi.operator("SPACE_TO_BATCH_ND", "Pads an image, and makes a smaller one of the pixels at each place in a block.")
class SpaceToBatch(Blocks):
    input = Operand("IN IH IW C")
    block_shape = Operand("2", I32)
    paddings = Operand("2 2", I32, means=Meaning.PADDING)
    output = Result("ON OH OW C")
    forms = ("input block_shape paddings | layout",)

    def shape_findings(self) -> Iterator[Finding]:
        yield from within("block_shape", self.block_shape.ints(), 1, rule="BlockSmallerOne")
        yield from within("paddings", self.paddings.ints(), 0, rule="PadSmallerZero")
        sizes, paddings = self.nhwc_shape(self.input.shape)[1:3], self.paddings.read().tolist()
        for name, size, block, widths in zip(("IH", "IW"), sizes, self.block_shape.ints(), paddings, strict=False):
            if block > 0 and (padded := size + sum(widths)) % block:
                wrong = (self.axes(self.input).index(name),)
                yield Finding(
                    "OperandShapeMismatch",
                    f"{name} is {padded} after padding, which is no multiple of the block's {block}",
                    needs=f"{name} + its paddings is a multiple of the block's size",
                    here=f"({size} + {sum(widths)}) / {block} = {padded / block:g}",
                    tensors=(self.input.name, self.block_shape.name, self.paddings.name),
                    picture=LineupPicture(
                        (LineupRow(called(self.input), self.input.shape, wrong, self.axes(self.input)),)
                    ),
                )

    def lower(self, t: Tape) -> Value:
        widths = [(0, 0), *self.paddings.read().tolist(), (0, 0)]
        x = pad(self.to_nhwc(self.input), widths, quantization_of(self.input).zero_point)
        (batch, height, width, channels), (down, across) = x.shape, self.block_shape.ints()
        rows, columns = height // down, width // across
        x = x.reshape((batch, rows, down, columns, across, channels)).transpose((2, 4, 0, 1, 3, 5))
        return self.from_nhwc(x.reshape((down * across * batch, rows, columns, channels)))
