import numpy as np
import pytest

from opscope_engine import run
from tests.building import computed, declared, given, rules, single

X = np.arange(6).reshape(2, 3)


def case(op, shape, *extra, version="1.0", x=X, **attributes):
    return single("tosa", version, op, [given("INT8", x), *extra], [declared("INT8", shape)], **attributes)


def sizes(*values):
    return given("SHAPE", np.array(values, np.int64))


def scattering(indices, version="1.0"):
    updates = given("INT8", [[[7], [8]]])
    return case("SCATTER", [1, 3, 1], given("INT32", [indices]), updates, version=version, x=[[[1], [2], [3]]])


@pytest.mark.parametrize(
    ("built", "expected"),
    [
        (case("PAD", [3, 5], sizes(1, 0, 0, 2), given("INT8", [9])), np.pad(X, [(1, 0), (0, 2)], constant_values=9)),
        (case("PAD", [4, 5], version="0.40", padding=[1] * 4, pad_const_int=9), np.pad(X, 1, constant_values=9)),
        (case("SLICE", [1, 2], sizes(1, 1), sizes(1, 2)), X[1:, 1:]),
        (case("TILE", [4, 3], version="0.80", multiples=[2, 1]), np.tile(X, (2, 1))),
        (case("TRANSPOSE", [3, 2], perms=[1, 0]), X.T),
        (case("REVERSE", [2, 3], axis=1), X[:, ::-1]),
        (case("RESHAPE", [None, 2], version="0.80", new_shape=[-1, 2]), X.reshape(3, 2)),
        (case("RESHAPE", [], sizes(), x=[[5]]), 5),
        (case("CONCAT", [3, 3], given("INT8", X[:1]), axis=0), np.vstack([X, X[:1]])),
        (case("CONCAT", [2], given("INT8", 2), version="0.80", x=1, axis=0), [1, 2]),
        (single("tosa", "0.80", "DIM", [given("INT8", X)], [declared("SHAPE", [])], axis=1), 3),
        (case("GATHER", [1, 2, 3], given("INT32", [[1, 1]]), x=[X]), [[X[1], X[1]]]),
        (scattering([2, 0]), [[[8], [2], [7]]]),
        (scattering([1, 1], "0.60"), [[[1], [8], [3]]]),
    ],
)
def test_results(built, expected):
    result = computed(built)
    assert result.shape == np.shape(expected)
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("built", "rule"),
    [
        (case("PAD", [1, 3], version="0.80", padding=[-1, 0, 0, 0]), "PadSmallerZero"),
        (case("PAD", [2, 3], version="0.80", padding=[1, 0, 0, 0]), "PadOutputShapeMismatch"),
        (case("PAD", [2, 3], version="0.80", padding=[0, 0, 0]), "PaddingLengthMismatch"),
        (case("PAD", [2, 3], version="0.80", padding=[0] * 4, pad_const_int=2**40), "WrongAttribute"),
        (case("PAD", [2, 3, 1, 1, 1, 1, 1], version="0.80", padding=[0] * 4), "RankMismatch"),
        (case("SLICE", [1], sizes(0), sizes(1)), "InputSizeStartLengthMismatch"),
        (case("SLICE", [1, 1], sizes(-1, 0), sizes(1, 1)), "StartSmallerZero"),
        (case("SLICE", [0, 1], sizes(0, 0), sizes(0, 1)), "SizeSmallerEqualZero"),
        (case("SLICE", [2, 1], sizes(1, 0), sizes(2, 1)), "StartSizeOutsideBounds"),
        (case("SLICE", [2, 1], sizes(0, 0), sizes(1, 1)), "SizeOutputShapeMismatch"),
        (case("SLICE", [1] * 5, version="0.40", x=np.ones([1] * 5), start=[0] * 5, size=[1] * 5), "WrongRank"),
        (case("TILE", [2, 3], sizes(2, 1)), "TileMultiplesOutputShapeMismatch"),
        (case("TILE", [2, 3], sizes(1)), "MultiplesLengthMismatch"),
        (case("TRANSPOSE", [2, 3], perms=[0, 2]), "IndexOutsideBounds"),
        (case("TRANSPOSE", [2, 3], perms=[0, 0]), "IndexUsedTwice"),
        (case("TRANSPOSE", [2, 3], perms=[0]), "PermsLengthMismatch"),
        (case("TRANSPOSE", [4, 2], perms=[1, 0]), "TransposePermsOutputShapeMismatch"),
        (case("TRANSPOSE", [4, 2], version="0.80", perms=[1, 0]), "TensorSizeInputOutputMismatch"),
        (case("REVERSE", [2, 3], axis=2), "AxisLargerRank"),
        (case("RESHAPE", [7], sizes(6)), "TensorSizeInputOutputMismatch"),
        (case("RESHAPE", [6, 1], sizes(3, 2)), "ReshapeNewShapeOutputMismatch"),
        (case("RESHAPE", [6], sizes(-1)), "ReshapeNewShapeOutputMismatch"),
        (case("RESHAPE", [None, None], version="0.80", new_shape=[-1, -1]), "ReshapeOutputSizeMultiInference"),
        (case("RESHAPE", [None, 4], version="0.80", new_shape=[-1, 4]), "ReshapeOutputSizeNonInteger"),
        (single("tosa", "1.0", "CONCAT", [], [declared("INT8", [1])], axis=0), "ConcatNoInputList"),
        (case("CONCAT", [2, 3], axis=-1), "AxisSmallerZero"),
        (case("CONCAT", [3, 3], given("INT8", [1]), axis=0), "ConcatInputRankMismatch"),
        (case("CONCAT", [3, 3], given("INT8", [[1]]), axis=0), "ConcatInputDimMismatch"),
        (case("CONCAT", [5, 3], given("INT8", X), axis=0), "ConcatShapeSumMismatch"),
        (case("GATHER", [1, 2, 3], given("INT32", [[0], [0]]), x=[X]), "OperandShapeMismatch"),
        (case("GATHER", [1, 1, 3], given("INT32", [[2]]), x=[X]), "IndexOutOfRange"),
        (scattering([1, 1], "0.80"), "IndexRepeated"),
    ],
)
def test_the_root_cause_comes_first(built, rule):
    assert rules(built)[0] == rule


