import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from opscope_converters import load
from opscope_engine import assess, run
from opscope_engine.ir.case import Expectation, Outcome
from opscope_engine.judge.judging import Judge
from opscope_engine.opdef.rerun import operand_values
from tests.building import declared, given, single
from tests.shared import corpus

ULP = 2.0**-10


def unary(op, values, version="1.0", types=("FP16", "FP16")):
    return single("tosa", version, op, [given(types[0], values)], [declared(types[1], np.shape(values))])


def summed(x, type_name="FP16"):
    return single("tosa", "1.0", "REDUCE_SUM", [given(type_name, x)], [declared(type_name, (len(x), 1))], axis=1)


def with_mode(case, mode, **info):
    return replace(case, judging={"compliance": {"tensors": {"out0": {"mode": mode, f"{mode.lower()}_info": info}}}})


def storing(case, values):
    return replace(case, expected=Expectation(Outcome.VALID, outputs={"out0": np.array(values)}))


def compared(case, values, address="out0", **options):
    report = run(case, engine="numpy", **options)
    return Judge(report).tolerance(address).compare(report.values(address), np.array(values, np.float64))


@pytest.mark.parametrize(
    ("case", "right", "wrong"),
    [
        (unary("RECIPROCAL", [1], "0.60", ("FP32", "FP32")), [1.001], [1.002]),
        (unary("RECIPROCAL", [1]), [1 + ULP], [1 + 2 * ULP]),
        (unary("RSQRT", [1], "0.80"), [1 + 2 * ULP], [1 + 3 * ULP]),
        (unary("EXP", [0], "0.80"), [1 + ULP], [1 + 2 * ULP]),
        (unary("EXP", [0], types=("FP32", "FP32")), [1 + 3 * 2.0**-23], [1 + 4 * 2.0**-23]),
        (unary("COS", [0]), [1 - 2.0**-5], [1 - 2.0**-4]),
        (unary("COS", [0], types=("FP32", "FP32")), [1 - 2.0**-12], [1 - 1.5 * 2.0**-12]),
        (unary("ABS", [2.0**-20]), [0], [2.0**-14]),
        (unary("ABS", [2.0**-20], "0.80"), [2.0**-14], [2.0**-13]),
        (unary("ABS", [np.nan]), [np.nan], [np.inf]),
        (unary("CAST", [1 + 0.9 * ULP], types=("FP32", "FP16")), [1], [1 + 2 * ULP]),
        (unary("CAST", [1 + 0.1 * ULP], types=("FP32", "FP16")), [1], [1 + ULP]),
        (unary("CAST", [1e6], types=("FP32", "FP16")), [np.inf], [65504]),
        (unary("CAST", [1e6], types=("FP32", "FP8E4M3")), [np.nan], [448]),
        (unary("CAST", [2.0**-7], types=("FP32", "FP8E4M3")), [2.0**-7], [0]),
        (summed([[512, -512]]), [2], [2.5]),
        (with_mode(summed([[1, 2]]), "FP_SPECIAL"), [100], [-3]),
        (with_mode(unary("RECIPROCAL", [1]), "ULP", ulp=4), [1 + 4 * ULP], [1 + 5 * ULP]),
        (with_mode(unary("ABS", [1]), "RELATIVE", max=10, scale=0.1), [2], [2.1]),
    ],
)
def test_the_edge_of_an_allowance(case, right, wrong):
    assert compared(case, right).passed
    assert compared(case, wrong).mismatched == 1


@pytest.mark.parametrize(
    ("version", "type_name"), [("0.60", "FP16"), ("0.60", "BF16"), ("0.80", "BF16"), ("1.0", "FP16"), ("1.0", "BF16")]
)
def test_an_output_must_hold_values_of_its_type(version, type_name):
    report = run(unary("RECIPROCAL", [1, 2], version, (type_name, type_name)))
    assert assess(report, np.float32([1, 0.5])).passed
    assessment = assess(report, np.float32([1, 0.5 + 2**-20]))
    assert assessment.verdict == "fail"
    assert "at [1], 0.500000954 is no" in assessment.comparisons["out0"].problem


def test_a_quirk_may_leave_values_that_are_not_of_their_type():
    report = run(unary("CAST", [257], "0.80", ("INT16", "BF16")))
    assert [assess(report, np.float32([x])).verdict for x in (257, 256, 258)] == ["pass", "pass", "fail"]


def test_errors_and_allowances_are_given_for_each_element():
    comparison = compared(unary("RECIPROCAL", [1, 0.25]), [1 + ULP, 5])
    assert_array_equal([comparison.error, comparison.allowed], [[ULP, 1], [ULP, 4 * ULP]])


def test_a_dot_product_that_could_overflow_has_no_limit():
    assert compared(summed([[60000, -60000]]), [np.inf]).passed


def test_the_errors_of_dot_products_are_judged_together():
    case, leaning, wide = summed(np.tile([512, -512], (1000, 1))), np.full(1000, 0.5), np.tile([2, -2], 500)
    assert "mean square" in compared(case, wide).problem
    assert compared(case, leaning).passed
    assert "lean one way" in compared(with_mode(case, "DOT_PRODUCT", s=4, ksb=2), leaning).problem


