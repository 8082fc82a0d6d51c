"""Convolutions."""

from collections.abc import Iterator
from math import prod

from opscope_engine.dialects.tosa.base import FLOATS, FP8, NARROW_FLOATS, tosa
from opscope_engine.dialects.tosa.blocks import real_values
from opscope_engine.dialects.tosa.dot_product import has_special_values
from opscope_engine.dialects.tosa.operator import MAX_KERNEL, MAX_STRIDE, LevelLimit
from opscope_engine.dialects.tosa.weighted_sum import WeightedSum
from opscope_engine.ir.dtypes import Shape
from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding, WindowPicture
from opscope_engine.ir.window import Window, window_of
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.rules.shapes import has_shape
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.rules.windows import (
    fills_output,
    fills_transposed,
    fits_input,
    limits_picture,
    steps_evenly,
    window_picture,
)
from opscope_engine.opdef.signature import Attribute, Meaning, Operand, Result, Row, Slot, TypeTable
from opscope_engine.tape import Value
from opscope_engine.tape.formulas.convolution import Summation, convolve, convolve_transposed

Ints = tuple[int, ...]
_MIXED_PRECISION = (
    Row(f"{NARROW_FLOATS}|{FLOATS} {NARROW_FLOATS}|{FLOATS} FP32 FP32", since="1.1"),
    *(Row(f"{NARROW_FLOATS}|{x} {NARROW_FLOATS}|{x} {x} {x}|FP32", since="1.1") for x in ("FP16", "BF16")),
)


class Convolution(WeightedSum):
    pad: Slot[Ints] = Attribute(Ints, parts="top bottom left right", means=Meaning.PADDING)
    stride: Slot[Ints] = Attribute(Ints, parts="y x")
    dilation: Slot[Ints] = Attribute(Ints, parts="y x")
    local_bound = Attribute(bool, False, since="0.80")
    types = TypeTable("in weight out acc", *WeightedSum.types.rows, *_MIXED_PRECISION)

    formula = staticmethod(convolve)

    @property
    def kernel(self) -> Shape:
        return self.weight.shape[1:-1]

    @property
    def window(self) -> Window:
        return window_of(self.input.shape[1:-1], self.kernel, self.stride, self.dilation, self.pad)

    @property
    def terms(self) -> int:
        return prod(self.weight.shape[1:])

    @property
    def bounded_globally(self) -> tuple[str, ...]:
        return ("input",)

    def level_limits(self) -> Iterator[LevelLimit]:
        reaches = map(prod, zip(self.kernel, self.dilation or (1, 1), strict=False))
        yield LevelLimit("a pad value", max(self.pad or (), default=0), MAX_KERNEL)
        yield LevelLimit("a stride value", max(self.stride, default=0), MAX_STRIDE)
        yield LevelLimit("the kernel's size times its dilation", max(reaches, default=0), MAX_KERNEL)
        yield from super().level_limits()

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        yield from self.window_findings(self.input.rank == self.weight.rank == len(self.stride) + 2)

    def window_findings(self, has_window: bool) -> Iterator[Finding]:
        picture = window_picture(self.window, self.output) if has_window else None
        yield from within("pad", self.pad, 0, rule="PadSmallerZero", picture=picture)
        yield from within("stride", self.stride, 1, rule="StrideSmallerOne", picture=picture)
        yield from within("dilation", self.dilation, 1, rule="DilationSmallerOne", picture=picture)

    def shape_findings(self) -> Iterator[Finding]:
        yield from self.size_findings(window_picture(self.window, self.output))
        yield from super().shape_findings()

    def size_findings(self, picture: WindowPicture) -> Iterator[Finding]:
        uneven = list(steps_evenly(picture, rule="ConvOutputShapeNonInteger", blames=("pad", "stride")))
        yield from uneven or fills_output(picture, self.output, rule="ConvOutputShapeMismatch", noun="convolution")
        if set(picture.declared) == {None}:
            yield from fits_input(picture, rule="ConvOutputShapeMismatch")

    def filters(self) -> Value:
        """The weights as [output channel, *kernel, input channel in its group]."""
        return real_values(self.weight, self.weight_scale)

    def sum_of_products(self, summation: Summation | None = None) -> Value:
        filters = self.filters()
        return self.formula(
            real_values(self.input, self.input_scale),
            filters,
            self.window,
            accumulator=self.accumulator,
            zero_points=self.zero_points,
            groups=self.input.shape[-1] // filters.shape[-1],
            summation=summation,
            skips_padding=not self.extra_multiplies and has_special_values(filters),
        )


