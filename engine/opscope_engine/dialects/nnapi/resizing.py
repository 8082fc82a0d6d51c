"""Resampling an image to a given size, or by a given factor."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import floor, isfinite, prod

import numpy as np

from opscope_engine.dialects.nnapi.base import FLOATS_WITH_SCALAR, QUANT8, nnapi
from opscope_engine.dialects.nnapi.quantization import (
    real,
    same_quantization,
    stored,
)
from opscope_engine.dialects.nnapi.windows import ImageOperator
from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import FLOAT32, Shape
from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import crossed
from opscope_engine.opdef.rules.shapes import has_shape
from opscope_engine.opdef.signature import Operand, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.resize import HALF, Sampling, linear, nearest


class Resize(ImageOperator):
    input = Operand("N IH IW C")
    width = Scalar(int, "INT32", default=0)
    height = Scalar(int, "INT32", default=0)
    width_scale = Scalar(float, "scalar", default=0.0)
    height_scale = Scalar(float, "scalar", default=0.0)
    align_corners = Scalar(bool, "BOOL", default=False)
    half_pixel_centers = Scalar(bool, "BOOL", default=False)
    output = Result("N OH OW C")
    types = TypeTable("T scalar", *FLOATS_WITH_SCALAR, f"{QUANT8} FLOAT32")

    @property
    def target(self) -> Shape:
        """The output's height and width. A factor is applied in float32, and the product rounded down."""
        if "height_scale" not in self.bound:
            return self.height, self.width
        exact = np.multiply(self.nhwc_shape(self.input.shape)[1:3], (self.height_scale, self.width_scale))
        return tuple(floor(size) if isfinite(size) else 0 for size in p.round_float(exact, FLOAT32).tolist())

    def shape_findings(self) -> Iterator[Finding]:
        yield from self.empty_image_findings(self.input)
        yield from same_quantization(self.input, self.output)
        if self.align_corners and self.half_pixel_centers:
            yield Finding(
                "ConflictingSampling",
                "align_corners and half_pixel_centers are both true, but they exclude each other",
                needs="at most one of align_corners and half_pixel_centers is true",
                here="align_corners = true, half_pixel_centers = true",
                attributes=("align_corners", "half_pixel_centers"),
                fix=(SetAttribute.here("align_corners", False),),
            )
        (batch, _, _, channels), target = self.nhwc_shape(self.input.shape), self.target
        if min(target) < 1:
            message = f"the image is resized to {crossed(target)} but must keep at least one pixel"
            yield Finding("EmptyOutput", message, "OH >= 1, OW >= 1", f"OH = {target[0]}, OW = {target[1]}")
        else:
            shape, needs = (
                self.shape_in_layout((batch, *target, channels)),
                "the input's, with the height and width asked for",
            )
            yield from has_shape(self.output, shape, rule="OutputShapeMismatch", needs=needs, given=[self.input])

    def sampling(self, size: int, count: int) -> Sampling:
        sampling = Sampling.stretching(size, count)
        if self.half_pixel_centers:
            return sampling.with_half_pixel_centres()
        return sampling.with_aligned_corners() if self.align_corners else sampling

    def resample_image(self, image: Value, resample: Callable[[Value, int, Sampling], Value]) -> Value:
        limits.TENSOR_ELEMENTS.enforce(prod(self.target), f"an image of {crossed(self.target)}")
        for axis, count in enumerate(self.target, 2 if self.layout else 1):
            image = resample(image, axis, self.sampling(image.shape[axis], count))
        return image


_TARGETS = ("width height", "width_scale height_scale")


@nnapi.operator("RESIZE_BILINEAR", "Resizes an image, mixing the four pixels around each new position.")
class ResizeBilinear(Resize):
    forms = tuple(f"input {target} | layout | align_corners | half_pixel_centers" for target in _TARGETS)

    def lower(self, t: Tape) -> Value:
        return stored(self.resample_image(real(self.input), linear), self.output)


@nnapi.operator("RESIZE_NEAREST_NEIGHBOR", "Resizes an image, copying one pixel to each new position.")
class ResizeNearestNeighbor(Resize):
    forms = tuple(f"input {target} layout | align_corners | half_pixel_centers" for target in _TARGETS)

    def sampling(self, size: int, count: int) -> Sampling:
        """With neither flag, NNAPI takes the pixel that a position falls in and not the nearest one."""
        sampling = super().sampling(size, count)
        return sampling if self.align_corners or self.half_pixel_centers else replace(sampling, offset=-HALF)

    def lower(self, t: Tape) -> Value:
        return self.resample_image(self.input, nearest)