def test_only_1_0_gathers_truth_values():
    operands, result = [given("BOOL", [[[True]]]), given("INT32", [[0]])], [declared("BOOL", [1, 1, 1])]
    assert computed(single("tosa", "1.0", "GATHER", operands, result)).all()
    assert rules(single("tosa", "0.80", "GATHER", operands, result)) == ["WrongInputType"]


def test_a_wrong_rank_does_not_hide_a_wrong_axis():
    assert rules(case("REVERSE", [], x=0, axis=-1)) == ["WrongRank", "AxisSmallerZero"]


def test_a_mended_order_keeps_the_axes_that_were_right():
    (finding,) = run(case("TRANSPOSE", [1, 1, 1], x=[[[0]]], perms=[2, 2, 1])).findings
    assert finding.fix[0].value == (2, 0, 1)


def test_synthetic_scatter_indices_do_not_repeat():
    values = declared("INT8", [3, 20, 1])
    built = single("tosa", "1.0", "SCATTER", [values, declared("INT32", [3, 20]), values], [values])
    assert run(built).outcome == "valid"


def test_a_huge_scatter_is_checked_without_being_allocated():
    values = declared("INT8", [2**31 - 1, 2**31 - 1, 1])
    indices = declared("INT32", values.shape[:2])
    report = run(single("tosa", "1.0", "SCATTER", [values, indices, values], [values]))
    assert report.outcome == "unsupported"
    assert "goes past the limit" in report.message


def test_scales_that_change_their_number_in_a_reshape_break_the_rule_on_sizes():
    operands = [given("FP8E4M3", [1.0] * 64), given("FP8UE8M0", [1.0, 1.0]), given("SHAPE", [1, 64])]
    results = [declared("FP8E4M3", [1, 64]), declared("FP8UE8M0", [7, 2])]
    reshape = single("tosa", "1.1", "RESHAPE_BLOCK_SCALED", operands, results, block_size=32)
    assert rules(reshape) == ["TensorSizeInputOutputMismatch"]
