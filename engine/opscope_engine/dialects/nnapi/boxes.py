"""Boxes, which are [x1, y1, x2, y2] along the last axis.

Their arithmetic is float32, as in Android's reference: rounding a coordinate decides which cells or boxes are picked.
"""

from collections.abc import Iterator

import numpy as np

from opscope_engine.dialects.nnapi.base import F16, F32, I32, QUANT8, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.conditions import every, indices_below, not_empty, quantized_as, size_rule
from opscope_engine.dialects.nnapi.quantization import is_quantized, real, stored
from opscope_engine.ir.dtypes import FLOAT32, Array
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument, Port
from opscope_engine.opdef.signature import Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.layout import stack

Q16 = "TENSOR_QUANT16_ASYMM"
BOX_TYPES = TypeTable("T box real", f"{F32} {F32} FLOAT32", f"{F16} {F16} FLOAT16", f"{QUANT8} {Q16} FLOAT32")
_EIGHTH = 0.125


def single(x: Argument) -> Value:
    """The real numbers that an operand stands for, in float32."""
    return (real(x) if is_quantized(x) else x).cast(FLOAT32)


def columns(x: Value) -> list[Value]:
    """What lies at each index of the last axis."""
    moved = x.move_axis(-1, 0)
    return [moved[index] for index in range(x.shape[-1])]


def transform_boxes(boxes: Value, deltas: Value, image_sizes: Value) -> Value:
    """Moves and stretches boxes by [dx, dy, dw, dh], and clips them to [height, width]. Leading axes broadcast."""
    (x1, y1, x2, y2), (dx, dy, dw, dh), (height, width) = columns(boxes), columns(deltas), columns(image_sizes)

    def edges(low: Value, high: Value, move: Value, stretch: Value, limit: Value) -> list[Value]:
        centre, half = (low + high) / 2 + move * (high - low), p.exp(stretch) * (high - low) / 2
        return [p.minimum(p.maximum(edge, 0), limit) for edge in (centre - half, centre + half)]

    (left, right), (top, bottom) = edges(x1, x2, dx, dw, width), edges(y1, y2, dy, dh, height)
    return stack([left, top, right, bottom], left.rank)


def in_eighths(*ports: Port) -> Iterator[Finding]:
    """Quantised coordinates count eighths of a pixel."""
    for port in ports:
        yield from quantized_as(port, _EIGHTH)


def ordered_corners(boxes: Argument) -> Iterator[Finding]:
    if boxes.shape[1] == 4:
        corners = boxes.tape.evaluate(boxes)
        holds = np.asarray((corners[:, :2] <= corners[:, 2:]).all(axis=1))
        yield from every(boxes, holds, "ends before it starts", rule="BoxInverted", needs="x1 <= x2 and y1 <= y2")


def random_boxes(boxes: Argument, random: Random, height: float = 16, width: float = 16) -> Array:
    """Stored values of boxes that lie within an image."""
    corners = np.sort(random.random((boxes.size // 4, 2, 2)), axis=1) * [width, height]
    return np.asarray(corners / _EIGHTH if is_quantized(boxes) else corners).reshape(boxes.shape)


@nnapi.operator("AXIS_ALIGNED_BBOX_TRANSFORM", "Moves and stretches each box once per class, within its image.")
class AxisAlignedBboxTransform(NnapiOperator):
    boxes = Operand("box 4", "box")
    deltas = Operand("box coordinate")
    batches = Operand("box", I32)
    image_info = Operand("N 2", "box")
    output = Result("box coordinate", "box")
    types = BOX_TYPES

    def shape_findings(self) -> Iterator[Finding]:
        count = self.deltas.shape[1]
        yield from size_rule(self.deltas, 1, count > 0 and count % 4 == 0, "4 for each class")
        yield from in_eighths(self.boxes, self.image_info, self.output)
        yield from list(not_empty(self.image_info)) or indices_below(self.batches, self.image_info.shape[0], "images")
        yield from ordered_corners(self.boxes)

    def suggest(self, argument: Argument, random: Random) -> Range | Array | None:
        if argument is self.boxes:
            return random_boxes(argument, random)
        if argument is self.image_info:
            return (128, 256) if is_quantized(argument) else (16, 32)
        return (0, self.image_info.shape[0] - 1) if argument is self.batches else None

    def lower(self, t: Tape) -> Value:
        count, coordinates = self.deltas.shape
        boxes = single(self.boxes).reshape((count, 1, 4))
        deltas = single(self.deltas).reshape((count, coordinates // 4, 4))
        image_sizes = p.Take(0)(single(self.image_info), self.batches).reshape((count, 1, 2))
        return stored(transform_boxes(boxes, deltas, image_sizes).reshape(self.deltas.shape), self.output)
