"""What `assess` claims, and what it names as not checked."""

from dataclasses import replace

import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import Unreadable, assess, make_case, run
from opscope_engine.ir.case import Expectation, Outcome
from opscope_engine.ir.data import Printed
from tests.building import declared, given, single
from tests.shared import SAMPLES

THIRDS = np.float32([1 / 3, 2 / 3, 100 / 3])


def expecting(case, **outputs):
    return replace(case, expected=Expectation(Outcome.VALID, outputs=outputs))


def absolute():
    return run(single("webnn", "2025", "abs", [given("float32", THIRDS)], [declared()]))


def test_a_mode_made_for_the_files_own_data_does_not_judge_other_inputs():
    case = single("tosa", "1.0", "REDUCE_SUM", [given("FP32", [np.inf, 1])], [declared("FP32", [1])], axis=0)
    case = replace(case, judging={"compliance": {"tensors": {"out0": {"mode": "FP_SPECIAL"}}}})
    report = run(case, inputs={"in0": [2, 3]})
    assert [assess(report, [value], diagnose=False).verdict for value in (5.0, 12345.0)] == ["pass", "fail"]


def test_an_output_that_is_not_given_is_named():
    report = run(single("webnn", "2025", "split", [given("int32", [1, 2])], [declared(), declared()], splits=2))
    partial = assess(report, {"out0": [1]})
    assert (partial.verdict, partial.missing_outputs, "out1" in partial.summary) == ("pass", ("out1",), True)
    assert [assess(report, {"out0": [value]}, complete=True).verdict for value in (1, 7)] == ["missing", "fail"]
    with pytest.raises(Unreadable, match="nothing that the graph computes"):
        assess(report, {"in0": [1, 2]})


@pytest.mark.parametrize(
    ("rule", "within", "beyond"),
    [
        ({"atol": 0.5}, THIRDS + np.float32(0.49), THIRDS + np.float32(0.51)),
        ({"rtol": 0.01}, THIRDS * np.float32(1.009), THIRDS * np.float32(1.011)),
        ({"ulp": 3}, (THIRDS.view(np.int32) - 3).view(np.float32), (THIRDS.view(np.int32) + 4).view(np.float32)),
    ],
)
def test_the_users_rule_replaces_the_suites(rule, within, beyond):
    report = absolute()
    assert [assess(report, within, diagnose=False, **rules).verdict for rules in ({}, rule)] == ["fail", "pass"]
    assessment = assess(report, beyond, diagnose=False, **rule)
    assert (assessment.mismatched, "yours, in place of the suite's" in str(assessment)) == (3, True)


def test_a_rule_that_is_no_number_is_refused():
    with pytest.raises(Unreadable, match="atol"):
        assess(absolute(), THIRDS, atol=float("nan"))


def test_a_short_printout_is_neither_passed_nor_blamed():
    def verdict_on(values):
        return assess(absolute(), Printed(np.array(values), np.full(3, 0.00005)))

    assert verdict_on([0.3333, 0.6667, 33.3333]).verdict == "unchecked"
    assert "as far as they are printed" in verdict_on([0.3333, 0.6667, 33.3333]).summary
    assert verdict_on([0.3333, 0.6665, 33.3333]).verdict == "fail"


def test_wrong_expected_values_are_blamed_on_the_file():
    report = run(expecting(absolute().case, out0=2 * THIRDS))
    assessment = assess(report, THIRDS)
    assert (assessment.verdict, [diagnosis.kind for diagnosis in assessment.diagnoses]) == ("fail", ["suite"])
    assert "suite" not in [diagnosis.kind for diagnosis in assess(report, 3 * THIRDS).diagnoses]


