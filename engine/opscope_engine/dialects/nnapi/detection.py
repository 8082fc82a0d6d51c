"""Operations that pick the best of many scored boxes. Python picks; primitives then take the results."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from opscope_engine.dialects.nnapi.base import FLOATS_WITH_SCALAR, I32, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.boxes import BOX_TYPES, columns, in_eighths, random_boxes, single
from opscope_engine.dialects.nnapi.conditions import not_empty, positive, size_rule
from opscope_engine.dialects.nnapi.quantization import same_quantization, stored
from opscope_engine.dialects.nnapi.suppression import (
    FALLBACK_REASON,
    Kept,
    best_first,
    hard,
    suppress,
    suppress_by_class,
)
from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import BOOL, FLOAT32, INT32, Array
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Operand, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.indexing import counting, gather
from opscope_engine.tape.formulas.layout import stack

_HARD, _LINEAR, _GAUSSIAN = range(3)


@nnapi.operator("BOX_WITH_NMS_LIMIT", "Keeps each class's best boxes, and drops or weakens those that overlap them.")
class BoxWithNmsLimit(NnapiOperator):
    scores = Operand("box class")
    boxes = Operand("box coordinate", "box")
    batches = Operand("box", I32)
    score_threshold = Scalar(float, "real")
    max_detections = Scalar(int, "INT32")
    kernel = Scalar(int, "INT32", meanings={_HARD: "HARD", _LINEAR: "LINEAR", _GAUSSIAN: "GAUSSIAN"})
    iou_threshold = Scalar(float, "real")
    sigma = Scalar(float, "real")
    nms_score_threshold = Scalar(float, "real")
    output_scores = Result("detection")
    output_boxes = Result("detection 4", "box")
    output_classes = Result("detection", I32)
    output_batches = Result("detection", I32)
    types = BOX_TYPES

    def shape_findings(self) -> Iterator[Finding]:
        classes = self.scores.shape[1]
        yield from size_rule(self.scores, 1, classes > 1, "at least 2: the background and one class")
        yield from size_rule(self.boxes, 1, self.boxes.shape[1] == 4 * classes, f"{4 * classes}, 4 for each class")
        yield from in_eighths(self.boxes, self.output_boxes)
        yield from same_quantization(self.scores, self.output_scores)

    def suggest(self, argument: Argument, random: Random) -> Range | Array | None:
        if argument is self.boxes:
            return random_boxes(argument, random)
        return (0, 0) if argument is self.batches else None

    def decay(self, overlap: Array) -> Array:
        if self.kernel == _GAUSSIAN:
            return np.asarray(np.exp(-overlap * overlap / self.sigma))
        return np.where(overlap < self.iou_threshold, 1, 1 - overlap if self.kernel == _LINEAR else 0)

    def pick(self, boxes: Array, scores: Array, batches: Array) -> Iterator[Kept]:
        """Image by image, where an image's boxes are neighbours, and within it by class."""
        limit = self.max_detections
        for _, run in groupby(range(len(batches)), batches.item):
            rows = list(run)
            kept = suppress_by_class(
                boxes[rows], scores[rows], self.score_threshold, self.decay, limit, self.nms_score_threshold
            )
            for each in sorted(kept if limit < 0 else kept[:limit], key=lambda each: each.label):
                yield each._replace(box=rows[each.box])

    def lower(self, t: Tape) -> Sequence[Value]:
        t.fall_back(FALLBACK_REASON)
        scores, by_class = single(self.scores), (*self.scores.shape, 4)
        before = t.read(scores)
        kept = list(self.pick(t.read(single(self.boxes)).reshape(by_class), before, self.batches.read()))
        rows, labels = t.constant([each.box for each in kept]), t.constant([each.label for each in kept], INT32)
        decays = [each.score / float(before[each.box, each.label]) if each.score else 0 for each in kept]
        return (
            stored(gather(scores, (rows, labels)) * t.constant(decays, FLOAT32), self.output_scores),
            gather(self.boxes.reshape(by_class), (rows, labels)),
            labels,
            p.Take(0)(self.batches, rows),
        )


