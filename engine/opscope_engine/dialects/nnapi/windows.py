"""What convolutions and pools share: two ways to give the padding, and two layouts."""

from collections.abc import Iterator, Sequence

from opscope_engine.dialects.nnapi.base import NnapiOperator
from opscope_engine.dialects.nnapi.conditions import sized
from opscope_engine.ir.dtypes import Shape
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.window import Window, window_of
from opscope_engine.opdef.ports import Argument, Output, Port
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.rules.windows import fills_output, fits_input, window_picture
from opscope_engine.opdef.signature import Meaning, Scalar
from opscope_engine.tape import Value
from opscope_engine.tape.formulas.layout import arranged

EXPLICIT, IMPLICIT = "pad_left pad_right pad_top pad_bottom", "padding"
SAME, VALID = 1, 2


class Image(NnapiOperator):
    """Its `input` and `output` are declared as NHWC, and may be NCHW."""

    layout = Scalar(bool, "BOOL", default=False, meanings={False: "NHWC", True: "NCHW"})

    def axes(self, port: Port) -> tuple[str, ...]:
        axes = super().axes(port)
        is_swapped = port.slot in ("input", "output") and len(axes) == 4 and self.layout
        return (axes[0], axes[3], axes[1], axes[2]) if is_swapped else axes

    def image_sizes(self, image: Argument) -> Shape:
        """Batch, height, width and channels, whatever the layout."""
        return self.nhwc(image.shape)

    def nhwc(self, sizes: Shape) -> Shape:
        return (sizes[0], *sizes[2:], sizes[1]) if self.layout else sizes

    def laid_out(self, nhwc: Shape) -> Shape:
        return (nhwc[0], nhwc[3], *nhwc[1:3]) if self.layout else nhwc

    def filled_findings(self, image: Argument) -> Iterator[Finding]:
        """Only the batch may be empty."""
        if 0 in image.shape[1:]:
            yield from sized(image, image.shape.index(0, 1), False, "at least 1")

    def channels_last(self, image: Value) -> Value:
        return arranged(image, "nchw", "nhwc") if self.layout else image

    def in_layout(self, image: Value) -> Value:
        return arranged(image, "nhwc", "nchw") if self.layout else image


class Windowed(Image):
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
        sizes = self.image_sizes(image)[1:3]
        pads = (self.pad_top, self.pad_bottom, self.pad_left, self.pad_right)
        window = window_of(sizes, kernel, (self.stride_h, self.stride_w), (self.dilation_h, self.dilation_w), pads)
        return tuple(axis.padded_to_same() if self.padding == SAME and axis.can_step else axis for axis in window)

    def window_findings(self, window: Window, output: Output, noun: str) -> Iterator[Finding]:
        first_axis = 2 if self.layout else 1
        picture = window_picture(window, output, first_axis)
        for names, lowest, rule in (
            (EXPLICIT, 0, "PadSmallerZero"),
            ("stride_w stride_h", 1, "StrideSmallerOne"),
            ("dilation_w dilation_h", 1, "DilationSmallerOne"),
        ):
            for name in names.split():
                yield from within(name, getattr(self, name), lowest, rule=rule, picture=picture)
        yield from within("kernel", [axis.kernel for axis in window], 1, rule="KernelSmallerOne", picture=picture)
        for axis, names in zip(window, ("pad_top pad_bottom", "pad_left pad_right"), strict=True):
            for name in names.split() if axis.can_step else ():
                yield from within(
                    name, getattr(self, name), high=axis.extent - 1, rule="PadLargerKernel", picture=picture
                )
        too_large = list(fits_input(picture, rule="KernelLargerInput"))
        yield from too_large or fills_output(
            picture, output, rule="OutputShapeMismatch", noun=noun, first_axis=first_axis
        )
