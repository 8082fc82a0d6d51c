import numpy as np
import pytest

from opscope_engine import run
from tests.building import declared, given, rules
from tests.engine.dialects.nnapi.examples import (
    BIAS,
    F32,
    GRID,
    I32,
    LOW,
    OMITTED,
    ONES,
    SAME,
    SQUARE,
    VALID,
    floats,
    ints,
    operation,
    q8,
    q8_result,
)

X, TWO_ROWS = floats(SQUARE), floats(GRID)
PER_CHANNEL = "TENSOR_QUANT8_SYMM_PER_CHANNEL"


def per_channel(scales, axis):
    return given(PER_CHANNEL, np.ones((1, 1, 1, 1), int), scale=scales, axis=axis)


BROKEN = [
    ("WrongInputList", operation("ADD", X, X)),
    ("WrongInputList", operation("RESHAPE", X, OMITTED)),
    ("WrongInputList", operation("CONCATENATION", 0, to=declared(F32))),
    ("WrongOutputList", operation("SPLIT", TWO_ROWS, 0, 2)),
    ("WrongInputType", operation("DIV", q8([1]), q8([1]), 0, to=declared(F32))),
    ("WrongOutputType", operation("CAST", given("TENSOR_BOOL8", [True]), to=declared(F32))),
    ("WrongRank", operation("RELU", floats([SQUARE]))),
    ("WrongRank", operation("ADD", X, X, given("INT32", [0, 0]))),
    ("UnknownCode", operation("ADD", X, X, 4)),
    ("UnknownCode", operation("MAX_POOL_2D", X, 0, 1, 1, 1, 1, 0)),
    ("ActivationOnIntegers", operation("ADD", LOW, LOW, 1)),
    ("BroadcastShapesMismatch", operation("SUB", TWO_ROWS, floats([1, 2]), 0)),
    ("OutputScaleTooSmall", operation("MUL", q8([1]), q8([1]), 0, to=q8_result(0.25))),
    ("ScaleNotPositive", operation("QUANTIZE", X, to=q8_result(0))),
    ("ZeroPointOutOfRange", operation("QUANTIZE", X, to=q8_result(1, 256))),
    ("QuantizationMismatch", operation("RELU", q8([1]), to=q8_result(1))),
    ("WrongQuantization", operation("TANH", q8([1]), to=q8_result(1 / 128, 0))),
    ("BiasQuantizationMismatch", operation("FULLY_CONNECTED", q8([[1]]), q8([[1]]), given(I32, [1], scale=1), 0)),
    ("WrongChannelDimension", operation("CONV_2D", q8(SQUARE), per_channel([1], 3), ints([1]), SAME, 1, 1, 0)),
    ("ChannelScalesMismatch", operation("CONV_2D", q8(SQUARE), per_channel([1, 1], 0), ints([1]), SAME, 1, 1, 0)),
    ("ChannelScalesMismatch", operation("DEQUANTIZE", given(PER_CHANNEL, 1, scale=[1, 2], axis=0), to=declared(F32))),
    ("StrideSmallerOne", operation("CONV_2D", X, ONES, BIAS, SAME, 0, 1, 0)),
    ("PadLargerKernel", operation("CONV_2D", X, ONES, BIAS, 2, 0, 0, 0, 1, 1, 0)),
    ("KernelLargerInput", operation("MAX_POOL_2D", X, VALID, 1, 1, 3, 1, 0)),
    ("OutputShapeMismatch", operation("CONV_2D", X, ONES, BIAS, VALID, 1, 1, 0, to=declared(F32, SQUARE.shape))),
    ("OutputShapeMismatch", operation("TRANSPOSE_CONV_2D", X, ONES, BIAS, 0, 0, 0, 0, 1, 1, 0, False, to=X)),
    ("EmptyOutput", operation("TRANSPOSE_CONV_2D", X, ONES, BIAS, 2, 1, 0, 0, 1, 1, 0, False)),
    ("OperandShapeMismatch", operation("DEPTHWISE_CONV_2D", X, ONES, BIAS, SAME, 1, 1, 2, 0)),
    ("OperandShapeMismatch", operation("GROUPED_CONV_2D", floats([[[[1, 2]]]]), ONES, BIAS, SAME, 1, 1, 2, 0, False)),
    ("OperandShapeMismatch", operation("FULLY_CONNECTED", X, floats([[1, 2, 3]]), BIAS, 0)),
    ("OperandShapeMismatch", operation("BATCH_MATMUL", TWO_ROWS, TWO_ROWS, False, False)),
    ("OperandShapeMismatch", operation("CONCATENATION", TWO_ROWS, floats([[1]]), 0)),
    ("OperandShapeMismatch", operation("SQUEEZE", X, ints([1]))),
    ("OperandShapeMismatch", operation("DEPTH_TO_SPACE", X, 2)),
    ("OperandShapeMismatch", operation("SPACE_TO_BATCH_ND", X, ints([2, 2]), ints([[0, 1], [0, 0]]))),
    ("OperandShapeMismatch", operation("TILE", X, ints([2]))),
    ("AxisOutOfRange", operation("SOFTMAX", TWO_ROWS, 1.0, 2)),
    ("AxisOutOfRange", operation("CONCATENATION", X, X, -1)),
    ("BetaNotPositive", operation("SOFTMAX", TWO_ROWS, 0.0)),
    ("ConflictingSampling", operation("RESIZE_BILINEAR", X, 3, 3, False, True, True)),
    ("EmptyOutput", operation("RESIZE_BILINEAR", X, 0.25, 1.0)),
    ("NegativeSize", operation("RESHAPE", X, ints([-1, -1]))),
    ("ElementCountMismatch", operation("RESHAPE", X, ints([3, -1]))),
    ("NotAPermutation", operation("TRANSPOSE", TWO_ROWS, ints([0, 0]))),
    ("SliceOutOfBounds", operation("SLICE", LOW, ints([2]), ints([2]))),
    ("StrideZero", operation("STRIDED_SLICE", floats([1]), ints([0]), ints([1]), ints([0]), 0, 0, 0)),
    ("ShrunkAxisNotSingle", operation("STRIDED_SLICE", floats([1, 2]), ints([0]), ints([2]), ints([1]), 0, 0, 1)),
    ("IndexOutOfRange", operation("GATHER", LOW, 0, ints([3]))),
    ("PadSmallerZero", operation("PAD", floats([1]), ints([[-1, 0]]))),
    ("PadValueOutOfRange", operation("PAD_V2", q8([1]), ints([[1, 0]]), 256)),
    ("PadLargerInput", operation("MIRROR_PAD", LOW, ints([[3, 0]]), 0)),
]


@pytest.mark.parametrize(("rule", "case"), BROKEN, ids=[f"{case.name} {rule}" for rule, case in BROKEN])
def test_one_fault_gives_one_finding(rule, case):
    assert rules(case) == [rule]


def test_a_finding_quotes_the_cases_numbers():
    (finding,) = run(operation("DEPTHWISE_CONV_2D", X, ONES, BIAS, SAME, 1, 1, 2, 0)).findings
    assert finding.message == "axis 3 of filter (in1) has size 1 but must be IC * depth_multiplier = 1 * 2"
