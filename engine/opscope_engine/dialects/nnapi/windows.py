"""What convolutions and pools share: two ways to give the padding, and two layouts."""

from collections.abc import Iterator, Sequence

from opscope_engine.dialects.nnapi.base import NnapiOperator
from opscope_engine.dialects.nnapi.conditions import size_rule
from opscope_engine.ir.dtypes import Shape
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.window import Window, window_of
from opscope_engine.opdef.ports import Argument, Output, Port
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.rules.windows import fills_output, fits_input, window_picture
from opscope_engine.opdef.signature import Meaning, Scalar
from opscope_engine.tape import Value
from opscope_engine.tape.formulas.layout import arranged

# The operands of each way to give the padding, for an operation's `forms`.
EXPLICIT, IMPLICIT = "pad_left pad_right pad_top pad_bottom", "padding"
SAME, VALID = 1, 2


class ImageOperator(NnapiOperator):
    """An operation on images whose `layout` is NHWC or NCHW. Slots name their axes, and lowerings work, in NHWC."""

    layout = Scalar(bool, "BOOL", default=False, meanings={False: "NHWC", True: "NCHW"})

    @property
    def is_nchw(self) -> bool:
        return self.layout

    @property
    def spatial_axes(self) -> tuple[int, int]:
        """Where the height and the width are."""
        return (2, 3) if self.is_nchw else (1, 2)

    def axes(self, port: Port) -> tuple[str, ...]:
        axes = super().axes(port)
        if port.slot in ("input", "output") and len(axes) == 4 and self.is_nchw:
            batch, height, width, channels = axes
            return batch, channels, height, width
        return axes

    def nhwc_shape(self, shape: Shape) -> Shape:
        """Batch, height, width and channels, from a shape in the operation's layout."""
        return (shape[0], *shape[2:], shape[1]) if self.is_nchw else shape

    def shape_in_layout(self, nhwc: Shape) -> Shape:
        return (nhwc[0], nhwc[3], *nhwc[1:3]) if self.is_nchw else nhwc

    def to_nhwc(self, image: Value) -> Value:
        return arranged(image, "nchw", "nhwc") if self.is_nchw else image

    def from_nhwc(self, image: Value) -> Value:
        return arranged(image, "nhwc", "nchw") if self.is_nchw else image

    def empty_image_findings(self, image: Argument) -> Iterator[Finding]:
        """Only the batch may be empty."""
        if 0 in image.shape[1:]:
            yield from size_rule(image, image.shape.index(0, 1), False, "at least 1")


class WindowOperator(ImageOperator):
    """An operation that slides a kernel over an image. Its padding is four sizes, or the code SAME or VALID."""

    pad_left = Scalar(int, "INT32", default=0, means=Meaning.PADDING)
    pad_right = Scalar(int, "INT32", default=0, means=Meaning.PADDING)
    pad_top = Scalar(int, "INT32", default=0, means=Meaning.PADDING)
    pad_bottom = Scalar(int, "INT32", default=0, means=Meaning.PADDING)
    padding = Scalar(int, "INT32", default=VALID, meanings={SAME: "SAME", VALID: "VALID"})
    stride_w = Scalar(int, "INT32")
    stride_h = Scalar(int, "INT32")
    dilation_w = Scalar(int, "INT32", default=1)
    dilation_h = Scalar(int, "INT32", default=1)

    def window(self, image: Argument, kernel: Sequence[int]) -> Window:
        sizes = self.nhwc_shape(image.shape)[1:3]
        pads = (self.pad_top, self.pad_bottom, self.pad_left, self.pad_right)
        window = window_of(sizes, kernel, (self.stride_h, self.stride_w), (self.dilation_h, self.dilation_w), pads)
        if self.padding != SAME:
            return window
        return tuple(axis.padded_to_same() if axis.can_step else axis for axis in window)

    def window_findings(self, window: Window, output: Output, noun: str) -> Iterator[Finding]:
        """`noun` is what the messages call the operation."""
        height_axis, _ = self.spatial_axes
        picture = window_picture(window, output, height_axis)
        for name in EXPLICIT.split():
            yield from within(name, getattr(self, name), 0, rule="PadSmallerZero", picture=picture)
        for name in ("stride_w", "stride_h"):
            yield from within(name, getattr(self, name), 1, rule="StrideSmallerOne", picture=picture)
        for name in ("dilation_w", "dilation_h"):
            yield from within(name, getattr(self, name), 1, rule="DilationSmallerOne", picture=picture)
        yield from within("kernel", [axis.kernel for axis in window], 1, rule="KernelSmallerOne", picture=picture)
        height, width = window
        for name, axis in {"pad_top": height, "pad_bottom": height, "pad_left": width, "pad_right": width}.items():
            if axis.can_step:
                most = axis.extent - 1
                yield from within(name, getattr(self, name), high=most, rule="PadLargerKernel", picture=picture)
        if too_large := list(fits_input(picture, rule="KernelLargerInput")):
            yield from too_large
        else:
            yield from fills_output(picture, output, rule="OutputShapeMismatch", noun=noun, first_axis=height_axis)