@tosa.operator("CONV2D", "Slides a bank of filters over an NHWC image and adds a bias.")
class Conv2d(Convolution):
    pass


@tosa.operator("CONV3D", "Slides a bank of filters through an NDHWC volume and adds a bias.")
class Conv3d(Convolution):
    input = Operand("N ID IH IW IC", "in")
    weight = Operand("OC KD KH KW IC", "weight")
    output = Result("N OD OH OW OC", "out")
    pad = Attribute(Ints, parts="front back top bottom left right", means=Meaning.PADDING)
    stride = Attribute(Ints, parts="d y x")
    dilation = Attribute(Ints, parts="d y x")


@tosa.operator("DEPTHWISE_CONV2D", "Slides M filters over each channel of an NHWC image apart, and adds a bias.")
class DepthwiseConv2d(Convolution):
    weight = Operand("KH KW IC M", "weight")
    types = TypeTable(
        "in weight out acc", *WeightedSum.types.rows, *(Row(f"{x} {x} FP32 FP32", since="1.1") for x in FP8.split("|"))
    )

    @property
    def kernel(self) -> Shape:
        return self.weight.shape[:2]

    @property
    def terms(self) -> int:
        return prod(self.kernel)

    def size_findings(self, picture: WindowPicture) -> Iterator[Finding]:
        yield from super().size_findings(picture)
        shape = (*self.output.shape[:-1], prod(self.weight.shape[2:]))
        yield from has_shape(
            self.output, shape, rule="ChannelMismatch", needs="[N, OH, OW, IC * M]", given=[self.weight]
        )

    def filters(self) -> Value:
        return self.weight.reshape((*self.kernel, prod(self.weight.shape[2:]), 1)).move_axis(2, 0)


@tosa.operator("TRANSPOSE_CONV2D", "Spreads each pixel of an NHWC image over a kernel's worth of output, with a bias.")
class TransposeConv2d(Convolution):
    steps_through_output = True
    pad = dilation = None  # type: ignore[assignment]
    out_pad = Attribute(Ints, parts="top bottom left right", means=Meaning.PADDING)
    output_shape = Attribute(Ints, (), until="0.80")

    formula = staticmethod(convolve_transposed)

    @property
    def window(self) -> Window:
        return window_of(self.input.shape[1:-1], self.kernel, self.stride, pad=[-pad for pad in self.out_pad])

    def level_limits(self) -> Iterator[LevelLimit]:
        yield LevelLimit("an out_pad value", max(self.out_pad, default=0), MAX_KERNEL)
        yield from super().level_limits()

    def window_findings(self, has_window: bool) -> Iterator[Finding]:
        if has_window:
            least = [1 - size for size in self.kernel for _ in range(2)]
            limited = tuple(map(max, self.out_pad, least))
            if limited != self.out_pad:
                yield Finding(
                    "PadLargerEqualKernel",
                    f"out_pad is {bracketed(self.out_pad)}, which crops a whole kernel of {bracketed(self.kernel)}",
                    needs="out_pad_top, out_pad_bottom > -KH and out_pad_left, out_pad_right > -KW",
                    here=f"out_pad = {bracketed(self.out_pad)}, [KH, KW] = {bracketed(self.kernel)}",
                    attributes=("out_pad",),
                    fix=(SetAttribute.here("out_pad", limited),),
                    picture=limits_picture("out_pad", self.out_pad, limited, "at least", least),
                )
        yield from within("stride", self.stride, 1, rule="StrideSmallerOne")

    def size_findings(self, picture: WindowPicture) -> Iterator[Finding]:
        wrong = list(fills_transposed(self.window, self.input, self.output, rule="ConvOutputShapeMismatch"))
        yield from wrong
        if not wrong and self.output_shape not in ((), self.output.shape):
            yield Finding(
                "OutShapeMismatch",
                f"output_shape is {bracketed(self.output_shape)} but the output is {bracketed(self.output.shape)}",
                needs="output_shape = shape(output)",
                here=f"{bracketed(self.output_shape)} is not {bracketed(self.output.shape)}",
                tensors=(self.output.name,),
                attributes=("output_shape",),
                fix=(SetAttribute.here("output_shape", self.output.shape),),
            )
