"""The region proposals of a two-stage detector."""

from collections.abc import Iterator, Sequence

import numpy as np

from opscope_engine.dialects.nnapi.base import F16, F32, I32, QUANT8, nnapi
from opscope_engine.dialects.nnapi.boxes import Q16, in_eighths, ordered_corners, random_boxes, single, transform_boxes
from opscope_engine.dialects.nnapi.conditions import not_empty, size_rule
from opscope_engine.dialects.nnapi.quantization import is_quantized, same_quantization, stored
from opscope_engine.dialects.nnapi.suppression import FALLBACK_REASON, Kept, best_first, hard, suppress
from opscope_engine.dialects.nnapi.windows import ImageOperator
from opscope_engine.ir.dtypes import FLOAT32, INT32, Array
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument, Port
from opscope_engine.opdef.signature import Operand, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.formulas.indexing import gather


@nnapi.operator("GENERATE_PROPOSALS", "Fits anchors to every pixel and keeps the best boxes that do not overlap.")
class GenerateProposals(ImageOperator):
    scores = Operand("N H W anchor")
    deltas = Operand("N H W coordinate")
    anchors = Operand("anchor 4", "anchor")
    image_info = Operand("N 2", "box")
    stride_h = Scalar(float, "real")
    stride_w = Scalar(float, "real")
    max_before_nms = Scalar(int, "INT32")
    max_after_nms = Scalar(int, "INT32")
    iou_threshold = Scalar(float, "real")
    min_size = Scalar(float, "real")
    output_scores = Result("proposal")
    output_boxes = Result("proposal 4", "box")
    output_batches = Result("proposal", I32)
    forms = (
        "scores deltas anchors image_info stride_h stride_w max_before_nms max_after_nms iou_threshold min_size layout",
    )
    types = TypeTable(
        "T anchor box real",
        f"{F32} {F32} {F32} FLOAT32",
        f"{F16} {F16} {F16} FLOAT16",
        f"{QUANT8} TENSOR_QUANT16_SYMM {Q16} FLOAT32",
    )

    def axes(self, port: Port) -> tuple[str, ...]:
        axes = super().axes(port)
        return (axes[0], axes[3], *axes[1:3]) if port.slot in ("scores", "deltas") and self.layout else axes

    def shape_findings(self) -> Iterator[Finding]:
        axis, wanted = 1 if self.layout else 3, 4 * self.anchors.shape[0]
        yield from size_rule(self.deltas, axis, self.deltas.shape[axis] == wanted, f"{wanted}, 4 for each anchor")
        yield from not_empty(self.scores)
        yield from in_eighths(self.anchors, self.image_info, self.output_boxes)
        yield from same_quantization(self.scores, self.output_scores)
        yield from ordered_corners(self.anchors)

    def suggest(self, argument: Argument, random: Random) -> Range | Array | None:
        if argument is self.image_info:
            return (128, 256) if is_quantized(argument) else (16, 32)
        return random_boxes(argument, random) if argument is self.anchors else None

    def boxes(self, t: Tape) -> Value:
        """[N, H * W * anchor, 4]"""
        deltas = self.to_nhwc(single(self.deltas))
        (images, height, width, _), anchors = deltas.shape, self.anchors.shape[0]
        down = t.constant(np.arange(height).reshape(-1, 1, 1, 1) * [0, 1, 0, 1], FLOAT32) * self.stride_h
        across = t.constant(np.arange(width).reshape(-1, 1, 1) * [1, 0, 1, 0], FLOAT32) * self.stride_w
        count = height * width * anchors
        placed = (single(self.anchors) + (down + across)).reshape((count, 4))
        return transform_boxes(
            placed, deltas.reshape((images, count, 4)), single(self.image_info).reshape((images, 1, 2))
        )

    def pick(self, boxes: Array, scores: Array, image_size: Array) -> list[Kept]:
        with np.errstate(all="ignore"):
            sizes = boxes[:, 2:] - boxes[:, :2]
            is_candidate = ((sizes > self.min_size) & (boxes[:, :2] + sizes / 2 < image_size[::-1])).all(axis=1)
        if self.max_before_nms > 0:
            is_candidate[best_first(scores)[self.max_before_nms :]] = False
        return suppress(boxes, scores, is_candidate, hard(self.iou_threshold), self.max_after_nms)

    def lower(self, t: Tape) -> Sequence[Value]:
        t.fall_back(FALLBACK_REASON)
        t.enforce_limits([self.deltas.index])
        boxes = self.boxes(t)
        scores, real_scores = (self.to_nhwc(x).reshape(boxes.shape[:2]) for x in (self.scores, single(self.scores)))
        by_image = map(self.pick, t.read(boxes), t.read(real_scores), t.read(single(self.image_info)))
        kept = np.array([(image, each.box) for image, picked in enumerate(by_image) for each in picked]).reshape(-1, 2)
        places = t.constant(kept[:, 0], INT32), t.constant(kept[:, 1])
        return gather(scores, places), stored(gather(boxes, places), self.output_boxes), places[0]
