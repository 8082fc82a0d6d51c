import numpy as np
import pytest

from opscope_engine import run
from opscope_engine.explain.trace import trace
from tests.building import computed, rules
from tests.engine.dialects.nnapi.shorthands import FLOATS, INTS, floats, ints, on_onnxruntime, operation

# The first two overlap by 0.6.
BOXES = np.array([[0, 0, 4, 4], [1, 0, 5, 4], [10, 10, 12, 12]])


def nms(kernel=0, limit=-1, threshold=0.1, batches=(0, 0, 0)):
    scores = floats([[1, 0.8], [1, 0.9], [1, 0.5]])
    inputs = [scores, floats(np.tile(BOXES, 2)), ints(batches), threshold, limit, kernel, 0.5, 0.5, 0.1]
    return operation("BOX_WITH_NMS_LIMIT", inputs, [FLOATS, FLOATS, INTS, INTS])


@pytest.mark.parametrize(
    ("case", "scores", "rows"),
    [
        (nms(), [0.9, 0.5], [1, 2]),
        (nms(kernel=1), [0.9, 0.5, 0.8 * 0.4], [1, 2, 0]),
        (nms(kernel=2), [0.9, 0.5, 0.8 * np.exp(-0.72)], [1, 2, 0]),
        (nms(limit=1), [0.9], [1]),
        (nms(batches=(0, 3, 3)), [0.8, 0.9, 0.5], [0, 1, 2]),
        (nms(threshold=0.95), [], []),
    ],
)
def test_suppression(case, scores, rows):
    result, boxes, classes, batches = computed(case)
    assert result == pytest.approx(scores)
    assert np.array_equal(boxes, BOXES[rows])
    assert (classes == 1).all()
    assert np.array_equal(batches, case.inputs["in2"][rows])


def test_suppression_falls_back_and_still_traces_to_its_operands():
    report = run(nms())
    assert report.engine == "mixed"
    assert "suppression" in next(iter(report.fallbacks.values()))
    assert "in1[1, 6]" in trace(report, "out1", (0, 2)).formula


def test_an_unknown_kernel_is_a_finding():
    assert rules(nms(kernel=3)) == ["UnknownCode"]


def test_boxes_are_moved_stretched_and_clipped_to_their_own_image():
    deltas = [[0.5, 0, 0, np.log(2), 0, 0, 0, 0]] * 2
    inputs = [floats([[2, 2, 6, 4]] * 2), floats(deltas), ints([0, 1]), floats([[20, 20], [3, 7]])]
    result = on_onnxruntime(operation("AXIS_ALIGNED_BBOX_TRANSFORM", inputs, [FLOATS]))
    assert result == pytest.approx(np.array([[4, 1, 8, 5, 2, 2, 6, 4], [4, 1, 7, 3, 2, 2, 6, 3]]))


@pytest.mark.parametrize("nchw", [False, True])
@pytest.mark.parametrize(("before", "wanted"), [(-1, [[2, 0, 6, 4], [6, 0, 10, 4]]), (2, [[2, 0, 6, 4]])])
def test_proposals_are_shifted_anchors(nchw, before, wanted):
    scores, deltas = np.reshape([0.8, 0.9, 0.1, 0.5], (1, 1, 4, 1)), np.zeros((1, 1, 4, 4))
    images = [floats(x.transpose(0, 3, 1, 2) if nchw else x) for x in (scores, deltas)]
    inputs = [*images, floats([[0, 0, 4, 4]]), floats([[16, 16]]), 8.0, 2.0, before, -1, 0.3, 1.0, nchw]
    _, boxes, _ = computed(operation("GENERATE_PROPOSALS", inputs, [FLOATS, FLOATS, INTS]))
    assert boxes.tolist() == wanted


@pytest.mark.parametrize(
    ("by_class", "scores", "classes"),
    [(True, [0.9, 0.8, 0.5], [0, 1, 1]), (False, [0.9, 0.1, 0.5, 0.2, 0, 0], [0, 1, 1, 0, 0, 0])],
)
def test_postprocessing(by_class, scores, classes):
    given = floats([[[0, 0.9, 0.1], [0, 0.7, 0.8], [0, 0.2, 0.5]]])
    anchors = floats([[2, 2, 4, 4], [2, 3, 4, 4], [11, 11, 2, 2]])
    inputs = [given, floats(np.zeros((1, 3, 4))), anchors, 1.0, 1.0, 1.0, 1.0, by_class, 3, 2, 3, 0.3, 0.5, False]
    results = computed(operation("DETECTION_POSTPROCESSING", inputs, [FLOATS, FLOATS, INTS, INTS]))
    assert results[0][0] == pytest.approx(scores)
    assert results[1][0, 0].tolist() == [0, 0, 4, 4]
    assert results[2][0].tolist() == classes
    assert results[3].item() == np.count_nonzero(scores)
