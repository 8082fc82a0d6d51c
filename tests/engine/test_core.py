"""What every operator gets from being written once: roles, the precise run, requirements and made-up inputs."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from opscope_engine import run
from opscope_engine.execute.lowering import lower
from opscope_engine.execute.runtimes import ort_engine
from opscope_engine.ir.case import Expectation, Node, Outcome
from opscope_engine.tape.deviation import Deviation
from opscope_engine.tape.primitives import Conv
from opscope_engine.tape.roles import Role
from tests.building import computed, declared, given, precisely, single

RANDOM = np.random.default_rng(0)
IMAGE, FILTERS = RANDOM.integers(-128, 128, (1, 4, 4, 2)), RANDOM.integers(-127, 128, (3, 2, 2, 2))


def conv2d(image, filters, type_name="INT8", result_type="INT32", **attributes):
    operands = [given(type_name, image), given(type_name, filters), given(result_type, [0] * len(filters))]
    plain = {"pad": [0, 0, 0, 0], "stride": [1, 1], "dilation": [1, 1]}
    return single("tosa", "0.60", "CONV2D", operands, [declared(result_type, (1, 3, 3, 3))], **plain | attributes)


def convolved(image, filters):
    windows = np.lib.stride_tricks.sliding_window_view(image, filters.shape[1:3], axis=(1, 2))
    return np.einsum("nyxchw,ohwc->nyxo", windows, filters)


def rescale(value, shift):
    operands, results = [value], [declared("INT8", value.shape)]
    return single("tosa", "0.60", "RESCALE", operands, results, multiplier=[1 << 30], shift=[shift], scale32=True)


def test_a_convolution_runs_again_with_its_zero_point_overridden():
    case = conv2d(IMAGE, FILTERS, input_zp=37)
    deviation = Deviation(roles={Role.INPUT_ZERO_POINT: lambda zero: zero * 0})
    trial = lower(case.graph, case.inputs, hook=lambda operator: [deviation])
    ignored = trial.tape.evaluate(trial.tensors["out0"].value)
    np.testing.assert_array_equal(computed(case), convolved(IMAGE - 37, FILTERS))
    np.testing.assert_array_equal(ignored, convolved(IMAGE, FILTERS))


def test_the_precise_run_drops_the_rounding_to_float32():
    image, filters = (np.float32(values / 7) for values in (IMAGE, FILTERS))
    case = conv2d(image, filters, "FP32", "FP32")
    as_fractions = np.vectorize(lambda value: Fraction(float(value)), otypes=[object])
    exact = convolved(as_fractions(image), as_fractions(filters)).astype(float)
    np.testing.assert_allclose(precisely(case), exact, rtol=1e-13)
    assert np.abs(computed(case) - exact).max() > 1e-6


def test_the_convolutions_of_all_dialects_share_one_primitive():
    image, filters = np.ones((1, 2, 2, 1)), np.ones((1, 1, 1, 1))
    scalars = [given("INT32", value) for value in (2, 1, 1, 0)]
    nnapi = [given("TENSOR_FLOAT32", values) for values in (image, filters, [0])] + scalars
    webnn = [given("float32", image.reshape(1, 1, 2, 2)), given("float32", filters)]
    for case in (
        conv2d(IMAGE, FILTERS),
        single("nnapi", "", "CONV_2D", nnapi, [declared("TENSOR_FLOAT32", image.shape)]),
        single("webnn", "2024", "conv2d", webnn, [declared()]),
    ):
        assert sum(isinstance(step.primitive, Conv) for step in lower(case.graph, case.inputs).tape.steps) == 1


def test_a_failed_requirement_is_unpredictable_and_names_the_element():
    report = run(rescale(given("INT32", [[3, 7], [8, -8]]), shift=4))
    (finding,) = report.findings
    assert (report.outcome, finding.rule, finding.element) == ("unpredictable", "ValueOutOfShiftRange", (1, 0))
    assert "the value 8 is too large for a shift of 4" in finding.message


def test_synthetic_inputs_follow_the_seed_and_keep_to_the_requirements():
    case = rescale(declared("INT32", (50,)), shift=4)
    first, again, other = (run(case, seed=seed) for seed in (1, 1, 2))
    assert (first.outcome, first.synthetic, first.verdict) == ("valid", ("in0",), "unchecked")
    assert first.inputs["in0"].tolist() == again.inputs["in0"].tolist() != other.inputs["in0"].tolist()


def test_expected_values_do_not_judge_a_run_on_other_inputs():
    expected = Expectation(Outcome.VALID, outputs={"out0": convolved(IMAGE, FILTERS)})
    case = replace(conv2d(IMAGE, FILTERS), expected=expected)
    assert run(case, inputs={"in0": IMAGE.copy()}).verdict == "pass"
    assert run(case, inputs={"in0": IMAGE // 2}).verdict == "unchecked"


def test_an_unknown_operator_is_unsupported():
    case = single("tosa", "0.60", "TELEPORT", [given("INT8", [1])], [declared("INT8", (1,))])
    report = run(case)
    assert (report.outcome, report.message) == ("unsupported", "opscope knows no operator TELEPORT in TOSA 0.60")


@pytest.mark.parametrize(
    ("nodes", "rule"),
    [
        ([Node("ADD", ("in0", "out0"), ("out0",))], "Cycle"),
        ([Node("ADD", ("in0", "out0"), ("in1",))], "TensorMadeTwice"),
        ([], "TensorNeverMade"),
    ],
)
def test_wrong_wiring_is_a_finding(nodes, rule):
    case = single("tosa", "0.60", "ADD", [given("INT32", [1])] * 2, [declared("INT32", (1,))])
    graph = replace(case.graph, blocks={"main": replace(case.graph.entry, nodes=tuple(nodes))})
    assert run(replace(case, graph=graph)).findings[0].rule == rule


def test_an_operator_that_onnxruntime_refuses_falls_back_and_is_no_agreement(monkeypatch):
    def refuse(*arguments):
        raise ort_engine.Refused("no kernel")

    monkeypatch.setattr(ort_engine, "run_steps", refuse)
    report = run(conv2d(IMAGE, FILTERS))
    assert (report.engine, report.engines_agree) == ("mixed", None)
    assert list(report.fallbacks.values()) == ["onnxruntime refused it: no kernel"]
    np.testing.assert_array_equal(report.outputs["out0"], convolved(IMAGE, FILTERS))


def test_engines_that_disagree_say_so_and_numpy_gives_the_result(monkeypatch):
    right = ort_engine.run_steps
    monkeypatch.setattr(ort_engine, "run_steps", lambda *arguments: [values + 1 for values in right(*arguments)])
    report = run(conv2d(IMAGE, FILTERS))
    assert (report.engine, report.engines_agree) == ("numpy", False)
    np.testing.assert_array_equal(report.outputs["out0"], convolved(IMAGE, FILTERS))


def test_a_reports_inputs_have_their_declared_types():
    assert run(conv2d(IMAGE, FILTERS)).inputs["in0"].dtype == np.int8
