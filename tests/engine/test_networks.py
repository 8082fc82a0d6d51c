"""Verdicts on graphs of many operators, for backends whose faults are known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from opscope_engine import assess, run
from opscope_engine.ir.case import Expectation, Outcome
from tests.networks import DIALECTS, ORDERS, TYPES, Mistake, network

every_kind = pytest.mark.parametrize(("dialect", "type"), [(dialect, type) for dialect in DIALECTS for type in TYPES])


@cache
def ran(dialect, type, layers=6):
    net = network(dialect, type, layers, side=6)
    return net, run(net.case, engine="numpy")


def filed(net, values):
    """The run of the network as a suite's test, with expected values."""
    return run(replace(net.case, expected=Expectation(Outcome.VALID, outputs={net.output: values})), engine="numpy")


@every_kind
def test_a_right_backend_passes_in_any_order_of_summation(dialect, type):
    net, report = ran(dialect, type)
    for order in ORDERS:
        assert assess(report, net.backend(order)[net.output]).passed, order
    assert {layer.verdict for layer in assess(report, net.backend("backward")).layers} == {"pass"}


@every_kind
def test_zeros_and_the_negated_output_fail(dialect, type):
    net, report = ran(dialect, type)
    for factor in (0, -1):
        assert assess(report, factor * report.outputs[net.output].clip(-127), diagnose=False).verdict == "fail"


@every_kind
def test_two_faulty_layers_are_named_and_no_other(dialect, type):
    net, report = ran(dialect, type)
    planted = {net.convolutions[1]: Mistake("transposed kernel"), net.convolutions[4]: Mistake("no bias")}
    layers = assess(report, net.backend("forward", planted), diagnose=False).layers
    assert [layer.tensor for layer in layers if layer.verdict != "pass"] == list(planted)
    assert layers[-1].total_error > 10 * layers[-1].own_error


def test_a_faulty_layer_is_diagnosed_on_its_own_operands():
    net, report = ran("tosa", "fp32")
    assessment = assess(report, net.backend("forward", {net.convolutions[3]: Mistake("no bias")}))
    assert (assessment.first_wrong, assessment.first_divergence) == (net.convolutions[3], "CONV2D")
    assert "bias" in assessment.diagnoses[0].message


def test_fused_operators_are_judged_and_named_as_a_stretch():
    net, report = ran("tosa", "fp32")
    tensors = net.backend("forward", {net.convolutions[1]: Mistake("scaled", 0.001)})
    fused = {name: values for name, values in tensors.items() if name not in net.convolutions[:-1]}
    assessment = assess(report, fused, diagnose=False)
    assert [layer.stretch for layer in assessment.layers if layer.verdict == "fail"] == [("CONV2D", "CLAMP")]
    assert f"(CONV2D or CLAMP) before t3. Dump {net.convolutions[1]} next" in str(assessment)


def test_dumping_what_is_asked_for_leads_to_the_faulty_layer():
    net, report = ran("tosa", "int8", 12)
    tensors, given = net.backend("wide", {net.convolutions[8]: Mistake("shifted")}), [net.output]
    assert assess(report, tensors[net.output], diagnose=False).first_divergence is None
    while dump := (line := assess(report, {n: tensors[n] for n in given}, diagnose=False).record())["dump_next"]:
        given.append(dump)
    assert line["first_wrong"] == net.convolutions[8]
    assert len(given) <= 7  # the output, and one for each halving of 35 operators


def test_where_rounding_drowns_the_result_nothing_passes_but_the_very_values():
    net, report = ran("nnapi", "int8", 60)
    right = report.outputs[net.output]
    assessment = assess(report, right - right // 8)
    assert (assessment.verdict, assessment.passed) == ("unchecked", False)
    assert "Dump" in assessment.summary
    assert assess(report, right).passed


def test_a_layer_whose_operand_has_another_shape_is_unchecked():
    net, report = ran("webnn", "fp32")
    tensors = net.backend("wide", {net.convolutions[0]: Mistake("scaled")})
    tensors["t0"] = tensors["t0"].transpose(0, 3, 1, 2)
    assert [layer.verdict for layer in assess(report, tensors, diagnose=False).layers[:3]] == [
        "fail",
        "unchecked",
        "pass",
    ]


def test_a_suite_keeps_its_rule_for_whole_graphs():
    net, report = ran("webnn", "fp32")
    right = report.outputs[net.output]
    off = right * np.float32(1 + 200 * 2**-24)
    assert assess(report, off, diagnose=False).verdict == "fail"
    assert assess(filed(net, right), off).passed


def test_a_network_with_stored_results_of_a_right_backend_passes_and_with_wrong_ones_fails():
    net, _ = ran("tosa", "fp32")
    assert filed(net, net.backend("backward")[net.output]).verdict == "pass"
    assert filed(net, net.backend("wide", {"t0": Mistake("scaled", 0.001)})[net.output]).verdict == "fail"


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "order"), [(7, "wide"), (8, "pairwise")])
def test_a_right_backend_does_not_fail_where_rounding_makes_a_deep_network_chaotic(seed, order):
    net = network("nnapi", "int8", 200, seed)
    report, output = run(net.case, engine="numpy"), net.backend(order)[net.output]
    assert [assess(report, values, diagnose=False).verdict for values in (output, 0 * output)] == ["unchecked", "fail"]
