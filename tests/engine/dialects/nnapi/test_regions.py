import math
from itertools import product

import numpy as np
import pytest

from tests.building import declared, given, rules
from tests.engine.dialects.nnapi.shorthands import (
    FLOATS,
    floats,
    ints,
    on_onnxruntime,
    operation,
    unaffected_outside_sources,
)

IMAGE = np.random.default_rng(0).normal(size=(2, 7, 9, 2)).astype(np.float32)
BOXES = np.array([[0, 0, 18, 14], [3, 2.5, 11.5, 12], [6, 6, 6.5, 6], [18, 14, 18, 14]], np.float32)
BATCHES = [1, 0, 1, 0]


def regional(op, *samples, boxes=BOXES, batches=BATCHES, nchw=False):
    image = IMAGE.transpose(0, 3, 1, 2) if nchw else IMAGE
    return operation(op, [floats(image), floats(boxes), ints(batches), 2, 3, 2.0, 2.0, *samples, nchw], [FLOATS])


def bilinear(image, y, x):
    rows = np.array([np.interp(x, range(len(row)), row) for row in image])
    return np.interp(y, range(len(rows)), rows)


def sample_points(start, end, bins, number, count):
    step = max(end - start, 1) / bins
    count = count or math.ceil(step)
    return start + step * (number + (np.arange(count) + 0.5) / count)


@pytest.mark.parametrize("samples", [(0, 0), (1, 4), (3, 0)])
@pytest.mark.parametrize("nchw", [False, True])
def test_roi_align_averages_bilinear_samples(samples, nchw):
    result = on_onnxruntime(regional("ROI_ALIGN", *samples, nchw=nchw))
    result = result.transpose(0, 2, 3, 1) if nchw else result
    for region, row, column, channel in np.ndindex(4, 2, 3, 2):
        x1, y1, x2, y2 = BOXES[region] / 2
        points = product(sample_points(y1, y2, 2, row, samples[0]), sample_points(x1, x2, 3, column, samples[1]))
        wanted = np.mean([bilinear(IMAGE[BATCHES[region], :, :, channel], y, x) for y, x in points])
        assert result[region, row, column, channel] == pytest.approx(wanted, abs=1e-5)


def bin_slice(start, end, bins, number):
    start, end = int(start + 0.5), int(end + 0.5)
    length = end - start + 1
    return slice(start + number * length // bins, start - (-(number + 1) * length // bins))


def test_roi_pooling_takes_each_bins_maximum_and_zero_for_an_empty_bin():
    result = on_onnxruntime(regional("ROI_POOLING"))
    for region, row, column, channel in np.ndindex(4, 2, 3, 2):
        x1, y1, x2, y2 = BOXES[region] / 2
        cells = IMAGE[BATCHES[region], bin_slice(y1, y2, 2, row), bin_slice(x1, x2, 3, column), channel]
        assert result[region, row, column, channel] == (cells.max() if cells.size else 0)


def test_no_regions_give_an_empty_result():
    assert on_onnxruntime(regional("ROI_ALIGN", 0, 0, boxes=np.zeros((0, 4)), batches=[])).shape == (0, 2, 3, 2)


@pytest.mark.parametrize("case", [regional("ROI_ALIGN", 0, 0), regional("ROI_POOLING")])
def test_a_region_depends_only_on_its_sources(case):
    assert unaffected_outside_sources(case, (1, 0, 2, 1), in0=99, in1=[0, 0, 18, 14], in2=1)


@pytest.mark.parametrize(
    ("box", "batch", "rule"),
    [([0, 0, 4, 4], 2, "IndexOutOfRange"), ([4, 0, 2, 4], 0, "BoxInverted"), ([0, 0, 4, 15], 0, "RegionOutsideImage")],
)
def test_a_malformed_region_is_a_finding(box, batch, rule):
    assert rules(regional("ROI_POOLING", boxes=[box], batches=[batch])) == [rule]


def test_quantised_boxes_count_eighths():
    q8 = "TENSOR_QUANT8_ASYMM"
    image, boxes = given(q8, [[[[1]]]], scale=1), given("TENSOR_QUANT16_ASYMM", [[0, 0, 1, 1]], scale=0.25)
    case = operation("ROI_POOLING", [image, boxes, ints([0]), 1, 1, 1.0, 1.0, False], [declared(q8, scale=1)])
    assert rules(case) == ["WrongQuantization"]


def test_a_keypoint_is_the_top_of_a_quadratic():
    y, x = np.mgrid[:4, :4]
    heatmap = 5 - (x - 1.25) ** 2 - 2 * (y - 2.125) ** 2 + 0.5 * (x - 1.25) * (y - 2.125)
    inputs = [floats(heatmap.reshape(1, 1, 4, 4)), floats([[10, 20, 18, 36]]), True]
    score, point = on_onnxruntime(operation("HEATMAP_MAX_KEYPOINT", inputs, [FLOATS] * 2))
    assert score.item() == pytest.approx(5)
    assert point.ravel() == pytest.approx([10 + 1.75 * 2, 20 + 2.625 * 4])


def test_a_flat_heatmap_peaks_at_its_first_cell():
    inputs = [floats(np.ones((1, 2, 2, 1))), floats([[0, 0, 8, 8]]), False]
    score, point = on_onnxruntime(operation("HEATMAP_MAX_KEYPOINT", inputs, [FLOATS] * 2))
    assert (score.item(), point.ravel().tolist()) == (1, [2, 2])
