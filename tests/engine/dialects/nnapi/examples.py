"""A worked example of each signature of NNAPI's ordinary operations."""

from dataclasses import replace
from functools import partial

import numpy as np

from tests.building import declared, given
from tests.engine.dialects.nnapi import shorthands

F32, I32, BOOL8 = "TENSOR_FLOAT32", "TENSOR_INT32", "TENSOR_BOOL8"
Q8, SIGNED = "TENSOR_QUANT8_ASYMM", "TENSOR_QUANT8_ASYMM_SIGNED"
floats, ints, bools = partial(given, F32), partial(given, I32), partial(given, BOOL8)
OMITTED = replace(declared(I32, [None]), is_omitted=True)
SAME, VALID = 1, 2


def q8(values, scale=0.5, zero_point=10):
    return given(Q8, values, scale=scale, zero_point=zero_point)


def q8_result(scale=0.5, zero_point=10):
    return declared(Q8, scale=scale, zero_point=zero_point)


def image(rows):
    return np.array(rows)[None, :, :, None]


def operation(op, *operands, to=None):
    """A plain number is a scalar operand. The result is like the first tensor, of any shape, unless `to` says."""
    if to is None:
        to = replace(next(x for x in operands if getattr(x, "type_name", "").startswith("TENSOR")), shape=None)
    return shorthands.operation(op, operands, to if isinstance(to, list) else [to])


SQUARE, GRID = image([[1, 2], [3, 4]]), [[1, 2, 3], [4, 5, 6]]
ONES, BIAS, TRUTH = floats(np.ones((1, 2, 2, 1))), floats([1]), declared(BOOL8)
LOW, HIGH = ints([1, 2, 3]), ints([2])