@nnapi.operator("DETECTION_POSTPROCESSING", "Decodes boxes from anchors and keeps the best that do not overlap.")
class DetectionPostprocessing(NnapiOperator):
    scores = Operand("N anchor class")
    deltas = Operand("N anchor encoding")
    anchors = Operand("anchor 4")
    scale_y = Scalar(float, "real")
    scale_x = Scalar(float, "real")
    scale_h = Scalar(float, "real")
    scale_w = Scalar(float, "real")
    by_class = Scalar(bool, "BOOL", meanings={False: "fast NMS", True: "regular NMS"})
    max_detections = Scalar(int, "INT32")
    max_classes_per_detection = Scalar(int, "INT32")
    max_detections_per_class = Scalar(int, "INT32")
    score_threshold = Scalar(float, "real")
    iou_threshold = Scalar(float, "real")
    background_in_labels = Scalar(bool, "BOOL")
    output_scores = Result("N detection")
    output_boxes = Result("N detection 4")
    output_classes = Result("N detection", I32)
    output_counts = Result("N", I32)
    types = TypeTable("T real", *FLOATS_WITH_SCALAR)

    def shape_findings(self) -> Iterator[Finding]:
        yield from size_rule(self.scores, 2, self.scores.shape[2] > 1, "at least 2: the background and one class")
        yield from size_rule(self.deltas, 2, self.deltas.shape[2] >= 4, "at least 4")
        yield from not_empty(self.scores)
        yield from positive(self, "scale_y scale_x scale_h scale_w", rule="ParameterNotPositive")
        yield from positive(self, "score_threshold iou_threshold", rule="ThresholdNegative", or_zero=True)
        for name in ("max_detections", "max_detections_per_class" if self.by_class else "max_classes_per_detection"):
            yield from within(name, getattr(self, name), 1, rule="ParameterNotPositive")

    def decode(self) -> Value:
        """[N, anchor, 4], as [y1, x1, y2, x2]."""
        (y, x, height, width), (dy, dx, dh, dw) = columns(single(self.anchors)), columns(single(self.deltas)[:, :, :4])
        y, x = y + height * dy / self.scale_y, x + width * dx / self.scale_x
        down, across = height * p.exp(dh / self.scale_h) / 2, width * p.exp(dw / self.scale_w) / 2
        return stack([y - down, x - across, y + down, x + across], 2)

    def pick(self, boxes: Array, scores: Array) -> list[Kept]:
        decay, threshold = hard(self.iou_threshold), self.score_threshold
        if self.by_class:
            boxes = np.broadcast_to(boxes[:, None], (*scores.shape, 4))
            kept = suppress_by_class(boxes, scores, threshold, decay, self.max_detections_per_class)
            return kept[: self.max_detections]
        best = scores[:, 1:].max(axis=1)
        return [
            each._replace(label=int(label))
            for each in suppress(boxes, best, best > threshold, decay, self.max_detections)
            for label in 1 + best_first(scores[each.box, 1:])[: self.max_classes_per_detection]
        ]

    def lower(self, t: Tape) -> Sequence[Value]:
        t.fall_back(FALLBACK_REASON)
        boxes = self.decode()
        shape = (self.scores.shape[0], self.max_detections * (1 if self.by_class else self.max_classes_per_detection))
        limits.TENSOR_ELEMENTS.enforce(4 * shape[0] * shape[1], f"a list of {shape[1]:,} detections")
        anchors, labels = np.zeros((2, *shape), np.int64)
        for image, kept in enumerate(map(self.pick, t.read(boxes), self.scores.read())):
            for number, each in enumerate(kept):
                anchors[image, number], labels[image, number] = each.box, each.label
        is_used = labels > 0
        used, place = t.constant(is_used, BOOL), (counting(t, shape, 0), t.constant(anchors))
        return (
            p.where(used, gather(self.scores, (*place, t.constant(labels))), 0),
            stored(p.where(used.reshape((*shape, 1)), gather(boxes, place), 0), self.output_boxes),
            t.constant(labels if self.background_in_labels else labels - is_used, INT32),
            t.constant(is_used.sum(axis=1), INT32),
        )
