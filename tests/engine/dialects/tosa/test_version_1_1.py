"""What the 1.1 draft adds beside block scaling: 64-bit integers, batches of matrices, shapes and looser products."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opscope_engine import assess, make_case, run
from tests.building import computed, declared, given, rules, single

LOWEST, HIGHEST = -(2**63), 2**63 - 1


def on_int64(op, *operands, **attributes):
    inputs = [given("INT64", np.array(values, np.int64)) for values in operands]
    return single("tosa", "1.1", op, inputs, [declared("INT64")], **attributes)


def tosa(op, arrays, attributes=None, version="1.1", **settings):
    return make_case("tosa", op, arrays, attributes, version=version, **settings)


@pytest.mark.parametrize(
    ("case", "result"),
    [
        (on_int64("ADD", [HIGHEST - 1, LOWEST], [1, HIGHEST]), [HIGHEST, -1]),
        (on_int64("SUB", [-1, 2**60 + 1], [HIGHEST, 2**60]), [LOWEST, 1]),
        (on_int64("INTDIV", [LOWEST, -HIGHEST], [2, -1]), [-(2**62), HIGHEST]),
        (on_int64("CLZ", [0, 1, 2**32, HIGHEST, -1]), [64, 63, 31, 1, 0]),
        (on_int64("LOGICAL_RIGHT_SHIFT", [-1, LOWEST], [1, 63]), [HIGHEST, 1]),
        (on_int64("ARITHMETIC_RIGHT_SHIFT", [HIGHEST, LOWEST, 5], [1, 63, 0], round=True), [2**62, -1, 5]),
        (on_int64("REDUCE_SUM", [HIGHEST, -1, LOWEST], axis=0), [-2]),
    ],
    ids=lambda each: getattr(each, "name", ""),
)
def test_int64_is_exact_to_its_limits(case, result):
    assert computed(case).tolist() == result


@pytest.mark.parametrize(
    "case",
    [
        on_int64("ADD", [HIGHEST], [1]),
        on_int64("SUB", [0], [LOWEST]),
        on_int64("ABS", [LOWEST]),
        on_int64("INTDIV", [LOWEST], [-1]),
        on_int64("REDUCE_SUM", [HIGHEST, 1, -2], axis=0),
    ],
    ids=lambda case: case.name,
)
def test_an_int64_that_overflows_is_unpredictable(case):
    assert rules(case) == ["IntegerOverflow"]


def test_only_1_1_broadcasts_batches_of_matrices():
    a, b = np.arange(24).reshape(2, 1, 3, 4), np.arange(-20, 20).reshape(5, 4, 2)
    assert_array_equal(computed(tosa("MATMUL", {"a": a, "b": b})), a @ b)
    assert_array_equal(computed(tosa("MATMUL_T", {"a": a, "b": b.swapaxes(1, 2)})), a @ b)
    assert rules(tosa("MATMUL", {"a": a[:, 0], "b": b[:1]}, version="1.0")) == ["BatchMismatch"]


@pytest.mark.parametrize(
    ("op", "operands", "sizes"),
    [
        ("DIV_CEIL_SHAPE", {"input1": [0, 8, 9], "input2": [4, 4, 4]}, [0, 2, 3]),
        ("DIV_FLOOR_SHAPE", {"input1": [0, 8, 11], "input2": [4, 4, 4]}, [0, 2, 2]),
        ("MOD_SHAPE", {"input1": [8, 11], "input2": [4, 4]}, [0, 3]),
        ("LOG2_CEIL_SHAPE", {"input": [1, 8, 9, 2**40 + 1]}, [0, 3, 4, 41]),
        ("LOG2_FLOOR_SHAPE", {"input": [1, 8, 15]}, [0, 3, 3]),
        ("SLICE_SHAPE", {"input": [2, 8, 6, 3], "start": 1, "size": 2}, [8, 6]),
    ],
)
def test_shapes_are_computed(op, operands, sizes):
    assert computed(tosa(op, {}, operands)).tolist() == sizes


def test_a_run_of_rows_must_end_within_the_tensor():
    rows = np.arange(4).reshape(1, 4, 1)
    picked = computed(tosa("ROW_GATHER", {"values": rows, "indices": [[2, 0]]}, {"row_count": 2}))
    assert picked.ravel().tolist() == [2, 3, 0, 1]
    assert rules(tosa("ROW_GATHER", {"values": rows, "indices": [[3]]}, {"row_count": 2})) == ["IndexOutOfRange"]


@pytest.mark.parametrize(
    ("version", "factors", "product", "verdict"),
    [
        ("1.1", [1000, 1000, 0.001], np.inf, "pass"),  # the first two overflow fp16
        ("1.1", [1000, 1000, 0.001], -np.inf, "fail"),
        ("1.0", [1000, 1000, 0.001], np.inf, "fail"),
        ("1.1", [2.0**-14, 2.0**-14, 2.0**15], 0, "pass"),
        ("1.1", [2, 3, 0.5], 0, "fail"),
        ("1.1", [2, 3, 0.5], np.inf, "fail"),
    ],
)
def test_a_product_may_be_taken_in_any_order(version, factors, product, verdict):
    report = run(tosa("REDUCE_PRODUCT", {"input": np.array(factors, np.float16)}, {"axis": 0}, version))
    assert assess(report, np.array([product]), diagnose=False).verdict == verdict


def test_a_scalar_has_no_axis_to_reduce():
    assert rules(on_int64("REDUCE_MAX", 3, axis=0)) == ["WrongRank", "AxisRankEqualsLength"]
