"""Fourier transforms of images."""

from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

import numpy as np

from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.dialects.tosa.dot_product import DotProduct, has_special_values
from opscope_engine.dialects.tosa.operator import MAX_KERNEL, LevelLimit
from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import BOOL, FLOAT32, FLOAT64, Array, Mask, Shape
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import crossed
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.shapes import has_shape
from opscope_engine.opdef.signature import Attribute, Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.convolution import Summation, dense
from opscope_engine.tape.formulas.layout import stack

# Up to here each result is one sum over the image, as TOSA defines it. A larger image is done by rows, then columns.
MOST_DIRECT_PIXELS = 2048


class Fourier(DotProduct):
    input_real = Operand("N H W")
    output_real = Result("N OH OW")
    output_imag = Result("N OH OW")
    local_bound = Attribute(bool, False, since="0.80")
    types = TypeTable("T acc", "FP32 FP32")
    rule_names: ClassVar = {
        "N": "BatchMismatch",
        "H": "FFTInputShapeMismatch",
        "W": "FFTInputShapeMismatch",
        "OH": "FFTOutputShapeMismatch",
        "OW": "FFTOutputShapeMismatch",
    }
    output_axes = "[N, H, W]"
    extension = "EXT-FFT"

    @property
    def result_shape(self) -> Shape:
        return self.input_real.shape

    @property
    def terms(self) -> int:
        _, height, width = self.input_real.shape
        return len(self.arguments) * height * width

    @property
    def bounded_globally(self) -> tuple[str, ...]:
        return ("input_real", "input_imag") if self.since("1.0") else ()

    def level_limits(self) -> Iterator[LevelLimit]:
        yield LevelLimit("the height or width", max(self.input_real.shape[1:], default=0), MAX_KERNEL)
        yield from super().level_limits()

    def shape_findings(self) -> Iterator[Finding]:
        image = self.input_real
        if any(other.shape[1:] != image.shape[1:] for other in self.arguments):
            return
        if wrong := tuple(axis for axis in (1, 2) if image.shape[axis].bit_count() != 1):
            yield Finding(
                "KernelNotPowerOfTwo",
                f"the image is {crossed(image.shape[1:])} but each side must be a power of two",
                needs="H and W are powers of two",
                here=", ".join(f"{'NHW'[axis]} = {image.shape[axis]}" for axis in wrong),
                tensors=tuple(argument.name for argument in self.arguments),
                picture=LineupPicture((LineupRow(called(image), image.shape, wrong, self.axes(image)),)),
            )
        for output in self.outputs:
            shape = (output.shape[0], *self.result_shape[1:])
            yield from has_shape(output, shape, rule="FFTOutputShapeMismatch", needs=self.output_axes, given=[image])

    def lower(self, t: Tape) -> list[Value]:
        _, height, width = self.input_real.shape
        if height * width <= MOST_DIRECT_PIXELS:
            return self.sum_over_image(self.angles)
        limits.TENSOR_ELEMENTS.enforce(2 * max(height, width) ** 2, "this transform's table of sines")
        parts = [argument.cast(FLOAT64) for argument in self.arguments]
        return [result.reshape(self.result_shape).cast(FLOAT32) for result in self._along(1, self._along(2, parts))]

    def magnitudes(self, operands: Sequence[Array]) -> list[Array]:
        real, imag = np.zeros((2, *self.result_shape))
        x, floor = np.stack(operands, -1), FLOAT32.smallest_normal if self.since("1.0") else 0
        for row in range(self.result_shape[1]):
            for result, weights in zip((real, imag), self._weights(row, self.angles(row)), strict=True):
                result[:, row] = np.tensordot(x, np.maximum(np.abs(weights), floor), ((1, 2, 3), (1, 2, 3)))
        return [real, imag]

    def is_real_term(self, row: int) -> Mask:
        """Which terms of an output row, as [column, input row, input column], are left out of the imaginary part."""
        return np.zeros((self.result_shape[2], *self.input_real.shape[1:]), bool)

    def turns(self, row: int) -> tuple[Array, Array]:
        """The whole steps of 1 / H and 1 / W of a turn in each term of an output row."""
        _, height, width = self.input_real.shape
        return row * np.arange(height)[:, None], np.outer(range(self.result_shape[2]), range(width))[:, None]

    @property
    def full_turn(self) -> float:
        return -2 * np.pi if self.bound.get("inverse") else 2 * np.pi

    def angles(self, row: int) -> Array:
        """The angle of each term of an output row."""
        (_, height, width), (vertical, horizontal) = self.input_real.shape, self.turns(row)
        return np.asarray(self.full_turn * (vertical % height / height + horizontal % width / width))

    def _weights(self, row: int, angles: Array) -> list[Array]:
        """For the real and the imaginary part of an output row: [column, input row, input column, input part]."""
        cosines, sines = np.cos(angles, dtype=np.float64), np.sin(angles, dtype=np.float64)
        return _rotation(cosines, np.where(self.is_real_term(row), 0, sines), len(self.arguments))

    def sum_over_image(self, angles: Callable[[int], Array], summation: Summation | None = None) -> list[Value]:
        """Each result as one sum over its image, given the angles of each output row."""
        t, (count, height, width) = self.input_real.tape, self.result_shape
        x = stack([argument.cast(FLOAT64) for argument in self.arguments], 3).reshape((count, self.terms))
        weights = np.stack([self._weights(row, angles(row)) for row in range(height)], 1)
        real, imag = (t.constant(part, FLOAT64) for part in weights.reshape(2, height * width, self.terms))

        def without_real_terms(products: Value) -> Value:
            is_left_out = np.reshape([self.is_real_term(row) for row in range(height)], imag.shape)
            kept = p.where(t.constant(is_left_out, BOOL), 0, products.reshape((1, count, *imag.shape)))
            return p.Reduce(p.Combine.SUM)(kept)

        leaves_out = self.is_real_term(0).any() and has_special_values(self.input_real)
        results = (
            dense(x, real, summation=summation),
            dense(x, imag, summation=without_real_terms if leaves_out else summation),
        )
        return [result.reshape(self.result_shape).cast(FLOAT32) for result in results]

    def _along(self, axis: int, parts: list[Value]) -> list[Value]:
        t, size, count = parts[0].tape, parts[0].shape[axis], self.result_shape[axis]
        steps = np.outer(range(count), range(size)) % size
        angles = self.full_turn * steps / size
        sines = np.where(2 * steps % size, np.sin(angles), 0)
        x = stack([part.move_axis(axis, -1) for part in parts], 3)
        rows = x.reshape((x.shape[0] * x.shape[1], size * len(parts)))
        return [
            dense(rows, t.constant(weights.reshape(count, -1), FLOAT64))
            .reshape((*x.shape[:2], count))
            .move_axis(-1, axis)
            for weights in _rotation(np.cos(angles), sines, len(parts))
        ]


@tosa.operator("FFT2D", "Gives the two-dimensional Fourier transform of complex images, or its inverse.", since="0.60")
class Fft2d(Fourier):
    input_imag = Operand("N H W")
    inverse = Attribute(bool, False)


@tosa.operator("RFFT2D", "Gives the non-redundant half of the Fourier transform of real images.", since="0.60")
class Rfft2d(Fourier):
    output_axes = "[N, H, W / 2 + 1]"

    @property
    def result_shape(self) -> Shape:
        count, height, width = self.input_real.shape
        return count, height, width // 2 + 1

    def is_real_term(self, row: int) -> Mask:
        """Half turns have no sine, though floating point would give them one."""
        (_, height, width), (vertical, horizontal) = self.input_real.shape, self.turns(row)
        return np.asarray((2 * vertical % height == 0) & (2 * horizontal % width == 0) & self.since("0.80"))


def _rotation(cosines: Array, sines: Array, parts: int) -> list[Array]:
    """What the real and the imaginary part of a result take from the `parts` of an input, on a last axis."""
    return [np.stack(weights[:parts], -1) for weights in ((cosines, sines), (-sines, cosines))]
