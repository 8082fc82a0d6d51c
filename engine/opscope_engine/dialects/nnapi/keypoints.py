"""Finding the peak of a heatmap."""

from collections.abc import Iterator, Sequence

from opscope_engine.dialects.nnapi.base import nnapi
from opscope_engine.dialects.nnapi.boxes import BOX_TYPES, columns, in_eighths, ordered_corners, random_boxes, single
from opscope_engine.dialects.nnapi.conditions import not_empty, size_rule
from opscope_engine.dialects.nnapi.quantization import stored
from opscope_engine.dialects.nnapi.windows import ImageOperator
from opscope_engine.ir.dtypes import FLOAT16, FLOAT32, Array
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Random
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Operand, Result
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.indexing import counting, gather
from opscope_engine.tape.formulas.layout import stack
from opscope_engine.tape.formulas.reduction import arg_extreme
from opscope_engine.tape.primitives import Combine

_LONGEST_STEP = 1.5


@nnapi.operator("HEATMAP_MAX_KEYPOINT", "Finds each heatmap's peak to a fraction of a pixel and places it in its box.")
class HeatmapMaxKeypoint(ImageOperator):
    input = Operand("box size size keypoint")
    boxes = Operand("box 4", "box")
    output_scores = Result("box keypoint")
    output_points = Result("box keypoint 2", "box")
    forms = ("input boxes layout",)
    types = BOX_TYPES

    def shape_findings(self) -> Iterator[Finding]:
        yield from list(not_empty(self.input)) or size_rule(self.input, 2, self.input.shape[2] >= 2, "at least 2")
        yield from in_eighths(self.boxes, self.output_points)
        yield from ordered_corners(self.boxes)

    def suggest(self, argument: Argument, random: Random) -> Array | None:
        return random_boxes(argument, random) if argument is self.boxes else None

    def lower(self, t: Tape) -> Sequence[Value]:
        t.enforce_limits([self.input.index])
        maps = self.to_nhwc(single(self.input))
        count, size, _, keypoints = maps.shape
        peak = arg_extreme(maps.reshape((count, size * size, keypoints)), 1, Combine.MAX, propagate_nan=False)
        row = peak / size
        column = peak - row * size

        def around(centre: Value) -> list[Value]:
            """Mirrored at the edges."""
            return [abs(centre - 1), centre, size - 1 - abs(size - 2 - centre)]

        box, keypoint = counting(t, peak.shape, 0), counting(t, peak.shape, 1)
        patch = [[gather(maps, (box, y, x, keypoint)) for x in around(column)] for y in around(row)]
        dx, dy, score = _refine(patch, 1e-3 if self.input.dtype is FLOAT16 else 1e-5)
        x1, y1, x2, y2 = columns(single(self.boxes).reshape((count, 1, 4)))
        x = (column.cast(FLOAT32) + dx + 0.5) / size * (x2 - x1) + x1
        y = (row.cast(FLOAT32) + dy + 0.5) / size * (y2 - y1) + y1
        return stored(score, self.output_scores), stored(stack([x, y], 2), self.output_points)


def _refine(patch: list[list[Value]], flatness: float) -> tuple[Value, Value, Value]:
    """One Newton step from the centre of a 3 x 3 patch, and the height there of the quadratic fitted to it."""
    (north_west, north, north_east), (west, centre, east), (south_west, south, south_east) = patch
    slope_x, slope_y = (east - west) / 2, (south - north) / 2
    xx, yy = west - 2 * centre + east, north - 2 * centre + south
    xy = (south_east - south_west - north_east + north_west) / 4
    determinant = xx * yy - xy * xy
    is_flat = abs(determinant) < flatness + flatness * (xx * yy)
    dx = p.where(is_flat, 0, (xy * slope_y - yy * slope_x) / determinant)
    dy = p.where(is_flat, 0, (xy * slope_x - xx * slope_y) / determinant)
    shortening = _LONGEST_STEP / p.maximum(p.maximum(abs(dx), abs(dy)), _LONGEST_STEP)
    dx, dy = dx * shortening, dy * shortening
    return dx, dy, centre + slope_x * dx + slope_y * dy + ((xx * dx + xy * dy) * dx + (xy * dx + yy * dy) * dy) / 2
