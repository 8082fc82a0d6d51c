"""Convolutions."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import ClassVar

from opscope_engine.dialects.webnn.activations import Fusing
from opscope_engine.dialects.webnn.base import Int, Ints, webnn, wide
from opscope_engine.dialects.webnn.rules import first, shape_rule, valid_shape
from opscope_engine.dialects.webnn.tolerance import Budget
from opscope_engine.dialects.webnn.windows import Windowed
from opscope_engine.ir.dtypes import FLOAT64, DType, TensorType
from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.window import WindowAxis
from opscope_engine.ir.wording import bracketed, counted, crossed
from opscope_engine.opdef.ports import Port
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.requirements import fail, stand_in
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.rules.windows import fits_input, window_picture
from opscope_engine.opdef.signature import Attribute, Meaning, Operand, OptionalOperand
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.formulas.convolution import convolve, convolve_transposed
from opscope_engine.tape.formulas.layout import arranged
from opscope_engine.tape.roles import Role


class Convolution(Windowed, Fusing):
    filter = Operand(rank=4)
    bias = OptionalOperand("OC")
    groups = Attribute(Int, 1)
    inputLayout = Attribute(str, "nchw", choices="nchw nhwc")
    filterLayout = Attribute(str, "oihw", choices="oihw hwio ohwi ihwo")
    filter_axes: ClassVar[Mapping[str, str]]

    @property
    def image_layout(self) -> str:
        return self.inputLayout

    @property
    def filter_sizes(self) -> dict[str, int]:
        """The filter's sizes, by the letters of the layout."""
        return dict(zip(self.filterLayout, self.filter.shape, strict=True))

    @property
    def kernel(self) -> tuple[int, ...]:
        return self.filter_sizes["h"], self.filter_sizes["w"]

    def axes(self, port: Port) -> tuple[str, ...]:
        if port.slot == "filter":
            return tuple(self.filter_axes[letter] for letter in self.filterLayout)
        return super().axes(port)

    def groups_mismatch(self, message: str, needs: str, here: str) -> Finding:
        rows = tuple(
            LineupRow(called(x), x.shape, tuple(n for n, a in enumerate(self.axes(x)) if "C" in a), self.axes(x))
            for x in (self.input, self.filter)
        )
        tensors = (self.input.name, self.filter.name)
        return Finding("GroupsMismatch", message, needs, here, tensors, ("groups",), picture=LineupPicture(rows))

    def finish(self, total: Value) -> Value:
        """From the sums, in NHWC, to the result."""
        if self.bias is not None:
            total += self.bias.playing(Role.BIAS).cast(total.dtype)
        return self.activate(arranged(wide(total), "nhwc", self.inputLayout)).cast(self.input.dtype)

    def budget(self, dtype: DType) -> Budget:
        height, width, depth = *self.kernel, self.image["c"] // self.groups
        return Budget(2 * height * width * depth, f"2 for each of {height} x {width} x {depth} products")


@webnn.operator("conv2d", "Slides a bank of filters over an image, in groups of channels, and adds a bias.")
class Conv2d(Convolution):
    filter_axes: ClassVar = {"o": "OC", "i": "GC", "h": "KH", "w": "KW"}

    def shape_findings(self) -> Iterator[Finding]:
        picture = window_picture(self.window, self.output, self.inputLayout.index("h"))
        yield from self.step_findings(picture)
        yield from fits_input(picture, rule="KernelLargerInput")
        yield from within("groups", self.groups, 1, rule="GroupsSmallerOne")
        channels, filters, depth = self.image["c"], self.filter_sizes["o"], self.filter_sizes["i"]
        if self.groups >= 1 and (channels != depth * self.groups or filters % self.groups):
            yield self.groups_mismatch(
                f"{channels} input channels and {filters} filters of depth {depth} do not fit groups = {self.groups}",
                needs="IC = groups * GC, and OC is a multiple of groups",
                here=f"IC = {channels}, groups * GC = {self.groups * depth}, OC = {filters}",
            )

    def lower(self, t: Tape) -> Value:
        image, weight = arranged(self.input, self.inputLayout, "nhwc"), arranged(self.filter, self.filterLayout, "ohwi")
        return self.finish(convolve(image, weight, self.window, accumulator=FLOAT64, groups=self.groups))