EXAMPLES = [
    (operation("ADD", floats([[1], [5]]), floats([-3, 2]), 3), [[0, 3], [2, 6]]),
    (operation("SUB", q8([20, 12]), q8([4, 8], 1, 0), 0, to=q8_result(0.25, 100)), [104, 72]),
    (operation("MUL", ints([70_001, -3]), ints([30_001]), 0), [2_100_100_001, -90_003]),
    (operation("MUL", q8([14, 250]), q8([16]), 0, to=q8_result(1, 0)), [6, 255]),
    (operation("DIV", ints([7, -7, 7, -7, -6, 5]), ints([2, 2, -2, -2, 2, 0]), 0), [3, -4, -4, 3, -3, 0]),
    (operation("DIV", floats([1, -6]), floats([4]), 2), [0.25, -1]),
    (operation("MAXIMUM", q8([12, 30]), q8([3], 1, 0), to=q8_result(1, 1)), [4, 11]),
    (operation("MINIMUM", LOW, HIGH), [1, 2, 2]),
    (operation("POW", floats([-2, 4]), floats([3, 0.5])), [-8, 2]),
    (operation("ABS", ints([-2, 3])), [2, 3]),
    (operation("NEG", floats([-2, 3])), [2, -3]),
    (operation("FLOOR", floats([-1.5, 1.5])), [-2, 1]),
    (operation("EXP", floats([1])), [np.e]),
    (operation("LOG", floats([np.e])), [1]),
    (operation("SIN", floats([np.pi / 6])), [0.5]),
    (operation("SQRT", floats([9])), [3]),
    (operation("RSQRT", q8([18, 10]), to=q8_result(0.125, 0)), [4, 255]),
    (operation("RELU", q8([3, 30])), [10, 30]),
    (operation("RELU1", floats([-3, 0.5, 3])), [-1, 0.5, 1]),
    (operation("RELU6", q8([3, 15, 30])), [10, 15, 22]),
    (operation("LOGISTIC", q8([10, 255]), to=q8_result(1 / 256, 0)), [128, 255]),
    (operation("TANH", given(SIGNED, [0, -99], scale=1), to=declared(SIGNED, scale=1 / 128)), [0, -128]),
    (operation("HARD_SWISH", floats([-4, 1.5, 4])), [0, 1.125, 4]),
    (operation("ELU", floats([-1, 2]), 2.0), [2 / np.e - 2, 2]),
    (operation("PRELU", floats([[-4], [4]]), floats([0.5, 2])), [[-2, -8], [4, 4]]),
    (operation("EQUAL", q8([10, 3], 0.1, 0), q8([1], 1, 0), to=TRUTH), [True, False]),
    (operation("NOT_EQUAL", LOW, HIGH, to=TRUTH), [True, False, True]),
    (operation("GREATER", bools([True, False]), bools([False])), [True, False]),
    (operation("GREATER_EQUAL", LOW, HIGH, to=TRUTH), [False, True, True]),
    (operation("LESS", LOW, HIGH, to=TRUTH), [True, False, False]),
    (operation("LESS_EQUAL", LOW, HIGH, to=TRUTH), [True, True, False]),
    (operation("LOGICAL_AND", bools([True, False]), bools([True])), [True, False]),
    (operation("LOGICAL_OR", bools([True, False]), bools([False])), [True, False]),
    (operation("LOGICAL_NOT", bools([True, False])), [False, True]),
    (operation("SELECT", bools([True, False]), q8([1, 2]), q8([3, 4], 1, 0), to=q8_result()), [1, 18]),
    (operation("CAST", floats([-1.9, 1.9]), to=declared(I32)), [-1, 1]),
    (operation("CAST", floats([-5, 7.9, 300]), to=q8_result()), [0, 7, 255]),
    (operation("QUANTIZE", floats([-0.25, 0.25, 1000]), to=q8_result()), [9, 11, 255]),
    (
        operation("DEQUANTIZE", given("TENSOR_QUANT8_SYMM_PER_CHANNEL", GRID, scale=[1, 2], axis=0), to=declared(F32)),
        [[1, 2, 3], [8, 10, 12]],
    ),
    (operation("CONV_2D", floats(SQUARE), ONES, BIAS, SAME, 1, 1, 0), image([[11, 7], [8, 5]])),
    (operation("CONV_2D", floats(SQUARE), ONES, BIAS, 1, 0, 0, 0, 1, 1, 3), image([[5, 6]])),
    (
        operation(
            "DEPTHWISE_CONV_2D", floats([[[[1, 2]]]]), floats([[[[1, 2, 3, 4]]]]), floats([0] * 4), VALID, 1, 1, 2, 0
        ),
        [[[[1, 2, 6, 8]]]],
    ),
    (
        operation(
            "GROUPED_CONV_2D",
            floats([[[[1, 2]]]]),
            floats([[[[3]]], [[[4]]]]),
            floats([0, 1]),
            VALID,
            1,
            1,
            2,
            0,
            False,
        ),
        [[[[3, 9]]]],
    ),
    (
        operation("TRANSPOSE_CONV_2D", floats(SQUARE), ONES, BIAS, ints([1, 3, 3, 1]), VALID, 1, 1, 0, False),
        image([[2, 4, 3], [5, 11, 7], [4, 8, 5]]),
    ),
    (
        operation(
            "TRANSPOSE_CONV_2D",
            floats(image([[1, 2]])),
            floats([[[[3]]]]),
            BIAS,
            ints([1, 1, 4, 1]),
            SAME,
            2,
            1,
            0,
            False,
        ),
        image([[4, 1, 7, 1]]),
    ),
    (operation("TRANSPOSE_CONV_2D", floats(SQUARE), ONES, BIAS, 1, 0, 1, 1, 1, 1, 0, False), image([[11, 7]])),
    (operation("FULLY_CONNECTED", floats(SQUARE), floats([[1, 10]]), BIAS, 0), [[22], [44]]),
    (operation("FULLY_CONNECTED", q8([[12, 16]]), q8([[11, 13]]), given(I32, [2], scale=0.25), 0), [[21]]),
    (operation("BATCH_MATMUL", ints([GRID]), ints([GRID]), False, True), [[[14, 32], [32, 77]]]),
    (operation("BATCH_MATMUL", floats([[1], [2]]), floats(GRID), True, False), [[9, 12, 15]]),
    (operation("AVERAGE_POOL_2D", q8(SQUARE), SAME, 1, 1, 2, 2, 0), image([[3, 3], [4, 4]])),
    (operation("AVERAGE_POOL_2D", floats([[GRID]]), 0, 1, 0, 0, 2, 1, 2, 1, 0, True), [[[[1.5, 3], [4.5, 6]]]]),
    (operation("AVERAGE_POOL_2D", floats(SQUARE), SAME, 1, 1, 1 << 30, 1, 0), image([[1.5, 1.5], [3.5, 3.5]])),
    (operation("MAX_POOL_2D", floats(-SQUARE), 1, 0, 0, 0, 1, 1, 2, 1, 0), image([[-1, -1], [-3, -3]])),
    (operation("L2_POOL_2D", floats(image([[1, 7]])), SAME, 1, 1, 2, 1, 3, False), image([[5, 6]])),
    (operation("SOFTMAX", floats([[0], [np.log(3) / 2]]), 2.0, 0), [[0.25], [0.75]]),
    (operation("SOFTMAX", q8([[7, 7]]), 1.0, to=q8_result(1 / 256, 0)), [[128, 128]]),
    (operation("LOG_SOFTMAX", floats([1000, 0]), 1.0, -1), [0, -1000]),
    (operation("L2_NORMALIZATION", floats([[3, 4], [0, 0]])), [[0.6, 0.8], [0, 0]]),
    (operation("L2_NORMALIZATION", q8([[13, 10], [6, 10]]), 0, to=q8_result(1 / 128, 128)), [[205, 128], [26, 128]]),
    (
        operation("LOCAL_RESPONSE_NORMALIZATION", floats([[1], [2], [3]]), 1, 1.0, 2.0, 1.0, 0),
        [[1 / 11], [2 / 29], [3 / 27]],
    ),
    (operation("INSTANCE_NORMALIZATION", floats([[[[1, 5]]]]), 3.0, 1.0, 5.0, True), [[[[-1, 3]]]]),
    (operation("REDUCE_SUM", floats(GRID), ints([0, -1, 1]), False), [21]),
    (operation("REDUCE_PROD", floats([[2, 3], [np.inf, 0]]), ints([1]), True), [[6], [0]]),
    (operation("REDUCE_MAX", q8(GRID), ints([0]), False), [4, 5, 6]),
    (operation("REDUCE_MIN", floats(GRID), ints([1]), False), [1, 4]),
    (operation("REDUCE_ANY", bools([True, False]), ints([0]), False), [True]),
    (operation("REDUCE_ALL", bools([True, False]), ints([0]), True), [False]),
    (operation("MEAN", floats(GRID), ints([0, 1]), -1), [3.5]),
    (operation("MEAN", q8(GRID), ints([1]), 1), [[2], [5]]),
    (operation("ARGMAX", floats([1, 5, 5]), 0, to=declared(I32)), [1]),
    (operation("ARGMIN", ints([[2, 1], [2, 0]]), -2), [0, 1]),
    (operation("RESIZE_BILINEAR", floats(image([[0, 4]])), 4, 1), image([[0, 2, 4, 4]])),
    (operation("RESIZE_BILINEAR", floats(image([[0, 4]])), 3, 1, False, True), image([[0, 2, 4]])),
    (operation("RESIZE_BILINEAR", q8([[[[0, 4]]]]), 2.0, 1.0, True, False, True), [[[[0, 1, 3, 4]]]]),
    (operation("RESIZE_NEAREST_NEIGHBOR", floats(image([[1, 2]])), 3, 1, False), image([[1, 1, 2]])),
    (operation("RESIZE_NEAREST_NEIGHBOR", floats(image([[1, 2]])), 3, 1, False, True), image([[1, 2, 2]])),
    (operation("RESIZE_NEAREST_NEIGHBOR", floats(image([[1, 2]])), 1, 1, False, False, True), image([[2]])),
    (operation("RESIZE_NEAREST_NEIGHBOR", floats(np.ones((1, 1, 10, 1))), 0.7, 1.0, False), np.ones((1, 1, 7, 1))),
    (operation("RESHAPE", ints(GRID), ints([-1, 2])), [[1, 2], [3, 4], [5, 6]]),
    (operation("EXPAND_DIMS", LOW, -1), [[1], [2], [3]]),
    (operation("SQUEEZE", floats(SQUARE), ints([-1])), [[[1, 2], [3, 4]]]),
    (operation("SQUEEZE", floats([[[7]]]), OMITTED), [7]),
    (operation("TRANSPOSE", floats([GRID]), ints([2, 0, 1])), [[[1, 4]], [[2, 5]], [[3, 6]]]),
    (operation("TRANSPOSE", floats(GRID), OMITTED), [[1, 4], [2, 5], [3, 6]]),
    (operation("REVERSE", ints(GRID), ints([1])), [[3, 2, 1], [6, 5, 4]]),
    (operation("CHANNEL_SHUFFLE", floats([1, 2, 3, 4, 5, 6]), 2, -1), [1, 4, 2, 5, 3, 6]),
    (operation("TILE", ints([[1, 2]]), ints([2, 2])), [[1, 2, 1, 2]] * 2),
    (operation("FILL", ints([1, 2]), 2.5, to=declared(F32)), [[2.5, 2.5]]),
    (operation("RANK", q8(GRID), to=declared("INT32", ())), 2),
    (operation("SLICE", ints(GRID), ints([1, 1]), ints([1, -1])), [[5, 6]]),
    (operation("STRIDED_SLICE", floats(GRID), ints([1, 0]), ints([2, -9]), ints([1, -2]), 2, 0, 1), [6, 4]),
    (operation("STRIDED_SLICE", floats([1, 2]), ints([-1]), ints([0]), ints([1]), 0, 1, 1), [2]),
    (operation("GATHER", ints(GRID), -1, ints([[2], [0]])), [[[3], [1]], [[6], [4]]]),
    (operation("SPLIT", ints(GRID), -2, 2, to=[declared(I32)] * 2), [[[1, 2, 3]], [[4, 5, 6]]]),
    (operation("CONCATENATION", q8([[1]]), q8([[3, 4]], 1, 0), 1), [[1, 16, 18]]),
    (operation("PACK", 1, LOW, ints([4, 5, 6])), [[1, 4], [2, 5], [3, 6]]),
    (operation("PAD", q8([1]), ints([[1, 2]])), [10, 1, 10, 10]),
    (operation("PAD_V2", floats([1]), ints([[0, 1]]), 9.5), [1, 9.5]),
    (operation("MIRROR_PAD", LOW, ints([[2, 1]]), 0), [3, 2, 1, 2, 3, 2]),
    (operation("MIRROR_PAD", LOW, ints([[3, 1]]), 1), [3, 2, 1, 1, 2, 3, 3]),
    (operation("DEPTH_TO_SPACE", floats([[[[1, 2, 3, 4]]]]), 2), SQUARE),
    (operation("SPACE_TO_DEPTH", floats([[[[1, 2], [3, 4]]]]), 2, True), [[[[1]], [[2]], [[3]], [[4]]]]),
    (operation("BATCH_TO_SPACE_ND", floats([[[[1], [2]]], [[[3], [4]]]]), ints([1, 2])), image([[1, 3, 2, 4]])),
    (
        operation("SPACE_TO_BATCH_ND", q8(image([[1, 2, 3]])), ints([1, 2]), ints([[0, 0], [1, 0]])),
        [[[[10], [2]]], [[[1], [3]]]],
    ),
]
