"""Convolutions."""

from collections.abc import Iterator

from opscope_engine.dialects.webnn.base import FLOATS, webnn
from opscope_engine.dialects.webnn.tolerance import Budget, WebnnOperator
from opscope_engine.dtypes import FLOAT64, DType
from opscope_engine.findings import Finding
from opscope_engine.formulas.convolution import convolve
from opscope_engine.formulas.layout import arranged
from opscope_engine.ports import Port
from opscope_engine.roles import Role
from opscope_engine.rules.values import within
from opscope_engine.rules.windows import fits_input, window_picture
from opscope_engine.signature import Attribute, Operand, OptionalOperand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.window import Window, window_of

Ints = tuple[int, ...]
_AXIS_NAMES = {
    "input": {"n": "N", "c": "IC", "h": "IH", "w": "IW"},
    "filter": {"o": "OC", "i": "GC", "h": "KH", "w": "KW"},
    "output": {"n": "N", "c": "OC", "h": "OH", "w": "OW"},
}


@webnn.operator("conv2d", "Slides a bank of filters over an image, in groups of channels, and adds a bias.")
class Conv2d(WebnnOperator):
    input = Operand("N IC IH IW")
    filter = Operand("OC GC KH KW")
    bias = OptionalOperand("OC")
    output = Result("N OC OH OW")
    padding = Attribute(Ints, (0, 0, 0, 0), parts="top bottom left right")
    strides = Attribute(Ints, (1, 1), parts="height width")
    dilations = Attribute(Ints, (1, 1), parts="height width")
    groups = Attribute(int, 1)
    input_layout = Attribute(str, "nchw", choices="nchw nhwc", aliases="inputLayout")
    filter_layout = Attribute(str, "oihw", choices="oihw hwio ohwi ihwo", aliases="filterLayout")
    types = TypeTable("T", FLOATS)

    def axes(self, port: Port) -> tuple[str, ...]:
        if port.slot not in _AXIS_NAMES:
            return super().axes(port)
        layout = self.filter_layout if port.slot == "filter" else self.input_layout
        return tuple(_AXIS_NAMES[port.slot][letter] for letter in layout)

    @property
    def sizes(self) -> dict[str, int]:
        return {a: size for x in (self.input, self.filter) for a, size in zip(self.axes(x), x.shape, strict=True)}

    @property
    def window(self) -> Window:
        sizes = self.sizes
        return window_of(
            (sizes["IH"], sizes["IW"]), (sizes["KH"], sizes["KW"]), self.strides, self.dilations, self.padding
        )

    def findings(self) -> Iterator[Finding]:
        yield from within("groups", self.groups, 1, rule="GroupsSmallerOne")

    def shape_findings(self) -> Iterator[Finding]:
        picture, sizes = window_picture(self.window, self.output), self.sizes
        yield from within("padding", self.padding, 0, rule="PadSmallerZero", picture=picture)
        yield from within("strides", self.strides, 1, rule="StrideSmallerOne", picture=picture)
        yield from within("dilations", self.dilations, 1, rule="DilationSmallerOne", picture=picture)
        yield from fits_input(picture, rule="KernelLargerInput")
        if self.groups >= 1 and (sizes["IC"] != sizes["GC"] * self.groups or sizes["OC"] % self.groups):
            yield Finding(
                "GroupsMismatch",
                f"{sizes['IC']} input channels and {sizes['OC']} filters of {sizes['GC']} channels "
                f"do not split into {self.groups} groups",
                needs="IC = groups * GC, and OC is a multiple of groups",
                here=f"IC = {sizes['IC']}, groups * GC = {self.groups * sizes['GC']}, OC = {sizes['OC']}",
                tensors=(self.input.name, self.filter.name),
                attributes=("groups",),
            )

    def lower(self, t: Tape) -> Value:
        image, weight = (
            arranged(self.input, self.input_layout, "nhwc"),
            arranged(self.filter, self.filter_layout, "ohwi"),
        )
        total = convolve(image, weight, self.window, accumulator=FLOAT64, groups=self.groups)
        if self.bias is not None:
            total += self.bias.playing(Role.BIAS).cast(total.dtype)
        return arranged(total.cast(self.input.dtype), "nhwc", self.input_layout)

    def budget(self, dtype: DType) -> Budget:
        height, width, depth = (self.sizes[axis] for axis in ("KH", "KW", "GC"))
        return Budget(2 * height * width * depth, f"2 for each of {height} x {width} x {depth} products")