@webnn.operator("convTranspose2d", "Spreads each pixel over a filter's worth of a larger image, and adds a bias.")
class ConvTranspose2d(Convolution):
    steps_through_output = True
    filterLayout = Attribute(str, "iohw", choices="iohw hwoi ohwi")
    outputPadding = Attribute(Ints, (0, 0), parts="height width", means=Meaning.PADDING)
    outputSizes = Attribute(Ints, None, parts="height width")
    filter_axes: ClassVar = {"i": "IC", "o": "GC", "h": "KH", "w": "KW"}

    @property
    def spread(self) -> tuple[int, ...]:
        """The height and width that the filters reach, less the padding."""
        return tuple((a.size - 1) * a.stride + a.extent - a.before - a.after for a in self.window)

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.outputSizes or tuple(a + b for a, b in zip(self.spread, self.outputPadding, strict=True))

    def padded_to_same(self, axis: WindowAxis) -> WindowAxis:
        total = axis.extent - axis.stride + self.outputPadding["HW".index(axis.name)]
        return replace(axis, before=total // 2, after=total - total // 2)

    def shape_findings(self) -> Iterator[Finding]:
        yield from (broken := list(self.step_findings(None)))
        if not broken:
            yield from first(self._size_findings())
        yield from first(self._channel_findings())

    def _size_findings(self) -> Iterator[Finding]:
        name, lowest = ("outputSizes", self.spread) if self.outputSizes else ("outputPadding", (0, 0))
        given = self.outputSizes or self.outputPadding
        highest = tuple(low + stride - 1 for low, stride in zip(lowest, self.strides, strict=True))
        held = tuple(min(max(size, low), high) for size, low, high in zip(given, lowest, highest, strict=True))
        if held != given:
            rows = LineupRow("lowest", lowest), LineupRow("highest", highest)
            wrong = tuple(axis for axis in (0, 1) if held[axis] != given[axis])
            yield Finding(
                "OutputSizesMismatch",
                f"{name} is {bracketed(given)} but must lie between {bracketed(lowest)} and {bracketed(highest)}",
                needs="0 <= output size - ((input size - 1) * stride + dilated filter size - padding) < stride",
                here=f"the filters reach {crossed(self.spread)}, with strides {bracketed(self.strides)}",
                attributes=(name,),
                fix=(SetAttribute.here(name, held),),
                picture=LineupPicture((LineupRow(name, given, wrong, ("H", "W")), *rows)),
            )
        yield from valid_shape("the output image", self.sizes, attributes=("padding",))

    def _channel_findings(self) -> Iterator[Finding]:
        yield from within("groups", self.groups, 1, rule="GroupsSmallerOne")
        yield from shape_rule(self.bias, (self.filter_sizes["o"] * self.groups,), "[groups * GC]")

    def lower(self, t: Tape) -> Value:
        filters, depth = self.filter_sizes["o"], self.filter_sizes["i"] // self.groups
        if self.image["c"] % self.groups:
            return self._undefined_result(t)
        grouped = arranged(self.filter, self.filterLayout, "ohwi").reshape((filters, *self.kernel, self.groups, depth))
        weight = grouped.move_axis(3, 0).reshape((self.groups * filters, *self.kernel, depth))
        axes = zip(self.window, self.spread, self.sizes, strict=True)
        window = tuple(replace(axis, after=axis.after + spread - size) for axis, spread, size in axes)
        image = arranged(self.input, self.inputLayout, "nhwc")
        return self.finish(convolve_transposed(image, weight, window, accumulator=FLOAT64, groups=self.groups))

    def _undefined_result(self, t: Tape) -> Value:
        """The specification accepts channels that do not split into the groups, and gives only the result's shape."""
        fail(
            t,
            "GroupsMismatch",
            message=f"no result is defined for {counted(self.image['c'], 'input channel')} in {self.groups} groups",
            needs="IC is a multiple of groups",
            here=f"IC = {self.image['c']}, groups = {self.groups}",
        )
        shape = (self.image["n"], *self.sizes, self.filter_sizes["o"] * self.groups)
        return arranged(stand_in(t, TensorType(self.input.dtype, shape)), "nhwc", self.inputLayout)
