"""Convolutions."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from opscope_engine.dialects.nnapi.axes import divisible
from opscope_engine.dialects.nnapi.base import F16, F32, I32, Q8, Q8_PER_CHANNEL, Q8_SIGNED, nnapi
from opscope_engine.dialects.nnapi.conditions import not_empty, size_rule
from opscope_engine.dialects.nnapi.quantization import accumulate, bias_quantization, fused_activation, quantization_of
from opscope_engine.dialects.nnapi.windows import EXPLICIT, IMPLICIT, SAME, WindowOperator
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.window import Window, WindowAxis
from opscope_engine.opdef.rules.shapes import has_shape
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Operand, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.formulas.convolution import convolve, convolve_transposed

_PADDINGS = (EXPLICIT, IMPLICIT)


class Convolution(WindowOperator):
    input = Operand("N IH IW IC")
    filter = Operand("OC KH KW IC", "filter")
    bias = Operand("OC", "bias")
    activation = fused_activation()
    output = Result("N OH OW OC")
    types = TypeTable(
        "T filter bias",
        f"{F32} {F32} {F32}",
        f"{F16} {F16} {F16}",
        f"{Q8} {Q8}|{Q8_PER_CHANNEL} {I32}",
        f"{Q8_SIGNED} {Q8_SIGNED}|{Q8_PER_CHANNEL} {I32}",
    )

    @property
    def filter_window(self) -> Window:
        return self.window(self.input, self.filter.shape[1:3])

    def shape_findings(self) -> Iterator[Finding]:
        yield from self.operand_findings()
        yield from self.window_findings(self.filter_window, self.output, "convolution")

    def operand_findings(self) -> Iterator[Finding]:
        yield from not_empty(self.filter)
        yield from self.empty_image_findings(self.input)
        yield from bias_quantization(self.input, self.filter, self.bias)
        if (given := quantization_of(self.filter).axis) is not None:
            wanted = self.axes(self.filter).index("OC")
            yield from within("channelDim", given, wanted, wanted, rule="WrongChannelDimension")

    def apply_filter(self, convolution: Callable[..., Value], weight: Value, groups: int = 1) -> Value:
        products = partial(convolution, self.to_nhwc(self.input), weight, self.filter_window, groups=groups)
        return self.from_nhwc(accumulate(products, self.input, self.filter, self.bias, self.output, self.activation))


@nnapi.operator("CONV_2D", "Slides a bank of filters over an image, adds a bias and applies an activation.")
class Conv2d(Convolution):
    forms = tuple(
        f"input filter bias {padding} stride_w stride_h activation | layout | dilation_w dilation_h"
        for padding in _PADDINGS
    )

    def lower(self, t: Tape) -> Value:
        return self.apply_filter(convolve, self.filter)


@nnapi.operator("DEPTHWISE_CONV_2D", "Convolves each channel with filters of its own, then adds a bias and activates.")
class DepthwiseConv2d(Convolution):
    filter = Operand("1 KH KW OC", "filter")
    depth_multiplier = Scalar(int, "INT32")
    forms = tuple(
        f"input filter bias {padding} stride_w stride_h depth_multiplier activation | layout | dilation_w dilation_h"
        for padding in _PADDINGS
    )

    def shape_findings(self) -> Iterator[Finding]:
        yield from super().shape_findings()
        channels, multiplier = self.nhwc_shape(self.input.shape)[3], self.depth_multiplier
        needs = f"IC * depth_multiplier = {channels} * {multiplier}"
        yield from size_rule(self.filter, 3, self.filter.shape[3] == channels * multiplier, needs)

    def lower(self, t: Tape) -> Value:
        return self.apply_filter(
            convolve, self.filter.transpose((3, 1, 2, 0)), groups=self.nhwc_shape(self.input.shape)[3]
        )


@nnapi.operator("GROUPED_CONV_2D", "Convolves each group of channels apart, then adds a bias and activates.")
class GroupedConv2d(Convolution):
    filter = Operand("OC KH KW GC", "filter")
    groups = Scalar(int, "INT32")
    forms = tuple(f"input filter bias {padding} stride_w stride_h groups activation layout" for padding in _PADDINGS)

    def shape_findings(self) -> Iterator[Finding]:
        yield from super().shape_findings()
        axis, depth = self.axes(self.input).index("IC"), self.filter.shape[3]
        needs = f"GC * groups = {depth} * {self.groups}"
        yield from size_rule(self.input, axis, self.input.shape[axis] == depth * self.groups, needs)
        yield from divisible(self.filter, 0, self.groups, "groups")

    def lower(self, t: Tape) -> Value:
        return self.apply_filter(convolve, self.filter, self.groups)


@nnapi.operator("TRANSPOSE_CONV_2D", "Spreads each pixel over a filter's worth of output, adds a bias and activates.")
class TransposeConv2d(Convolution):
    steps_through_output = True
    output_shape = Operand("4", I32)
    forms = tuple(
        f"input filter bias {padding} stride_w stride_h activation layout"
        for padding in (EXPLICIT, f"output_shape {IMPLICIT}")
    )

    @property
    def filter_window(self) -> Window:
        """Its paddings crop the output. A negative one at the end adds cells that only the bias reaches."""
        window = super().filter_window
        if self.padding != SAME:
            return window
        return tuple(map(_cropped_to_same, window, self.nhwc_shape(self.output_shape.ints())[1:3]))

    def shape_findings(self) -> Iterator[Finding]:
        yield from self.operand_findings()
        wrong = [
            *within("pad_left", self.pad_left, 0, rule="PadSmallerZero"),
            *within("pad_top", self.pad_top, 0, rule="PadSmallerZero"),
            *within("stride_w", self.stride_w, 1, rule="StrideSmallerOne"),
            *within("stride_h", self.stride_h, 1, rule="StrideSmallerOne"),
        ]
        yield from wrong or self._size_findings()

    def _size_findings(self) -> Iterator[Finding]:
        window = self.filter_window
        height, width = ((a.size - 1) * a.stride + a.kernel - a.before - a.after for a in window)
        needs = "(input size - 1) * stride + kernel - padding before - padding after"
        here = " by ".join(f"({a.size} - 1) * {a.stride} + {a.kernel} - {a.before} - {a.after}" for a in window)
        if min(height, width) < 1:
            message = f"the padding crops the output to {height} x {width}"
            yield Finding("EmptyOutput", message, f"{needs} >= 1", here, tensors=(self.output.name,))
            return
        shape = self.shape_in_layout((self.input.shape[0], height, width, self.filter.shape[0]))
        given = [self.input, self.filter]
        for finding in has_shape(self.output, shape, rule="OutputShapeMismatch", needs=needs, given=given):
            yield replace(finding, needs=f"OH, OW = {needs}", here=f"{here} = {height} by {width}")

    def lower(self, t: Tape) -> Value:
        return self.apply_filter(convolve_transposed, self.filter)


def _cropped_to_same(axis: WindowAxis, wanted: int) -> WindowAxis:
    """The padding with which an ordinary SAME convolution would take the wanted size back to the input's."""
    total = (-(-wanted // axis.stride) - 1) * axis.stride + axis.kernel - wanted
    before = max(total, 0) // 2
    return replace(axis, before=before, after=total - before)
