"""Tensors that are run in bands, and runs that keep no intermediate tensor."""

import math

import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import assess, make_case, run
from tests.networks import network
from tests.shared import SAMPLES

RANDOM = np.random.default_rng(0)


def rescale(values, shift):
    channels = values.shape[-1]
    multiplier = np.arange(channels, dtype=np.int32) * 1001 + (1 << 30)
    operands = {"input": values, "multiplier": multiplier, "shift": np.full(channels, shift, np.int8)}
    settings = {"scale32": True, "per_channel": True, "rounding_mode": "DOUBLE_ROUND"}
    return make_case("tosa", "RESCALE", operands, settings, types={"output": "INT32"}), multiplier


@pytest.mark.parametrize("shape", [(1, 301, 50, 24), (3, 200, 30, 24), (7001, 24), (1, 1, 140_000)])
def test_a_large_rescale_gives_every_element(shape):
    values = RANDOM.integers(-(2**31), 2**31, shape).astype(np.int32)
    case, multiplier = rescale(values, 40)
    report = run(case, engine="onnxruntime")
    nudge = (1 << 39) + np.where(values < 0, -(1 << 30), 1 << 30)
    assert report.engine == "onnxruntime"
    np.testing.assert_array_equal(report.outputs["output"], (values.astype(np.int64) * multiplier + nudge) >> 40)


def test_a_requirement_that_fails_in_the_last_band_is_placed():
    values = np.zeros((1, 301, 50, 24), np.int32)
    values[0, 300, 49, 5] = 1 << 20
    (finding,) = run(rescale(values, 20)[0], engine="onnxruntime").findings
    assert (finding.rule, finding.element) == ("ValueOutOfShiftRange", (0, 300, 49, 5))


@pytest.mark.parametrize("other", [(400, 1), (1, 500), (400, 500), (1, 1)])
def test_a_large_tensor_meets_an_operand_that_broadcasts(other):
    a, b = (RANDOM.integers(1, 1000, shape).astype(np.int32) for shape in ((400, 500), other))
    report = run(make_case("tosa", "INTDIV", {"input1": a, "input2": b}), engine="onnxruntime")
    assert report.engine == "onnxruntime"
    np.testing.assert_array_equal(report.outputs["output"], a // b)


def test_a_long_float_formula_on_a_large_vector():
    x = np.linspace(-3, 3, 300_001, dtype=np.float32)
    report = run(make_case("tosa", "ERF", {"input1": x}), engine="onnxruntime")
    np.testing.assert_allclose(report.outputs["output"], [math.erf(each) for each in x], atol=1e-7)


def test_a_lean_run_holds_less_and_still_gives_every_tensor():
    case = network("tosa", "int8", 10).case
    whole, lean = (run(case, engine="onnxruntime", lean=is_lean) for is_lean in (False, True))
    assert len(lean.execution.values) < len(whole.execution.values)
    for name in case.graph.entry.tensors:
        np.testing.assert_array_equal(lean.values(name), whole.values(name))


def test_an_entry_takes_the_keywords_of_run():
    report = next(load(SAMPLES / "tosa/edge-filter")).run(quirks=False, lean=True)
    assert (report.verdict, report.follows_quirks) == ("pass", False)


def test_a_backend_that_saturates_where_a_huge_bias_wraps_is_told_so():
    x, weight = (RANDOM.integers(-128, 128, shape).astype(np.int8) for shape in ((1, 6, 6, 4), (4, 1, 1, 4)))
    bias = np.array([2**31 - 900, -(2**31) + 900, 5, 100], np.int32)
    settings = {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1], "acc_type": "INT32"}
    report = run(make_case("tosa", "CONV2D", {"input": x, "weight": weight, "bias": bias}, settings))
    exact = x.astype(np.int64) @ weight[:, 0, 0].T + bias
    np.testing.assert_array_equal(report.outputs["output"], exact.astype(np.int32))
    first, *_ = assess(report, {"output": np.clip(exact, -(2**31), 2**31 - 1)}).diagnoses
    assert first.cause == "the result saturates where it should wrap"
