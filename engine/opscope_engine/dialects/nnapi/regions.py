"""Operations that shrink regions of an image to one size.

Every bin gets as many cells as the largest region could need, so that no shape depends on the regions' values.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from opscope_engine.dialects.nnapi.base import I32, nnapi
from opscope_engine.dialects.nnapi.boxes import BOX_TYPES, columns, in_eighths, ordered_corners, random_boxes, single
from opscope_engine.dialects.nnapi.conditions import every, indices_below, not_empty, positive
from opscope_engine.dialects.nnapi.quantization import quantization_of, real, same_quantization, stored
from opscope_engine.dialects.nnapi.windows import ImageOperator
from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import FLOAT32, FLOAT64, INT32, Array
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Operand, Result, Scalar
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.indexing import gather
from opscope_engine.tape.formulas.reduction import reduce
from opscope_engine.tape.primitives import Combine, Rounding
from opscope_engine.tape.roles import Role

# The work is laid out as [region, bin row, cell row, bin column, cell column, channel].
_CELL_AXES = (2, 4)
# A float16 corner on the image's edge may land just past it.
_EDGE_SLACK = 1 + 2**-9


class Extent(NamedTuple):
    """The regions along one axis of the image, in its pixels."""

    start: Value
    end: Value
    size: int
    bins: int
    cell_axis: int

    def bin_numbers(self) -> Value:
        return self._numbers(self.bins, self.cell_axis - 1)

    def cell_numbers(self, count: int) -> Value:
        return self._numbers(count, self.cell_axis)

    def _numbers(self, count: int, axis: int) -> Value:
        limits.TENSOR_ELEMENTS.enforce(count, f"a region of {count:,} cells")
        return self.start.tape.constant(np.arange(count).reshape((count, *(1,) * (4 - axis))), FLOAT32)


class Regional(ImageOperator):
    input = Operand("N IH IW C")
    boxes = Operand("region 4", "box")
    batches = Operand("region", I32)
    output_h = Scalar(int, "INT32")
    output_w = Scalar(int, "INT32")
    stride_h = Scalar(float, "real")
    stride_w = Scalar(float, "real")
    output = Result("region OH OW C")
    types = BOX_TYPES

    @property
    def image_size(self) -> tuple[int, ...]:
        return self.nhwc_shape(self.input.shape)[1:3]

    def shape_findings(self) -> Iterator[Finding]:
        premises = [
            *not_empty(self.input),
            *within("output_h", self.output_h, 1, rule="ParameterNotPositive"),
            *within("output_w", self.output_w, 1, rule="ParameterNotPositive"),
            *positive(self, "stride_h stride_w", rule="ParameterNotPositive"),
            *in_eighths(self.boxes),
        ]
        yield from premises or self.region_findings()

    def region_findings(self) -> Iterator[Finding]:
        yield from indices_below(self.batches, self.input.shape[0], "images")
        yield from ordered_corners(self.boxes)
        if self.boxes.shape[1] == 4:
            height, width = self.image_size[0] * self.stride_h, self.image_size[1] * self.stride_w
            corners = self.boxes.tape.evaluate(single(self.boxes))
            is_inside = (corners >= 0) & (corners <= np.multiply([width, height] * 2, _EDGE_SLACK))
            problem = f"reaches outside the image, which is {width:g} wide and {height:g} high"
            needs = "0 <= x <= IW * stride_w and 0 <= y <= IH * stride_h"
            yield from every(
                self.boxes, np.asarray(is_inside.all(axis=1)), problem, rule="RegionOutsideImage", needs=needs
            )

    def suggest(self, argument: Argument, random: Random) -> Range | Array | None:
        if argument is self.boxes:
            height, width = self.image_size
            return random_boxes(argument, random, height * self.stride_h, width * self.stride_w)
        return (0, self.input.shape[0] - 1) if argument is self.batches else None

    def extents(self) -> tuple[Extent, Extent]:
        x1, y1, x2, y2 = (edge.reshape((edge.size, 1, 1, 1, 1)) for edge in columns(single(self.boxes)))
        (height, width), down, across = self.image_size, 1 / self.stride_h, 1 / self.stride_w
        return (
            Extent(y1 * down, y2 * down, height, self.output_h, _CELL_AXES[0]),
            Extent(x1 * across, x2 * across, width, self.output_w, _CELL_AXES[1]),
        )

    def pixels(self, image: Value, rows: Value, columns: Value) -> Value:
        batches = self.batches.reshape((self.batches.size, 1, 1, 1, 1))
        return gather(image, (batches, rows, columns))


class Samples(NamedTuple):
    """Points along one axis: the pixel on either side of each with its weight, and how many points count."""

    neighbours: tuple[tuple[Value, Value], ...]
    counts: Value
    is_counted: Value


def _samples(extent: Extent, ratio: int) -> Samples:
    t, last = extent.start.tape, extent.size - 1
    step = p.maximum(extent.end - extent.start, 1) / extent.bins
    most = ratio or extent.size // extent.bins + 1
    counts = t.constant(ratio, FLOAT32).broadcast_to(step.shape) if ratio else p.minimum(p.ceil(step), most)
    gap, numbers = step / counts, extent.cell_numbers(most)
    points = p.minimum(step * extent.bin_numbers() + extent.start + gap / 2 + gap * numbers, last)
    before = p.floor(points)
    share = _for_channels((points - before).cast(FLOAT64))
    return Samples(((before, 1 - share), (p.minimum(before + 1, last), share)), counts, numbers < counts)


def _for_channels(x: Value) -> Value:
    return x.reshape((*x.shape, 1))


@nnapi.operator("ROI_ALIGN", "Shrinks each region to one size by averaging bilinear samples.")
class RoiAlign(Regional):
    samples_h = Scalar(int, "INT32")
    samples_w = Scalar(int, "INT32")
    forms = ("input boxes batches output_h output_w stride_h stride_w samples_h samples_w layout",)

    def shape_findings(self) -> Iterator[Finding]:
        yield from within("samples_h", self.samples_h, 0, rule="SamplingRatioNegative")
        yield from within("samples_w", self.samples_w, 0, rule="SamplingRatioNegative")
        yield from super().shape_findings()

    def lower(self, t: Tape) -> Value:
        image = self.to_nhwc(real(self.input))
        down, across = map(_samples, self.extents(), (self.samples_h, self.samples_w))
        a, b, c, d = (
            self.pixels(image, rows, columns) * (row_weight * column_weight)
            for rows, row_weight in down.neighbours
            for columns, column_weight in across.neighbours
        )
        samples = p.where(_for_channels(down.is_counted & across.is_counted), a + b + c + d, 0)
        counts = (down.counts * across.counts).cast(FLOAT64).reshape((self.batches.size, 1, 1, 1))
        average = reduce(samples, _CELL_AXES, Combine.SUM) / counts.playing(Role.DIVISOR)
        return self.from_nhwc(stored(average, self.output))


def _cells(extent: Extent) -> tuple[Value, Value]:
    """The pixels of each bin along one axis, the last repeated to fill the room, and whether the bin has any."""
    start, end = (edge.cast(INT32, Rounding.NEAREST_AWAY).cast(FLOAT32) for edge in (extent.start, extent.end))
    step, numbers = p.maximum(end - start + 1, 1) / extent.bins, extent.bin_numbers()
    first, stop = p.floor(step * numbers + start), p.minimum(p.ceil(step * (numbers + 1) + start), extent.size)
    most = min((extent.size + 1) // extent.bins + 2, extent.size)
    return p.minimum(first + extent.cell_numbers(most), stop - 1), first < stop


@nnapi.operator("ROI_POOLING", "Shrinks each region to one size by taking the largest value in each bin.")
class RoiPooling(Regional):
    forms = ("input boxes batches output_h output_w stride_h stride_w layout",)

    def shape_findings(self) -> Iterator[Finding]:
        yield from same_quantization(self.input, self.output)
        yield from super().shape_findings()

    def lower(self, t: Tape) -> Value:
        (rows, has_rows), (columns, has_columns) = map(_cells, self.extents())
        pixels = self.pixels(self.to_nhwc(self.input), rows, columns)
        zero = t.constant(quantization_of(self.input).zero_point, pixels.dtype).playing(Role.PADDING_FILL)
        cells = p.where(_for_channels(has_rows & has_columns), pixels, zero)
        return self.from_nhwc(reduce(cells, _CELL_AXES, Combine.MAX))
