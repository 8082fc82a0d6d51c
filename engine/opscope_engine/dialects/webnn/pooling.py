"""Pools, and resampling."""

from collections.abc import Iterator
from dataclasses import replace
from math import floor, prod

from opscope_engine.dialects.webnn.base import ANY, FLOATS, Axes, Double, Ints, WebnnOperator, number_as, webnn, wide
from opscope_engine.dialects.webnn.rules import axes_of, valid_shape
from opscope_engine.dialects.webnn.tolerance import Budget
from opscope_engine.dialects.webnn.windows import Windowed
from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import FLOAT32, FLOAT64, DType, Shape
from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding, WindowPicture
from opscope_engine.ir.window import Window
from opscope_engine.ir.wording import bracketed, crossed
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.rules.windows import fits_input
from opscope_engine.opdef.signature import Attribute, Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas import resize
from opscope_engine.tape.formulas.layout import arranged
from opscope_engine.tape.formulas.pooling import average_pool, max_pool, sum_pool
from opscope_engine.tape.roles import Role


class Pool(Windowed):
    windowDimensions = Attribute(Ints, None, parts="height width")
    layout = Attribute(str, "nchw", choices="nchw nhwc")
    roundingType = Attribute(str, "floor", choices="floor ceil", aliases="outputShapeRounding")
    outputSizes = Attribute(Ints, None, parts="height width")

    @property
    def image_layout(self) -> str:
        return self.layout

    @property
    def kernel(self) -> tuple[int, ...]:
        return self.windowDimensions or (self.image["h"], self.image["w"])

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.outputSizes or self.output_sizes(self.roundingType)

    def output_sizes(self, rounding: str) -> tuple[int, ...]:
        return tuple(a.positions + (rounding == "ceil" and a.travel % a.stride > 0) for a in self.window)

    def shape_findings(self) -> Iterator[Finding]:
        picture = WindowPicture(self.window, self.outputSizes or (None, None))
        broken = [*self.step_findings(picture)]
        if self.windowDimensions:
            broken += within("windowDimensions", self.kernel, 1, rule="KernelSmallerOne", picture=picture)
        yield from broken
        if broken or not all(axis.can_step for axis in self.window):
            return
        down, up = self.output_sizes("floor"), self.output_sizes("ceil")
        if min(up if self.outputSizes == up else self.output_sizes(self.roundingType)) < 1:
            yield from fits_input(picture, rule="KernelLargerInput")
        elif self.sizes not in (down, up) or min(self.sizes) < 1:
            yield Finding(
                "OutputSizesMismatch",
                f"outputSizes is {bracketed(self.sizes)} but the pool gives {crossed(down)}"
                + (f", or {crossed(up)} when rounded up" if up != down else ""),
                needs="outputSizes = (padded size - dilated window) / stride + 1, both rounded down or both up",
                here=", ".join(
                    f"{a.name}: {a.travel} / {a.stride} + 1 = {a.travel / a.stride + 1:g}" for a in self.window
                ),
                attributes=("outputSizes",),
                fix=(SetAttribute.here("outputSizes", self.output_sizes(self.roundingType)),),
                picture=picture,
            )

    def pool(self, image: Value, window: Window) -> Value:
        raise NotImplementedError

    def lower(self, t: Tape) -> Value:
        limits.TENSOR_ELEMENTS.enforce(
            prod(self.sizes) + sum(map(prod, zip(self.sizes, self.kernel, strict=True))), "this pool"
        )
        # A size that is rounded up has a last window which hangs over the padding.
        window = tuple(
            replace(axis, after=axis.after + max((size - 1) * axis.stride - axis.travel, 0))
            for axis, size in zip(self.window, self.sizes, strict=True)
        )
        pooled = self.pool(arranged(self.input, self.layout, "nhwc"), window)
        return arranged(pooled.cast(self.input.dtype), "nhwc", self.layout)


class SummingPool(Pool):
    def budget(self, dtype: DType) -> Budget:
        return Budget(prod(self.kernel) + 2, f"1 for each of the window's {crossed(self.kernel)} cells, and 2 more")


@webnn.operator("averagePool2d", "Averages each window of an image. Padding is not counted.")
class AveragePool2d(SummingPool):
    def pool(self, image: Value, window: Window) -> Value:
        return average_pool(wide(image), window)


@webnn.operator("l2Pool2d", "Takes the root of the sum of squares in each window of an image.")
class L2Pool2d(SummingPool):
    @property
    def erratum(self) -> str | None:
        text = "Where a window covers just two cells, the suite's JSON files expect l2Pool2d to leave out the root"
        return None if self.since("2025") else text

    def pool(self, image: Value, window: Window) -> Value:
        image = wide(image)
        return p.sqrt(sum_pool(image * image, window)[0])


@webnn.operator("maxPool2d", "Takes the largest element in each window of an image.")
class MaxPool2d(Pool):
    types = TypeTable("T", ANY)

    def pool(self, image: Value, window: Window) -> Value:
        return max_pool(image, window)


@webnn.operator("resample2d", "Stretches or shrinks two axes, from the nearest element or by linear interpolation.")
class Resample2d(WebnnOperator):
    input = Operand(rank=4)
    output = Result(rank=4)
    mode = Attribute(str, "nearest-neighbor", choices="nearest-neighbor linear")
    scales = Attribute(tuple[Double, ...], (1, 1), parts="first second")
    sizes = Attribute(Ints, None, parts="first second")
    stretched = Axes((2, 3), parts="first second")
    types = TypeTable("T", f"{FLOATS}|uint8|int8")

    @property
    def shape(self) -> Shape:
        scales = [min(number_as(scale, FLOAT32), FLOAT32.max) for scale in self.scales]
        sizes = self.sizes or [floor(self.input.shape[a] * s) for a, s in zip(self.stretched, scales, strict=True)]
        changed = dict(zip(self.stretched, sizes, strict=True))
        return tuple(changed.get(axis, size) for axis, size in enumerate(self.input.shape))

    def validation(self) -> Iterator[Finding]:
        if min(self.scales) <= 0:
            message = f"scales is {bracketed(self.scales)} but every value must be above 0"
            yield Finding(
                "ValueOutOfRange", message, "scales > 0", f"scales = {bracketed(self.scales)}", (), ("scales",)
            )
        yield from axes_of(self.input, "axes", self.stretched)
        yield from valid_shape("the output", self.shape, attributes=("sizes" if self.sizes else "scales",))

    def lower(self, t: Tape) -> Value:
        limits.TENSOR_ELEMENTS.enforce(prod(self.shape), f"a tensor of shape {bracketed(self.shape)}")
        is_linear, dtype = self.mode == "linear", self.input.dtype
        x = self.input.cast(FLOAT64) if is_linear else self.input
        for axis in self.stretched:
            sampling = resize.Sampling.stretching(x.shape[axis], self.shape[axis]).with_half_pixel_centres()
            x = (resize.linear if is_linear else resize.nearest)(x, axis, replace(sampling, ties_down=True))
        return x.cast(dtype, t.role(Role.ROUNDING, p.Rounding.NEAREST_EVEN)) if is_linear else x

    def budget(self, dtype: DType) -> Budget:
        return Budget(10 if dtype.bits == 16 else 84, "linear mode") if self.mode == "linear" else Budget()

    def integer_budget(self, dtype: DType) -> Budget:
        return Budget(1, "linear mode") if self.mode == "linear" and dtype is self.input.dtype else Budget()