def test_an_allowance_can_be_centred_on_a_hypothesis():
    tolerance = Judge(run(summed([[512, -512], [1, 1]]))).tolerance("out0")
    assert tolerance.compare_to(np.array([100, 7]), np.array([101, 7])).passed
    assert not tolerance.compare_to(np.array([100, 7]), np.array([100, 8])).passed
    assert tolerance.compare_to(np.zeros(3), np.ones(3)).passed


def test_the_files_mode_does_not_apply_to_other_inputs():
    case = with_mode(summed([[1, 2]]), "FP_SPECIAL")
    assert not compared(case, [100], inputs={"in0": np.array([[2, 2]])}).passed


def test_a_pass_needs_a_stored_result_within_the_bound():
    case = summed([[512, -512], [1, 1]])
    assert run(case).verdict == "unchecked"
    assert run(storing(case, [[1], [2]])).verdict == "pass"
    report = run(storing(case, [[1], [3]]))
    assert (report.verdict, report.comparisons["out0"].first_mismatch) == ("fail", (1, 0))


@pytest.mark.parametrize(
    ("mode", "info", "outcome"),
    [("ULP", {"ulp": "some"}, "unreadable"), ("DOT_PRODUCT", {}, "unreadable"), ("FUTURE", {}, "unsupported")],
)
def test_a_mode_that_makes_no_sense_is_named(mode, info, outcome):
    report = run(storing(with_mode(unary("ABS", [1]), mode, **info), [1]))
    assert (report.outcome, report.message[:9]) == (outcome, "desc.json")


def inexact_outputs(version, every):
    """Each output of the suite that is not judged exactly, with its case's report and descriptor."""
    files = [file for file in sorted(corpus(f"tosa-{version}").rglob("desc.json")) if "ERRORIF" not in str(file)]
    for file in files[::every]:
        descriptor = json.loads(file.read_text())
        for name, mode in descriptor.get("meta", {}).get("compliance", {}).get("tensors", {}).items():
            if mode["mode"] != "EXACT":
                yield (
                    file.parent,
                    descriptor,
                    name,
                    mode,
                    run(next(iter(load(str(file.parent)))).open(), engine="numpy"),
                )


def stored(file):
    return np.load(file) if file.exists() else np.array(json.loads(file.with_suffix(".json").read_text())["data"])


@pytest.mark.slow
def test_references_and_bounds_equal_arms():
    modes = set()
    for folder, descriptor, name, entry, report in inexact_outputs("1.0", 3):
        mode, tolerance, producer = entry["mode"], Judge(report).tolerance(name), report.lowering.tensors[name].producer
        position = descriptor["ofm_name"].index(name)
        file = descriptor["ofm_file"][position].replace(
            ".npy", ".tosa_tools.runner.tosa_refmodel_compliance_sut_run.npy"
        )
        ours, slack = {file: tolerance.precise}, 0
        with np.errstate(all="ignore"):
            if mode == "RESCALE_INEXACT":
                ends = np.ceil(tolerance.precise - tolerance.bound), np.floor(tolerance.precise + tolerance.bound)
                low, high = (end.astype(np.int64).astype(tolerance.dtype.storage) for end in ends)
                ours = {file: low, f"bounds_{file}": high}
            elif mode in ("DOT_PRODUCT", "FP_SPECIAL"):
                ours[f"bounds_{file}"] = bounds = producer.bounds()[position]
                slack = 1e-13 * np.nan_to_num(bounds, posinf=0).ravel()
            elif mode == "ABS_ERROR":
                ours[f"bounds_{file}"] = producer.error_growth(*map(np.float64, operand_values(producer)))
            elif mode == "PRECOMPUTED":
                ours[f"bounds_{file}"] = tolerance.interval.bound(tolerance.precise)
        for file, values in ours.items():
            theirs = stored(folder / file).ravel()
            assert np.isclose(np.ravel(values), theirs, 1e-9, slack, equal_nan=True).all(), folder / file
        modes.add(mode)
    assert len(modes) == 8


@pytest.mark.slow
@pytest.mark.parametrize("version", ["0.80", "1.0"])
def test_a_graph_alone_gets_the_mode_that_arm_gives_its_test(version):
    checked = 0
    for folder, _, name, entry, report in inexact_outputs(version, 5):
        producer, key = report.lowering.tensors[name].producer, f"{entry['mode'].lower()}_info"
        tolerance = Judge(replace(report, case=replace(report.case, judging={}))).tolerance(name)
        assert tolerance.compare(report.values(name), report.case.expected.outputs[name]).passed, folder
        if entry["mode"] in ("ULP", "ABS_ERROR", "DOT_PRODUCT", "REDUCE_PRODUCT") and not producer.node.subgraphs:
            ours = producer.compliance()
            assert ours.mode == entry["mode"], folder
            for parameter in entry.get(key, {}).keys() - {"s"}:
                assert_allclose(
                    getattr(getattr(ours, key), {"ks": "ksb"}.get(parameter, parameter)), entry[key][parameter]
                )
            checked += 1
    assert checked > 10