def test_a_quirk_is_named_and_never_held_against_the_specification():
    """1 + 3/512 lies three quarters of the way from one bf16 to the next."""
    case = single("tosa", "0.60", "ADD", [given("BF16", [1.0]), given("BF16", [3 / 512])], [declared("BF16", [1])])
    truncated, rounded = np.float32([1]), np.float32([1 + 2**-7])
    assert [run(case, quirks=quirks).outputs["out0"] for quirks in (True, False)] == [truncated, rounded]
    for values in (truncated, rounded):
        assessment = assess(run(case), values)
        assert (assessment.verdict, any("truncat" in note for note in assessment.notes)) == ("pass", True)
    assessment = assess(run(expecting(case, out0=truncated)), rounded)
    assert (assessment.verdict, assessment.diagnoses[0].kind) == ("fail", "suite")
    assert "truncat" in assessment.diagnoses[0].message


def test_a_quirk_that_changes_no_value_is_not_mentioned():
    case = single("tosa", "0.60", "ADD", [given("BF16", [1.0]), given("BF16", [2.0])], [declared("BF16", [1])])
    assert not any("specification" in note for note in run(case).notes)


def test_a_sum_that_cancels_is_not_held_to_the_ulps_of_its_result():
    a, b = np.float32([[1000.1, 0.3, -1000.1]]), np.ones((3, 1), np.float32)
    report, in_order = run(make_case("webnn", "matmul", {"a": a, "b": b})), a[0, 0] + a[0, 1] + a[0, 2]
    assessment = assess(report, [[in_order]])
    assert (assessment.verdict, "tighter than honest arithmetic" in assessment.notes[0]) == ("pass", True)
    assert assess(report, [[0.31]], diagnose=False).verdict == "fail"


def test_inputs_may_be_lists():
    (entry,) = load(SAMPLES / "lessons/three-casts/tosa")
    (name, values), *_ = entry.run().inputs.items()
    assert entry.run(inputs={name: values.tolist()}).verdict == "pass"
    assert entry.run(inputs={name: ["a"]}).outcome == "unreadable"


def test_one_operators_formula_is_held_to_its_suites_rule_on_any_inputs():
    """A sigmoid made of a tanh loses its small results."""
    x = np.linspace(-17, 9, 24, dtype=np.float32)
    report = run(make_case("webnn", "sigmoid", {"input": x}))
    assert assess(report, (1 + np.tanh(x / 2)) / 2, diagnose=False).verdict == "fail"
    assert assess(report, 1 / (1 + np.exp(-x))).passed


def test_a_requirement_that_fails_on_chosen_sizes_is_no_finding(tmp_path):
    (tmp_path / "scatter.mlir").write_text(
        "%0 = tosa.scatter %a, %b, %c : (tensor<1x?x3xf32>, tensor<1x5xi32>, tensor<1x5x3xf32>) -> tensor<1x?x3xf32>"
    )
    (entry,) = load(tmp_path / "scatter.mlir")
    assert (entry.run().findings, "with the chosen sizes" in entry.run().message) == ((), True)


def test_changing_a_reports_values_does_not_change_what_is_right():
    report = absolute()
    ((name, values),) = report.outputs.items()
    values *= 0
    assert assess(report, {name: values}, diagnose=False).verdict == "fail"


def test_inputs_may_come_in_the_graphs_order():
    (result,) = run(absolute().case, inputs=[[-1, 2, -3]]).outputs.values()
    assert result.tolist() == [1, 2, 3]
    assert run(absolute().case, inputs=[[1, 2, 3], [4]]).outcome == "unreadable"


def test_a_float_is_no_nearer_to_a_large_integer_than_its_value():
    report = run(make_case("webnn", "identity", {"input": np.array([2**53 + 1, 2])}))
    assert assess(report, np.array([2.0**53, 2]), diagnose=False).mismatched == 1


def test_a_tensor_too_large_for_a_search_still_shows_an_unwritten_tail(monkeypatch):
    monkeypatch.setenv("OPSCOPE_MAX_DIAGNOSIS_ELEMENTS", str(1 << 24))
    x = np.random.default_rng(0).standard_normal((300, 300), np.float32)
    report, tail = run(make_case("tosa", "ABS", {"input1": x})), np.abs(x)
    tail[280:] = 0
    assert assess(report, tail).diagnoses[0].kind == "unwritten"
    assert "Not every mistake was tried" in assess(report, -np.abs(x)).pattern[-1]
